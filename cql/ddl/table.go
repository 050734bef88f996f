package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

const (
	maxTableNameLength = 222

	hiddenClustering = "column1"
	hiddenValue      = "value"

	nestedCollections       = "Non-frozen UDTs with nested non-frozen collections are not supported"
	staticWithoutClustering = "Static columns are only useful (and thus allowed) if the table has at least one " +
		"clustering column"
	counterWithTTL = "Cannot set default_time_to_live on a table with counters"
)

func (e *edit) createTable(s *syntax.CreateTable) error {
	if err := e.protectAllTables("CREATE"); err != nil {
		return err
	}
	s, err := e.guardNewTable(s)
	if err != nil {
		return err
	}
	if e.keyspace == nil {
		return e.missingKeyspace()
	}
	if e.table() != nil {
		return unless(s.IfNotExists, e.tableExists())
	}
	table, err := defineTable(e.keyspace, s, &e.request.Settings)
	if err != nil {
		return err
	}
	for _, definition := range s.Columns {
		if err := e.setMask(table, table.Column(definition.Name), definition.Mask); err != nil {
			return err
		}
	}
	if err := e.addTable(table); err != nil {
		return err
	}
	return e.guardCompression(table.Options)
}

func (e *edit) tableExists() error {
	return &failure.Error{
		Kind: failure.AlreadyExists, Keyspace: e.name.Keyspace, Name: e.name.Name,
		Message: fmt.Sprintf("Cannot add already existing table \"%s\" to keyspace \"%s\"", e.name.Name, e.name.Keyspace),
	}
}

// addTable commits a new table or view, once its name and its ID are known to be good.
func (e *edit) addTable(table *schema.Table) error {
	if !isWord(table.Name) {
		return failure.Configf("%s: Table name must not be empty or not contain non-alphanumeric-underscore characters "+
			"(got \"%s\")", e.name, table.Name)
	}
	if len(table.Name) > maxTableNameLength {
		return failure.Configf("%s: Table name must not be more than %d characters long (got %d characters for \"%s\")",
			e.name, maxTableNameLength, len(table.Name), table.Name)
	}
	if table.ID == uuid.Nil && e.request.Settings.TableIDsFollowNames {
		table.ID = schema.IDOfName(table.Keyspace, table.Name)
	}
	if table.ID == uuid.Nil {
		table.ID = uuid.New()
	} else if other := tableWithID(e.state.Schema, table.ID); other != nil {
		return failure.Configf("Table id %s is already used by %s.%s", table.ID, other.Keyspace, other.Name)
	}
	e.commitTables(protocol.Created, table)
	return nil
}

func tableWithID(keyspaces schema.Schema, id uuid.UUID) *schema.Table {
	for _, keyspace := range keyspaces {
		for _, table := range keyspace.AllTables() {
			if table.ID == id {
				return table
			}
		}
	}
	return nil
}

// DefineTable returns the sealed table that a statement declares, without its masks. Its ID is zero unless the statement
// gives one. The keyspace lends only its name and its types.
func DefineTable(keyspace *schema.Keyspace, s *syntax.CreateTable) (*schema.Table, error) {
	return defineTable(keyspace, s, new(request.DefaultSettings()))
}

func defineTable(keyspace *schema.Keyspace, s *syntax.CreateTable, settings *request.Settings) (*schema.Table, error) {
	options, id, err := newOptions(s.Properties, settings)
	if err != nil {
		return nil, err
	}
	table := &schema.Table{Keyspace: keyspace.Name, Name: s.Table.Name, ID: id, Options: options, Compact: s.CompactStorage}
	for _, definition := range s.Columns {
		column, err := defineColumn(keyspace, definition)
		if err != nil {
			return nil, err
		}
		if hasNestedCollections(column.Type) {
			return nil, failure.Invalidf(nestedCollections)
		}
		table.Columns = append(table.Columns, column)
	}
	if err := setPrimaryKey(table, s.PrimaryKey, "table"); err != nil {
		return nil, err
	}
	table.Seal()
	if err := cmp.Or(setClusteringOrder(table, s.ClusteringOrder), checkCompact(table), checkCounters(table)); err != nil {
		return nil, err
	}
	if len(table.Static) > 0 && len(table.Clustering) == 0 {
		return nil, failure.Invalidf(staticWithoutClustering)
	}
	return table, nil
}

func defineColumn(keyspace *schema.Keyspace, definition syntax.ColumnDefinition) (*schema.Column, error) {
	columnType, err := expr.ResolveType(keyspace, definition.Type)
	column := &schema.Column{Name: definition.Name, Type: columnType, Kind: schema.Regular}
	if definition.Static {
		column.Kind = schema.Static
	}
	return column, err
}

func hasNestedCollections(t *value.Type) bool { return t.IsMultiCell() && len(t.UnfrozenFields) > 0 }

func isCounter(column *schema.Column) bool { return column.Type.Kind == value.KindCounter }

// setPrimaryKey turns regular columns of an unsealed table into its key. noun is what messages call the table.
func setPrimaryKey(table *schema.Table, key syntax.PrimaryKey, noun string) error {
	byName := make(map[string]*schema.Column, len(table.Columns))
	for _, column := range table.Columns {
		byName[column.Name] = column
	}
	for i, name := range slices.Concat(key.Partition, key.Clustering) {
		column := byName[name]
		switch {
		case column == nil:
			return failure.Invalidf("Unknown column '%s' referenced in PRIMARY KEY for %s '%s'", name, noun, table.Name)
		case column.IsKey():
			return failure.Invalidf("Duplicate column '%s' in PRIMARY KEY clause for %s '%s'", name, noun, table.Name)
		}
		if err := checkKeyColumn(column, table.View != nil); err != nil {
			return err
		}
		column.Kind, column.Position = schema.PartitionKey, i
		if i >= len(key.Partition) {
			column.Kind, column.Position = schema.Clustering, i-len(key.Partition)
		}
	}
	return nil
}

func checkKeyColumn(column *schema.Column, inView bool) error {
	switch t := column.Type; {
	case t.IsMultiCell():
		kind, shown := "user-defined", t.String()
		if t.IsCollection() {
			kind = "collection"
		}
		if inView {
			shown = "'" + t.ClassName() + "'"
		}
		return failure.Invalidf("Invalid non-frozen %s type %s for PRIMARY KEY column '%s'", kind, shown, column.Name)
	case isCounter(column):
		return failure.Invalidf("counter type is not supported for PRIMARY KEY column '%s'", column.Name)
	case t.HasDuration():
		return failure.Invalidf("duration type is not supported for PRIMARY KEY column '%s'", column.Name)
	case column.Kind == schema.Static:
		return failure.Invalidf("Static column '%s' cannot be part of the PRIMARY KEY", column.Name)
	default:
		return nil
	}
}

func setClusteringOrder(table *schema.Table, order []syntax.Ordering) error {
	var strangers []string
	for _, ordering := range order {
		if column := table.Column(ordering.Column); column == nil || column.Kind != schema.Clustering {
			strangers = append(strangers, ordering.Column)
		}
	}
	if len(strangers) > 0 {
		return failure.Invalidf("Only clustering key columns can be defined in CLUSTERING ORDER directive: "+
			"[%s] are not clustering columns", strings.Join(strangers, ", "))
	}
	for i, ordering := range order {
		column := table.Clustering[i]
		switch {
		case column.Name == ordering.Column:
			column.Descending = ordering.Descending
		case slices.ContainsFunc(order, func(o syntax.Ordering) bool { return o.Column == column.Name }):
			return failure.Invalidf("The order of columns in the CLUSTERING ORDER directive must match that of the "+
				"clustering columns (%s must appear before %s)", column.Name, ordering.Column)
		default:
			return failure.Invalidf("Missing CLUSTERING ORDER for column %s", column.Name)
		}
	}
	return nil
}

func checkCompact(table *schema.Table) error {
	switch {
	case !table.Compact:
		return nil
	case slices.ContainsFunc(table.Columns, func(c *schema.Column) bool { return c.Type.IsMultiCell() }):
		return failure.Invalidf("Non-frozen collections and UDTs are not supported with COMPACT STORAGE")
	case len(table.Static) > 0:
		return failure.Invalidf("Static columns are not supported in COMPACT STORAGE tables")
	case len(table.Clustering) == 0 && len(table.Regular) == 0:
		return failure.Invalidf("No definition found that is not part of the PRIMARY KEY")
	case len(table.Clustering) > 0 && len(table.Regular) > 1:
		return failure.Invalidf("COMPACT STORAGE with composite PRIMARY KEY allows no more than one column not part of "+
			"the PRIMARY KEY (got: %s)", columnNames(table.Regular))
	default:
		return nil
	}
}

// isDense reports whether a table is a compact one whose single regular column is the row's value.
func isDense(table *schema.Table) bool { return table.Compact && len(table.Clustering) > 0 }

// isHiddenColumn reports whether Cassandra pads a compact table with a column of this name.
func isHiddenColumn(table *schema.Table, name string) bool {
	if isDense(table) {
		return name == hiddenValue && len(table.Regular) == 0
	}
	return table.Compact && (name == hiddenValue || name == hiddenClustering)
}

func checkCounters(table *schema.Table) error {
	switch {
	case !slices.ContainsFunc(table.Columns, isCounter):
		return nil
	case slices.ContainsFunc(table.Columns, func(c *schema.Column) bool { return !c.IsKey() && !isCounter(c) }):
		return failure.Invalidf("Cannot mix counter and non counter columns in the same table")
	case table.Options.DefaultTTL > 0:
		return failure.Invalidf(counterWithTTL)
	default:
		return nil
	}
}

func columnNames(columns []*schema.Column) string { return strings.Join(schema.Names(columns), ", ") }
