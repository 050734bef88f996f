package schema

import (
	"strings"

	"github.com/cassd/cassd/engine/value"
)

// QuotedName is the table's name after its keyspace's, each in quotes if it needs them.
func (t *Table) QuotedName() string {
	return value.QuoteIdentifier(t.Keyspace) + "." + value.QuoteIdentifier(t.Name)
}

// QuotedName is the column's name, in quotes if it needs them.
func (c *Column) QuotedName() string { return value.QuoteIdentifier(c.Name) }

// Names returns the names of some columns.
func Names(columns []*Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// QuotedNames lists the quoted names of some columns, with commas between them.
func QuotedNames(columns []*Column) string {
	names := Names(columns)
	for i, name := range names {
		names[i] = value.QuoteIdentifier(name)
	}
	return strings.Join(names, ", ")
}
