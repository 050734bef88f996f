package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
)

// sqlTable is a table of a relational schema, with the nearest types that CQL has.
type sqlTable struct {
	name    syntax.Name
	columns []sqlColumn
	key     []string
	foreign []foreignKey
	marks   []string // what it has that CQL has not
	// home is the keyspace in which its translation stands in for it, or "" if there is none.
	home string
}

type sqlColumn struct {
	name    string
	cqlType *value.Type
}

type foreignKey struct {
	columns       []string
	parent        string
	parentColumns []string // nil for its primary key
}

// sqlTypes has the names that CQL lacks. Any type that is neither here nor CQL's is taken for text.
var sqlTypes = map[token]*value.Type{
	"serial": value.Int, "bigserial": value.Bigint, "smallserial": value.Smallint,
	"integer": value.Int, "mediumint": value.Int, "int2": value.Smallint, "int4": value.Int, "int8": value.Bigint,
	"numeric": value.Decimal, "number": value.Decimal, "money": value.Decimal, "real": value.Float, "float8": value.Double,
	"bool": value.Boolean, "bit": value.Boolean, "uniqueidentifier": value.UUID, "interval": value.Duration,
	"datetime": value.Timestamp, "datetime2": value.Timestamp, "timestamptz": value.Timestamp,
	"bytea": value.Blob, "binary": value.Blob, "varbinary": value.Blob, "mediumblob": value.Blob, "longblob": value.Blob,
	"char": value.Text, "character": value.Text, "nvarchar": value.Text, "varchar2": value.Text, "clob": value.Text,
	"mediumtext": value.Text, "longtext": value.Text, "jsonb": value.Text,
}

// parseSQLTable returns nil unless the statement creates a table, and has a mark of SQL and none of CQL. A DEFAULT alone is
// a slip in CQL.
func parseSQLTable(words tokens) *sqlTable {
	if words.at(0) != "create" || words.at(1) != "table" || hasMarkOfCQL(words) {
		return nil
	}
	t := new(sqlTable)
	t.name, words = words.from(2).skip("if", "not", "exists").qualified()
	if t.name.Name == "" || words.at(0) != "(" {
		return nil
	}
	for _, item := range words.bracketed() {
		if !t.addConstraint(item) {
			t.addColumn(item)
		}
	}
	if len(t.marks) == 0 || slices.Equal(t.marks, []string{"DEFAULT"}) || len(t.columns) == 0 {
		return nil
	}
	return t
}

// hasMarkOfCQL looks for a collection, a composite partition key or a clustering order, which a translation would lose.
func hasMarkOfCQL(words tokens) bool {
	for i, word := range words {
		if next := words.at(i + 1); word.is("list", "set", "map", "frozen", "tuple", "vector") && next == "<" ||
			word == "key" && next == "(" && words.at(i+2) == "(" || word == "clustering" && next == "order" {
			return true
		}
	}
	return false
}

func (t *sqlTable) mark(what string) {
	const enough = 4
	if what = strings.ToUpper(what); len(t.marks) < enough && !slices.Contains(t.marks, what) {
		t.marks = append(t.marks, what)
	}
}

// addConstraint reports whether the item is one.
func (t *sqlTable) addConstraint(item tokens) bool {
	if item.at(0) == "constraint" && item.at(2).is("primary", "foreign", "unique", "check") {
		t.mark("constraint")
		item = item[2:]
	}
	switch first := item.at(0); {
	case first == "primary" && item.at(1) == "key":
		t.key = item.bracketedNames()
	case first == "foreign" && item.at(1) == "key":
		t.mark("foreign key")
		t.addReference(item.bracketedNames(), item)
	case first.is("unique", "check", "key", "index", "fulltext") && item.has("(") && !isSQLType(item.at(1)):
		t.mark(string(first))
	default:
		return false
	}
	return true
}

func isSQLType(word token) bool {
	_, isNative := value.Native(string(word))
	return isNative || sqlTypes[word] != nil
}

func (t *sqlTable) addReference(columns []string, item tokens) {
	parent, rest := item.after("references").qualified()
	reference := foreignKey{columns: columns, parent: parent.Name}
	if rest.at(0) == "(" {
		reference.parentColumns = rest.bracketedNames()
	}
	t.foreign = append(t.foreign, reference)
}

func (t *sqlTable) addColumn(item tokens) {
	name, typeName, options := item[0].name(), item.at(1), item.from(2)
	if name == "" || !isSQLType(typeName) && typeName.name() == "" {
		return
	}
	native, isNative := value.Native(string(typeName))
	if isNative && options.at(0) == "(" {
		t.mark(string(typeName) + "(n)")
	} else if sqlTypes[typeName] != nil {
		t.mark(string(typeName))
	}
	for i, word := range options {
		switch {
		case word == "not" && options.at(i+1) == "null":
			t.mark("not null")
		case word.is("references", "unique", "auto_increment", "autoincrement", "identity", "check"),
			word == "default" && options.at(i-1) != "with": // MASKED WITH DEFAULT is CQL
			t.mark(string(word))
		}
	}
	if options.has("primary") {
		t.key = []string{name}
	}
	if options.has("references") {
		t.addReference([]string{name}, options)
	}
	t.columns = append(t.columns, sqlColumn{name, cmp.Or(sqlTypes[typeName], native, value.Text)})
}

// linkRelational gives tables the keys that later statements add, as in pg_dump's output.
func linkRelational(scripts []*script) {
	tables := map[string]*sqlTable{}
	for _, script := range scripts {
		for _, s := range script.statements {
			if s.relational != nil {
				tables[s.relational.name.Name] = s.relational
			} else if s.parseError != nil && s.startsWith("alter") {
				name, rest := tokenize(s.Text).skip("alter", "table", "if", "exists", "only").qualified()
				for _, change := range rest.split(",") {
					if table := tables[name.Name]; table != nil && change[0] == "add" && table.addConstraint(change[1:]) {
						s.isConstraint = true
					}
				}
			}
		}
	}
}

// definition is the same table in CQL.
func (t *sqlTable) definition(keyspace string) string {
	var lines, key []string
	for _, column := range t.columns {
		lines = append(lines, value.QuoteIdentifier(column.name)+" "+column.cqlType.String())
	}
	for _, name := range t.key {
		key = append(key, value.QuoteIdentifier(name))
	}
	if key == nil {
		if key = []string{"id"}; !slices.ContainsFunc(t.columns, func(column sqlColumn) bool { return column.name == "id" }) {
			lines = slices.Insert(lines, 0, "id uuid")
		}
	}
	return "CREATE TABLE " + value.QuoteIdentifier(keyspace) + "." + value.QuoteIdentifier(t.name.Name) + " (\n    " +
		strings.Join(lines, ",\n    ") + ",\n    PRIMARY KEY (" + strings.Join(key, ", ") + ")\n);"
}
