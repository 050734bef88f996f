package advisor

import (
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
)

// Proposal is a table keyed for one query.
type Proposal struct {
	// Explanation says how to use the table, and leads into the CQL.
	Explanation string
	// CQL creates the table, and then queries it. Neither statement has a finding of its own.
	CQL []string
}

// needs is what a query asks of a key.
type needs struct {
	equal  []*schema.Column
	ranged []*schema.Column // several if they are compared as a tuple
	ranges syntax.Where     // the relations on ranged
	// leftOver are the columns of the relations that no key can serve along with those.
	leftOver []*schema.Column
	// unnested is the collection that the table has a row for each element of, or nil.
	unnested *schema.Column
}

// Propose designs the table that would answer a query from one partition. The query need not be one that Cassandra
// accepts, but what names no column of the table is ignored.
func Propose(keyspace *schema.Keyspace, table *schema.Table, query *syntax.Select) Proposal {
	d, n := designLike(keyspace, table), needs{}
	d.isCopy = true
	for _, relation := range query.Where {
		n.add(d, relation)
	}
	rewritten := &syntax.Select{JSON: query.JSON}
	order, isOrdered := n.order(d, query, rewritten)
	d.key(n.equal, order)
	if named := slices.Concat(n.equal, order); len(named) > 0 {
		d.suffix = "_by_" + strings.Join(schema.Names(named[:min(len(named), 3)]), "_")
	}
	upkeep := "write both tables in one logged batch."
	if table.HasCounters() {
		upkeep = "fill it from the counters at intervals, since no batch can keep it in step with them."
	}
	notes := slices.Concat([]string{"Keep a copy that is keyed for this query, and " + upkeep}, d.balance(order))
	if n.unnested != nil {
		notes = append(notes, "The copy has a row for each element of "+n.unnested.QuotedName()+".")
	}
	if len(n.leftOver) > 0 {
		notes = append(notes, "No key can serve the test of "+schema.QuotedNames(n.leftOver)+" too: make that in the client.")
	}
	if !isOrdered {
		notes = append(notes, "No key can give the order or the groups too: make those in the client.")
	}
	if query.PerPartitionLimit != nil {
		notes = append(notes, "The copy has other partitions: apply the limit on each of the table's in the client.")
	}
	// What the client has to filter or sort, it must get whole.
	if len(n.leftOver) == 0 && isOrdered && query.PerPartitionLimit == nil {
		rewritten.Selectors, rewritten.Limit = slices.DeleteFunc(slices.Clone(query.Selectors), d.cannotSelect), query.Limit
	} else {
		rewritten.GroupBy = nil
	}
	fixed := appendNew(slices.Clone(d.partition), n.equal...)
	rewritten.Table, rewritten.Where = syntax.Name{Name: d.name()}, append(equalities(fixed), n.ranges...)
	return Proposal{
		Explanation: strings.Join(notes, " "),
		CQL:         []string{d.definition(), syntax.Shape(rewritten, table.Keyspace) + ";"},
	}
}

// cannotSelect reports a selector that depends on the base's key: its token, or the write time or TTL of a column that is a
// key in the design.
func (d *design) cannotSelect(selector syntax.Selector) bool {
	var dependsOnKey func(syntax.Expr) bool
	dependsOnKey = func(e syntax.Expr) bool {
		switch e := e.(type) {
		case *syntax.CellMetadata:
			return slices.Contains(schema.Names(slices.Concat(d.partition, d.clustering)), e.Column)
		case *syntax.Call:
			return e.Function.Name == "token" || slices.ContainsFunc(e.Arguments, dependsOnKey)
		case *syntax.Arithmetic:
			return dependsOnKey(e.Left) || dependsOnKey(e.Right)
		case *syntax.Cast:
			return dependsOnKey(e.Operand)
		default:
			return false
		}
	}
	return dependsOnKey(selector.Expr)
}

func appendNew(columns []*schema.Column, more ...*schema.Column) []*schema.Column {
	for _, column := range more {
		if !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	return columns
}

func without(columns, unwanted []*schema.Column) []*schema.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(column *schema.Column) bool { return slices.Contains(unwanted, column) })
}

func cannotBeKey(column *schema.Column) bool {
	return column.Type.IsMultiCell() || column.Type.HasDuration()
}

func columnsNamed(table *schema.Table, names ...string) (columns []*schema.Column) {
	for _, name := range names {
		if column := table.Column(name); column != nil {
			columns = appendNew(columns, column)
		}
	}
	return columns
}

func (n *needs) add(d *design, relation syntax.Relation) {
	columns, operator := columnsNamed(d.base, append([]string{relation.Column}, relation.Columns...)...), relation.Operator
	isElement := relation.Kind == syntax.ElementRelation && operator == syntax.Equal ||
		operator == syntax.Contains || operator == syntax.ContainsKey
	isRange := syntax.Less <= operator && operator <= syntax.GreaterOrEqual
	switch {
	case len(columns) == 0 || relation.Kind == syntax.TokenRelation:
	case isElement && n.unnested == nil && columns[0].Type.IsCollection() && !columns[0].Type.HasDuration():
		n.unnest(d, columns[0], operator)
	case isElement || relation.Kind == syntax.ElementRelation || slices.ContainsFunc(columns, cannotBeKey):
		n.leftOver = appendNew(n.leftOver, columns...)
	case operator == syntax.Equal || operator == syntax.In:
		n.equal = appendNew(n.equal, columns...)
	case isRange && (n.ranged == nil || slices.Equal(n.ranged, columns)):
		n.ranged, n.ranges = columns, append(n.ranges, relation)
	default:
		n.leftOver = appendNew(n.leftOver, columns...)
	}
}

// unnest gives the design a column for the part of a collection's element that is looked for.
func (n *needs) unnest(d *design, collection *schema.Column, operator syntax.Operator) {
	parts := collection.Type.Params
	n.unnested = collection
	if operator != syntax.Contains {
		n.equal = append(n.equal, d.addColumn(collection.Name+"_key", parts[0]))
	}
	if operator != syntax.ContainsKey {
		n.equal = append(n.equal, d.addColumn(collection.Name+"_value", parts[len(parts)-1]))
	}
}

// order returns the columns that must cluster the rows once the equal ones are fixed, and whether they give the query's
// order and groups. A range has the first claim, since the client can sort what it has but must not fetch everything.
func (n *needs) order(d *design, query, rewritten *syntax.Select) (order []*schema.Column, isOrdered bool) {
	if len(without(n.ranged, n.equal)) < len(n.ranged) {
		n.leftOver, n.ranged, n.ranges = appendNew(n.leftOver, n.ranged...), nil, nil
	}
	var wanted []*schema.Column
	for _, group := range query.GroupBy {
		if column, ok := group.(*syntax.Column); ok {
			wanted = appendNew(wanted, columnsNamed(d.base, column.Name)...)
		}
	}
	isOrdered = len(wanted) == len(query.GroupBy) && !slices.ContainsFunc(wanted, cannotBeKey)
	if isOrdered && len(n.equal) == 0 { // each group becomes a partition
		n.equal = without(wanted, n.ranged)
	}
	groups := without(wanted, n.equal)
	for _, ordering := range query.OrderBy {
		for _, column := range columnsNamed(d.base, ordering.Column) {
			wanted, d.descending[column] = appendNew(wanted, column), ordering.Descending != column.Descending
		}
	}
	wanted = without(wanted, n.equal)
	order = appendNew(slices.Clone(n.ranged), wanted...)
	if !isOrdered || slices.ContainsFunc(wanted, cannotBeKey) || !slices.Equal(order[:len(wanted)], wanted) {
		return n.ranged, false
	}
	for _, column := range groups {
		rewritten.GroupBy = append(rewritten.GroupBy, &syntax.Column{Name: column.Name})
	}
	return order, true
}

// key fixes the design's key. It ends with what is missing of the base's, which keeps the rows apart.
func (d *design) key(equal, order []*schema.Column) {
	if len(without(d.base.PartitionKey, equal)) > 0 {
		d.partition = slices.Clone(equal)
	}
	d.clustering = without(appendNew(nil, slices.Concat(equal, order, d.base.PartitionKey, d.base.Clustering)...), d.partition)
}

// balance keeps the design clear of the rules about tables, and says what that asks of the client.
func (d *design) balance(order []*schema.Column) (notes []string) {
	series := timeColumn(d.clustering)
	if series != nil && d.base.Options.DefaultTTL == 0 && (len(d.partition) == 0 || !isBucketed(d.partition)) {
		if slices.Contains(order, series) || timeColumn(d.base.Clustering) != nil {
			notes = append(notes, d.addTimeBucket(order...).QuotedName()+" bounds each partition: ask once for each of its values.")
		} else { // the column is there only as the base's ID
			d.comment = acceptMark + " " + UnboundedPartition.String()
		}
	}
	if allHaveFewValues(d.partition) && (len(d.partition) == 0 || len(d.clustering) > 0) {
		d.addShard()
		notes = append(notes, "Without a shard the key would have few values: write each row to the shard that a hash of "+
			"its key gives, say one of 16, and read the shards concurrently.")
	}
	return notes
}
