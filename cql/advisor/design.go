package advisor

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/cql/describe"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// design is a table that a remedy proposes. It has all its base's columns, under another key.
type design struct {
	keyspace *schema.Keyspace
	base     *schema.Table
	suffix   string // of its name
	comment  string

	partition, clustering []*schema.Column
	added                 []*schema.Column
	descending            map[*schema.Column]bool // where it differs from the base
	// isCopy says that it is kept beside its base, and so holds plain values for static columns and counters.
	isCopy bool
}

// designLike starts from a table's own key.
func designLike(keyspace *schema.Keyspace, base *schema.Table) *design {
	return &design{
		keyspace: keyspace, base: base, partition: slices.Clone(base.PartitionKey), clustering: slices.Clone(base.Clustering),
		descending: map[*schema.Column]bool{},
	}
}

// addColumn returns a new column with that name, or one like it.
func (d *design) addColumn(name string, t *value.Type) *schema.Column {
	column := &schema.Column{Type: t, Kind: schema.Regular}
	column.Name = unused(name, func(name string) bool {
		return d.base.Column(name) != nil || slices.Contains(schema.Names(d.added), name)
	})
	d.added = append(d.added, column)
	return column
}

// addTimeBucket puts a span of time in the partition key, and returns its column. It takes one of the base's if it can,
// but not one that a query needs for clustering.
func (d *design) addTimeBucket(needed ...*schema.Column) *schema.Column {
	i := slices.IndexFunc(d.clustering, func(column *schema.Column) bool {
		return !slices.Contains(needed, column) &&
			(column.Kind == schema.PartitionKey && isBucket(column) || column.Type.Kind == value.KindDate)
	})
	if i < 0 || len(d.clustering) == 1 {
		d.partition = append(d.partition, d.addColumn("day", value.Date))
	} else {
		d.partition = append(d.partition, d.clustering[i])
		d.clustering = slices.Delete(d.clustering, i, i+1)
	}
	return d.partition[len(d.partition)-1]
}

func (d *design) addShard() { d.partition = append(d.partition, d.addColumn("shard", value.Int)) }

func (d *design) name() string { return unusedName(d.keyspace, d.base.Name, d.suffix) }

func (d *design) definition() string {
	table := &schema.Table{Keyspace: d.base.Keyspace, Name: d.name()}
	table.Options.DefaultTTL, table.Options.Comment = d.base.Options.DefaultTTL, d.comment
	for _, original := range slices.Concat(d.base.Columns, d.added) {
		column := &schema.Column{Name: original.Name, Type: original.Type, Mask: original.Mask, Kind: schema.Regular}
		if position := slices.Index(d.partition, original); position >= 0 {
			column.Kind, column.Position = schema.PartitionKey, position
		} else if position := slices.Index(d.clustering, original); position >= 0 {
			column.Kind, column.Position = schema.Clustering, position
			column.Descending = original.Descending != d.descending[original]
		} else if original.Kind == schema.Static && !d.isCopy {
			column.Kind = schema.Static
		}
		if column.Type.Kind == value.KindCounter && d.isCopy {
			column.Type, column.Mask = value.Bigint, nil
		}
		table.Columns = append(table.Columns, column)
	}
	return describe.Outline(table.Seal())
}

// unusedName makes a name for a table from another's, and from columns' names, which may hold any character.
func unusedName(keyspace *schema.Keyspace, base, suffix string) string {
	const maxLength = 100
	name := strings.Map(func(c rune) rune {
		if c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' {
			return c
		}
		return -1
	}, base+suffix)
	return unused(name[:min(len(name), maxLength)], func(name string) bool { return name == base || keyspace.Tables[name] != nil })
}

func unused(name string, isTaken func(string) bool) string {
	candidate := name
	for i := 2; isTaken(candidate); i++ {
		candidate = name + "_" + strconv.Itoa(i)
	}
	return candidate
}

var marker = &syntax.Marker{}

func compare(column *schema.Column, operator syntax.Operator) syntax.Relation {
	return syntax.Relation{Column: column.Name, Operator: operator, Value: marker}
}

// compareAll compares several columns as a tuple.
func compareAll(columns []*schema.Column, operator syntax.Operator) syntax.Relation {
	if len(columns) == 1 {
		return compare(columns[0], operator)
	}
	return syntax.Relation{
		Kind: syntax.TupleRelation, Columns: schema.Names(columns), Operator: operator,
		Value: &syntax.TupleLiteral{Elements: slices.Repeat([]syntax.Expr{marker}, len(columns))},
	}
}

func equalities(columns []*schema.Column) (clause syntax.Where) {
	for _, column := range columns {
		clause = append(clause, compare(column, syntax.Equal))
	}
	return clause
}
