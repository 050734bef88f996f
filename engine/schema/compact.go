package schema

import (
	"slices"
	"strconv"

	"github.com/cassd/cassd/engine/value"
)

// InternalColumns returns a table's columns as Cassandra holds them, which differs only with COMPACT STORAGE. There
// each row is one clustering and one value: Cassandra adds whichever was not declared, and where it adds the
// clustering column, the declared columns become static.
func (t *Table) InternalColumns() []*Column {
	if !t.Compact || len(t.Clustering) > 0 && len(t.Regular) > 0 {
		return t.Columns
	}
	columns := slices.Concat(t.PartitionKey, t.Clustering)
	hidden := &Column{Name: t.unusedName("value", "value", 1), Kind: Regular, Type: value.Empty}
	if len(t.Clustering) > 0 {
		return append(columns, hidden)
	}
	columns = append(columns,
		&Column{Name: t.HiddenClustering(), Kind: Clustering, Type: value.Text})
	for _, column := range t.Regular {
		static := *column
		static.Kind = Static
		columns = append(columns, &static)
	}
	hidden.Type = value.Blob
	if t.HasCounters() {
		hidden.Type = value.Counter
	}
	return append(columns, hidden)
}

// IsStaticCompact reports a compact table with no clustering columns. Cassandra holds its columns as static ones, beside
// a hidden clustering column that no statement can name. So it refuses those that need a whole row.
func (t *Table) IsStaticCompact() bool { return t.Compact && len(t.Clustering) == 0 }

// HiddenClustering is the name of the clustering column that Cassandra adds to a static compact table.
func (t *Table) HiddenClustering() string { return t.unusedName("column1", "column", 2) }

func (t *Table) unusedName(name, stem string, number int) string {
	for ; t.Column(name) != nil; number++ {
		name = stem + strconv.Itoa(number)
	}
	return name
}
