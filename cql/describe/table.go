package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
)

// printTable with internals also replays each drop, so that a restored table ignores the same old cells.
func printTable(table *schema.Table, internals bool) string {
	name := table.QuotedName()
	var dropped []schema.DroppedColumn
	if internals {
		dropped = slices.SortedFunc(slices.Values(table.Dropped), func(a, b schema.DroppedColumn) int {
			return cmp.Compare(a.Column.Name, b.Column.Name)
		})
	}
	var text strings.Builder
	options := append(layout(table, internals), printOptions(table)...)
	text.WriteString("CREATE TABLE " + printDefinition(table, dropped, options))
	for _, drop := range dropped {
		fmt.Fprintf(&text, "\nALTER TABLE %s DROP %s USING TIMESTAMP %d;", name, quote(drop.Column.Name), drop.Time)
		if again := table.Column(drop.Column.Name); again != nil {
			fmt.Fprintf(&text, "\nALTER TABLE %s ADD %s;", name, printColumn(again))
		}
	}
	if table.Compact {
		return "/*\nWarning: Table " + name + " omitted because it has constructs not compatible with CQL " +
			"(was created via legacy API).\nApproximate structure, for reference:\n" +
			"(this should not be used to reproduce this schema)\n\n" + text.String() + "\n*/"
	}
	return text.String()
}

// Outline is a short CREATE TABLE for a table that is only proposed. Of the options it gives the default TTL and the
// comment, if they are set.
func Outline(table *schema.Table) string {
	options := layout(table, false)
	if ttl := table.Options.DefaultTTL; ttl != 0 {
		options = append(options, fmt.Sprintf("default_time_to_live = %d", ttl))
	}
	if comment := table.Options.Comment; comment != "" {
		options = append(options, "comment = "+syntax.QuoteString(comment))
	}
	return "CREATE TABLE " + printDefinition(table, nil, options)
}

func printVirtualTable(table *schema.Table, internals bool) string {
	options := append(layout(table, internals), "comment = "+syntax.QuoteString(table.Options.Comment))
	return commentedOut("Table "+table.QuotedName()+" is a virtual table",
		"VIRTUAL TABLE "+printDefinition(table, nil, options))
}

// printDefinition is what follows CREATE TABLE. A column that was dropped is declared as it was then.
func printDefinition(table *schema.Table, dropped []schema.DroppedColumn, options []string) string {
	var items []string
	for _, column := range inDeclarationOrder(table) {
		if len(dropped) == 0 || column.IsKey() || table.DroppedColumn(column.Name) == nil {
			items = append(items, printColumn(column))
		}
	}
	for _, drop := range dropped {
		if again := table.Column(drop.Column.Name); again == nil || !again.IsKey() {
			items = append(items, printColumn(InternalDropped(table, &drop)))
		}
	}
	if len(table.PartitionKey) == 1 && len(table.Clustering) == 0 && !table.Compact {
		items[0] += " PRIMARY KEY"
	} else {
		items = append(items, PrimaryKey(table))
	}
	text := fmt.Sprintf("%s (\n    %s\n)", table.QuotedName(), strings.Join(items, nextItem))
	if len(options) > 0 {
		text += " WITH " + strings.Join(options, nextOption)
	}
	return text + ";"
}

// inDeclarationOrder differs from the order of SELECT * in that unfrozen columns come last among those of their kind.
func inDeclarationOrder(table *schema.Table) []*schema.Column {
	rank := func(column *schema.Column) int {
		if column.Type.IsMultiCell() {
			return int(column.Kind)*2 + 1
		}
		return int(column.Kind) * 2
	}
	return slices.SortedStableFunc(slices.Values(table.Columns), func(a, b *schema.Column) int { return rank(a) - rank(b) })
}

func printColumn(column *schema.Column) string {
	text := quote(column.Name) + " " + column.Type.String()
	if column.Kind == schema.Static {
		text += " static"
	}
	if mask := column.Mask; mask != nil {
		arguments := make([]string, len(mask.Arguments))
		for i, argument := range mask.Arguments {
			arguments[i] = mask.ArgumentTypes[i].Literal(argument)
		}
		text += " MASKED WITH " + qualified(cmp.Or(mask.Keyspace, "system"), mask.Function) + "(" + strings.Join(arguments, ", ") + ")"
	}
	return text
}

// PrimaryKey is a table's PRIMARY KEY clause.
func PrimaryKey(table *schema.Table) string {
	key := schema.QuotedNames(table.PartitionKey)
	if len(table.PartitionKey) > 1 {
		key = "(" + key + ")"
	}
	if len(table.Clustering) > 0 {
		key += ", " + schema.QuotedNames(table.Clustering)
	}
	return "PRIMARY KEY (" + key + ")"
}

// layout is the head of a WITH clause: the parts that cannot be altered.
func layout(table *schema.Table, internals bool) []string {
	var clauses, orders []string
	if table.Compact {
		clauses = append(clauses, "COMPACT STORAGE")
	}
	if internals {
		clauses = append(clauses, "ID = "+table.ID.String())
	}
	for _, column := range table.InternalColumns() {
		if column.Kind == schema.Clustering {
			orders = append(orders, quote(column.Name)+" "+strings.ToUpper(ClusteringOrder(column)))
		}
	}
	if len(orders) > 0 {
		clauses = append(clauses, "CLUSTERING ORDER BY ("+strings.Join(orders, ", ")+")")
	}
	return clauses
}
