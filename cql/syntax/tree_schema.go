package syntax

// Property is one name = value of a WITH clause. Map is non-nil if the value was a map, even an empty one;
// otherwise Value is the constant's text, unquoted.
type Property struct {
	Name  string
	Value string
	Map   map[string]string
}

// Properties are in the order written. No name repeats.
type Properties []Property

// CreateKeyspace is CREATE KEYSPACE.
type CreateKeyspace struct {
	Keyspace    string
	IfNotExists bool
	Properties  Properties
}

// AlterKeyspace is ALTER KEYSPACE.
type AlterKeyspace struct {
	Keyspace   string
	IfExists   bool
	Properties Properties
}

// DropKeyspace is DROP KEYSPACE.
type DropKeyspace struct {
	Keyspace string
	IfExists bool
}

// ColumnDefinition is a column in CREATE TABLE or ALTER TABLE.
type ColumnDefinition struct {
	Name   string
	Type   *Type
	Static bool
	Mask   *Call // MASKED WITH, its arguments being terms; DEFAULT is system.mask_default()
}

// PrimaryKey names a table's or a view's key columns.
type PrimaryKey struct {
	Partition  []string
	Clustering []string
}

// TableOptions is the WITH clause of CREATE TABLE or CREATE MATERIALIZED VIEW.
type TableOptions struct {
	Properties      Properties
	ClusteringOrder []Ordering // no column repeats
	CompactStorage  bool       // never for a view
}

// CreateTable is CREATE TABLE. No column's name repeats. PrimaryKey is empty if none was declared.
type CreateTable struct {
	Table       Name
	IfNotExists bool
	Columns     []ColumnDefinition
	PrimaryKey  PrimaryKey
	TableOptions
}

// AlterTableKind is the form of an ALTER TABLE.
type AlterTableKind uint8

// The forms of ALTER TABLE, and the fields that each sets.
const (
	AddColumns         AlterTableKind = iota // Columns, IfColumnNotExists
	DropColumns                              // Dropped, IfColumnExists, Timestamp
	RenameColumns                            // Renames, IfColumnExists
	AlterColumnType                          // Columns[0].Name and Type
	MaskColumn                               // Columns[0].Name and Mask, nil for DROP MASKED; IfColumnExists
	AlterOptions                             // Properties
	DropCompactStorage                       // none
)

// AlterTable is ALTER TABLE.
type AlterTable struct {
	Table             Name
	IfExists          bool
	Kind              AlterTableKind
	IfColumnExists    bool
	IfColumnNotExists bool
	Columns           []ColumnDefinition
	Dropped           []string
	Timestamp         *int64 // DROP ... USING TIMESTAMP
	Renames           []Rename
	Properties        Properties
}

// Rename is from TO to.
type Rename struct{ From, To string }

// DropTable is DROP TABLE.
type DropTable struct {
	Table    Name
	IfExists bool
}

// TypedName is a user type's field or a function's parameter.
type TypedName struct {
	Name string
	Type *Type
}

// CreateType is CREATE TYPE. A field's name may repeat.
type CreateType struct {
	Type        Name
	IfNotExists bool
	Fields      []TypedName
}

// AlterTypeKind is the form of an ALTER TYPE.
type AlterTypeKind uint8

// The forms of ALTER TYPE, and the fields that each sets.
const (
	AddField       AlterTypeKind = iota // Field, IfFieldNotExists
	RenameFields                        // Renames, IfFieldExists
	AlterFieldType                      // Field
)

// AlterType is ALTER TYPE.
type AlterType struct {
	Type             Name
	IfExists         bool
	Kind             AlterTypeKind
	IfFieldExists    bool
	IfFieldNotExists bool
	Field            TypedName
	Renames          []Rename
}

// DropType is DROP TYPE.
type DropType struct {
	Type     Name
	IfExists bool
}

// IndexTargetKind is the part of a column that an index covers.
type IndexTargetKind uint8

// The kinds of index target.
const (
	IndexSimple  IndexTargetKind = iota // c
	IndexValues                         // VALUES(c)
	IndexKeys                           // KEYS(c)
	IndexEntries                        // ENTRIES(c)
	IndexFull                           // FULL(c)
)

// IndexTarget is one column of CREATE INDEX.
type IndexTarget struct {
	Kind   IndexTargetKind
	Column string
}

// CreateIndex is CREATE [CUSTOM] INDEX.
type CreateIndex struct {
	Index       string // "" if unnamed
	Custom      bool
	IfNotExists bool
	Table       Name
	Targets     []IndexTarget // perhaps none
	Class       *string       // USING
	Properties  Properties
}

// DropIndex is DROP INDEX.
type DropIndex struct {
	Index    Name
	IfExists bool
}

// CreateView is CREATE MATERIALIZED VIEW.
type CreateView struct {
	View        Name
	IfNotExists bool
	Selectors   []Selector // nil for *
	Table       Name
	Where       Where
	PrimaryKey  PrimaryKey
	TableOptions
}

// AlterView is ALTER MATERIALIZED VIEW.
type AlterView struct {
	View       Name
	IfExists   bool
	Properties Properties
}

// DropView is DROP MATERIALIZED VIEW.
type DropView struct {
	View     Name
	IfExists bool
}

// CreateFunction is CREATE FUNCTION.
type CreateFunction struct {
	Function       Name
	OrReplace      bool
	IfNotExists    bool
	ParameterNames []string
	Parameters     []*Type // never nil
	CalledOnNull   bool
	ReturnType     *Type
	Language       string // in lower case
	Body           string
}

// DropFunction is DROP FUNCTION.
type DropFunction struct {
	Function   Name
	IfExists   bool
	Parameters []*Type // nil without parentheses, empty for ()
}

// CreateAggregate is CREATE AGGREGATE.
type CreateAggregate struct {
	Aggregate     Name
	OrReplace     bool
	IfNotExists   bool
	Parameters    []*Type
	StateFunction string
	StateType     *Type
	FinalFunction string // or ""
	InitialState  Expr   // or nil
}

// StateParameters are those of the state function.
func (s *CreateAggregate) StateParameters() []*Type {
	return append([]*Type{s.StateType}, s.Parameters...)
}

// DropAggregate is DROP AGGREGATE.
type DropAggregate struct {
	Aggregate  Name
	IfExists   bool
	Parameters []*Type // nil without parentheses, empty for ()
}

// CreateTrigger is CREATE TRIGGER.
type CreateTrigger struct {
	Trigger     string
	IfNotExists bool
	Table       Name
	Class       string
}

// DropTrigger is DROP TRIGGER.
type DropTrigger struct {
	Trigger  string
	IfExists bool
	Table    Name
}
