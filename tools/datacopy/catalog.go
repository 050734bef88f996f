package datacopy

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
)

// The kinds of definition, as DESCRIBE names them.
const (
	kindKeyspace  = "keyspace"
	kindType      = "type"
	kindFunction  = "function"
	kindAggregate = "aggregate"
	kindTable     = "table"
	kindIndex     = "index"
	kindView      = "materialized_view"
)

// definition is one row of DESCRIBE KEYSPACE.
type definition struct {
	kind, keyspace, name, create string
	// base is the table of an index or a view.
	base string
	// shape is what two definitions of one name must share.
	shape []string
	table *table
}

// isFunction is true of an aggregate too. The name of either is its signature, which is quoted already.
func (d *definition) isFunction() bool { return d.kind == kindFunction || d.kind == kindAggregate }

func (d *definition) String() string {
	if d.kind == kindKeyspace {
		return "keyspace " + quote(d.name)
	}
	if d.isFunction() {
		return d.kind + " " + quote(d.keyspace) + "." + d.name
	}
	return strings.ReplaceAll(d.kind, "_", " ") + " " + quote(d.keyspace) + "." + quote(d.name)
}

// qualifiedName is what no two definitions share. Tables and views have one set of names.
type qualifiedName struct{ kind, keyspace, name string }

func nameOf(kind, keyspace, name string) qualifiedName {
	if kind == kindView {
		kind = kindTable
	}
	return qualifiedName{kind, keyspace, name}
}

// catalog holds what a server has in some keyspaces.
type catalog map[qualifiedName]*definition

func quote(name string) string { return value.QuoteIdentifier(name) }

func unquote(name string) string {
	if len(name) < 2 || name[0] != '"' || name[len(name)-1] != '"' {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
}

// find returns the definition that has taken another's name, or nil.
func (c catalog) find(d *definition) *definition { return c[nameOf(d.kind, d.keyspace, d.name)] }

func tablesOf(definitions []*definition) (tables []*table) {
	for _, d := range definitions {
		if d.kind == kindTable {
			tables = append(tables, d.table)
		}
	}
	return tables
}

func (s *server) keyspaceNames(ctx context.Context) ([]string, error) {
	rows, err := s.rows(ctx, "SELECT keyspace_name FROM system_schema.keyspaces")
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = string(row[0])
	}
	slices.Sort(names)
	return names, err
}

func (s *server) catalog(ctx context.Context, chosen []*definition) (catalog, error) {
	names, err := s.keyspaceNames(ctx)
	found := catalog{}
	for _, d := range chosen {
		if err == nil && d.kind == kindKeyspace && slices.Contains(names, d.keyspace) {
			_, err = s.describe(ctx, d.keyspace, found)
		}
	}
	return found, err
}

// describe adds a keyspace's definitions to a catalog, and returns them in an order in which they can be created.
func (s *server) describe(ctx context.Context, name string, found catalog) (definitions []*definition, err error) {
	rows, err := s.rows(ctx, "DESCRIBE KEYSPACE "+quote(name))
	if err != nil {
		return nil, err
	}
	replication, err := s.replicationOf(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		d := &definition{kind: string(row[1]), keyspace: name, name: unquote(string(row[2])), create: string(row[3])}
		if d.kind == kindTable || d.kind == kindView {
			d.table = &table{definition: d, replication: replication, dropped: map[string]clock.Micros{}}
		}
		definitions, found[nameOf(d.kind, name, d.name)] = append(definitions, d), d
	}
	for _, detail := range details {
		rows, err := s.rows(ctx, "SELECT "+detail.selection+" WHERE keyspace_name = ?", name)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if d := found[nameOf(detail.kind, name, string(row[0]))]; d != nil {
				detail.add(d, row[1:])
			}
		}
	}
	for _, t := range tablesOf(definitions) {
		t.arrange()
	}
	return definitions, nil
}

// details are read from the schema's tables, where they need no parsing. The first column names the definition.
var details = []struct {
	kind, selection string
	add             func(d *definition, row [][]byte)
}{
	{kindTable, "table_name, id, flags, read_repair FROM system_schema.tables", func(d *definition, row [][]byte) {
		d.table.id, d.table.repairsReads = value.UUID.Format(row[0]), string(row[2]) != "NONE"
		d.table.compact = !slices.Equal(texts(row[1]), []string{"compound"}) &&
			!slices.Equal(texts(row[1]), []string{"compound", "counter"})
		if d.table.compact {
			d.shape = append(d.shape, "COMPACT STORAGE")
		}
	}},
	{kindTable, "table_name, column_name, kind, position, type, clustering_order FROM system_schema.columns",
		func(d *definition, row [][]byte) {
			c := &column{
				name: quote(string(row[0])), role: role(slices.Index(roleNames, string(row[1]))), position: int(value.ToInt32(row[2])),
				declared: string(row[3]), descending: string(row[4]) == "desc",
			}
			d.table.columns, d.shape = append(d.table.columns, c), append(d.shape, c.String())
		}},
	{kindTable, "table_name, column_name, dropped_time FROM system_schema.dropped_columns", func(d *definition, row [][]byte) {
		// The time is shown in milliseconds, and may have been any microsecond of that one.
		d.table.dropped[quote(string(row[0]))] = clock.Micros(value.ToInt64(row[1])*1000 + 999)
	}},
	{kindTable, "table_name, trigger_name FROM system_schema.triggers", func(d *definition, row [][]byte) {
		d.table.triggers = append(d.table.triggers, quote(string(row[0])))
	}},
	{kindView, "view_name, base_table_name, where_clause FROM system_schema.views", func(d *definition, row [][]byte) {
		d.base = string(row[0])
		d.shape = append(d.shape, "a view of "+quote(d.base))
		// Every view asks that its key be there, and the order of the relations means nothing.
		for relation := range strings.SplitSeq(string(row[1]), " AND ") {
			if !strings.HasSuffix(relation, " IS NOT NULL") {
				d.shape = append(d.shape, "WHERE "+relation)
			}
		}
	}},
	{kindIndex, "index_name, table_name, kind, options['target'] FROM system_schema.indexes", func(d *definition, row [][]byte) {
		d.base = string(row[0])
		d.shape = []string{"a " + strings.ToLower(string(row[1])) + " index on " + quote(d.base) + " (" + string(row[2]) + ")"}
	}},
	{kindType, "type_name, field_names, field_types FROM system_schema.types", func(d *definition, row [][]byte) {
		names, types := texts(row[0]), texts(row[1])
		for i := range min(len(names), len(types)) {
			d.shape = append(d.shape, quote(names[i])+" "+types[i]+" as field "+ordinal(i))
		}
	}},
}

func texts(list []byte) (all []string) {
	parts, _ := value.ListOf(value.Text).Split(list) // A malformed list gives a shape that matches no other.
	for _, part := range parts {
		all = append(all, string(part))
	}
	return all
}

// shapeDifference says how the target's definition differs from the source's, or is "".
func shapeDifference(source, target *definition) string {
	only := func(a, b []string) string {
		shared := map[string]bool{}
		for _, part := range b {
			shared[part] = true
		}
		return strings.Join(slices.DeleteFunc(slices.Clone(a), func(part string) bool { return shared[part] }), ", ")
	}
	ours, theirs := only(source.shape, target.shape), only(target.shape, source.shape)
	if ours == "" && theirs == "" {
		return ""
	}
	return "the source has " + cmp.Or(ours, "nothing") + " where the target has " + cmp.Or(theirs, "nothing")
}
