package syntax

// Select is SELECT.
type Select struct {
	JSON              bool
	Distinct          bool
	Selectors         []Selector // nil for *
	Table             Name
	Where             Where
	GroupBy           []Expr // selectors
	OrderBy           []Ordering
	PerPartitionLimit Expr // an integer Constant or a Marker
	Limit             Expr // an integer Constant or a Marker
	AllowFiltering    bool
}

// Selector is one item of a SELECT.
type Selector struct {
	Expr  Expr
	Alias string
}

// Ordering is one item of ORDER BY or of CLUSTERING ORDER BY.
type Ordering struct {
	Column     string
	Descending bool
	ANN        Expr // the term after ANN OF
}

// Where is the relations that a WHERE clause joins with AND, in the order written.
type Where []Relation

// RelationKind is the form of a relation's left side.
type RelationKind uint8

// The forms of a relation.
const (
	ColumnRelation  RelationKind = iota // Column op ...
	ElementRelation                     // Column[Key] op Value, with a comparison only
	TupleRelation                       // (Columns) op ..., where each value is a TupleLiteral or a Marker
	TokenRelation                       // token(Columns) op Value, with a comparison only
	CustomRelation                      // expr(Index, Value)
)

// Relation is one restriction of a WHERE clause.
//
// For IN (a, b) the list is in Values and Value is nil; for IN ? the Marker is in Value. IS NOT NULL has a Null.
type Relation struct {
	Kind     RelationKind
	Operator Operator
	Column   string
	Columns  []string
	Key      Expr
	Index    string
	Value    Expr
	Values   []Expr
}

// Operator is the operator of a relation or of a condition.
type Operator uint8

// The operators. The first six are the comparisons.
const (
	Equal Operator = iota
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	In
	Contains
	ContainsKey
	Like
	IsNot
)

// String is the operator in CQL.
func (o Operator) String() string {
	return [...]string{"=", "!=", "<", "<=", ">", ">=", "IN", "CONTAINS", "CONTAINS KEY", "LIKE", "IS NOT"}[o]
}

// Using is a USING clause. Each part is an integer Constant, a Marker or nil.
type Using struct {
	Timestamp Expr
	TTL       Expr
}

// Insert is INSERT, with either Columns and Values, whose counts may differ, or JSON.
type Insert struct {
	Table        Name
	Columns      []string
	Values       []Expr
	JSON         Expr // a string Constant or a Marker
	DefaultUnset bool
	IfNotExists  bool
	Using        Using
}

// Update is UPDATE.
type Update struct {
	Table       Name
	Using       Using
	Assignments []Assignment
	Where       Where
	IfExists    bool
	Conditions  []Condition
}

// Target is a column, or with Key its element column[key], or with Field its field column.field.
type Target struct {
	Column string
	Key    Expr
	Field  string
}

// AssignmentKind is what an assignment does with its value.
type AssignmentKind uint8

// The kinds of assignment. Only Assign may have an element or a field as its target.
const (
	Assign   AssignmentKind = iota // c = v, c[k] = v, c.f = v
	Add                            // c = c + v, c += v, and c = c -1, whose value is -1
	Subtract                       // c = c - v, c -= v
	Prepend                        // c = v + c
)

// Assignment is one item of SET.
type Assignment struct {
	Target
	Kind  AssignmentKind
	Value Expr
}

// Condition is one item of IF. Value and Values are as in a Relation. The operator is a comparison or In; on a
// whole column, also Contains or ContainsKey.
type Condition struct {
	Target
	Operator Operator
	Value    Expr
	Values   []Expr
}

// Delete is DELETE.
type Delete struct {
	Targets    []Target // nil for whole rows
	Table      Name
	Using      Using // never a TTL
	Where      Where
	IfExists   bool
	Conditions []Condition
}

// BatchKind is a batch's type, numbered as in the native protocol.
type BatchKind uint8

// The kinds of batch.
const (
	LoggedBatch BatchKind = iota
	UnloggedBatch
	CounterBatch
)

// Batch is BEGIN BATCH. Its markers are numbered across all its statements.
type Batch struct {
	Kind       BatchKind
	Using      Using
	Statements []Statement // *Insert, *Update and *Delete; perhaps none
}

// Use is USE.
type Use struct{ Keyspace string }

// Truncate is TRUNCATE.
type Truncate struct{ Table Name }

// DescribeKind is what a DESCRIBE asks for.
type DescribeKind uint8

// The forms of DESCRIBE.
const (
	DescribeCluster DescribeKind = iota
	DescribeSchema
	DescribeKeyspaces
	DescribeKeyspace // Name.Keyspace, or "" for the session's
	DescribeTables
	DescribeTable
	DescribeIndex
	DescribeView
	DescribeTypes
	DescribeType
	DescribeFunctions
	DescribeFunction
	DescribeAggregates
	DescribeAggregate
	DescribeAny // DESCRIBE name: a keyspace, table, index or view
)

// Describe is DESCRIBE or DESC.
type Describe struct {
	Kind      DescribeKind
	Name      Name
	Full      bool // FULL SCHEMA
	Only      bool // ONLY KEYSPACE
	Internals bool // WITH INTERNALS
}

// TableOf returns the table whose rows a statement reads or writes, as it is written, if it has just one.
func TableOf(statement Statement) Name {
	switch statement := statement.(type) {
	case *Select:
		return statement.Table
	case *Insert:
		return statement.Table
	case *Update:
		return statement.Table
	case *Delete:
		return statement.Table
	case *Truncate:
		return statement.Table
	default:
		return Name{}
	}
}
