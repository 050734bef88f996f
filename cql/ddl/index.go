package ddl

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// secondaryClass is how USING names the index that a statement without USING makes by default.
const secondaryClass = "legacy_local_table"

// indexRequest is a CREATE INDEX with its class and options read.
type indexRequest struct {
	*syntax.CreateIndex
	custom  bool
	class   string
	options map[string]string
}

func (e *edit) readIndexRequest(s *syntax.CreateIndex) (indexRequest, error) {
	r := indexRequest{CreateIndex: s, class: secondaryClass}
	switch {
	case s.Class != nil:
		r.class = *s.Class
	case e.request.Settings.IndexMustNameClass:
		return r, failure.Invalidf("Must specify index implementation via USING")
	case e.request.Settings.DefaultIndexIsSAI:
		r.class = "sai"
	}
	r.custom = s.Custom || !strings.EqualFold(r.class, secondaryClass)
	p := readProperties(s.Properties, "options")
	if p.has("options") && !r.custom {
		p.fail(failure.Invalidf("Cannot specify options for a non-CUSTOM index"))
	}
	r.options = p.entries("options")
	for _, reserved := range []string{"class_name", "target"} {
		if _, found := r.options[reserved]; found {
			p.fail(failure.Invalidf("Cannot specify %s as a CUSTOM option", reserved))
		}
	}
	if r.class == schema.SASIClass && !e.request.Settings.SASI {
		p.fail(failure.Invalidf("SASI indexes are disabled. Enable in cassandra.yaml to use."))
	}
	return r, p.err
}

func (e *edit) createIndex(s *syntax.CreateIndex) error {
	r, err := e.readIndexRequest(s)
	if err := cmp.Or(e.protectTable("ALTER"), err); err != nil {
		return err
	}
	if err := e.allow(guardrail.SecondaryIndexes); err != nil {
		return err
	}
	table := e.table()
	switch {
	case e.keyspace == nil:
		return e.missingKeyspace()
	case table == nil:
		return failure.Invalidf("Table '%s' doesn't exist", e.name.Name)
	case e.hasIndex(s.Index):
		return unless(s.IfNotExists, failure.Invalidf("Index '%s' already exists", s.Index))
	case table.HasCounters():
		return failure.Invalidf("Secondary indexes on counter tables aren't supported")
	case table.View != nil:
		return failure.Invalidf("Secondary indexes on materialized views aren't supported")
	}
	if err := e.guardNewIndex(s.Index, table); err != nil {
		return err
	}
	index, err := e.defineIndex(table, r)
	if err != nil {
		return err
	}
	for _, other := range table.Indexes {
		if coverTheSame(index, other) && index.Class == other.Class && maps.Equal(index.Options, other.Options) {
			return unless(s.IfNotExists,
				failure.Invalidf("Index %s is a duplicate of existing index %s", index.Name, other.Name))
		}
	}
	switch {
	case index.IsSASI():
		err = configureSASI(table, index)
		e.warnf(sasiWarning)
	case index.IsStorageAttached():
		err = configureStorageAttached(table, index)
	}
	if err != nil {
		return err
	}
	table = table.Clone()
	table.Indexes = append(table.Indexes, index)
	e.warnOfVectorIndexes(table)
	e.commitTables(protocol.Updated, table)
	return nil
}

func (e *edit) hasIndex(name string) bool {
	_, index := e.keyspace.Index(name)
	return index != nil
}

func coverTheSame(a, b *schema.Index) bool { return a.Column == b.Column && a.Target == b.Target }

var indexTargets = [...]schema.IndexTarget{
	syntax.IndexSimple: schema.Whole, syntax.IndexFull: schema.Whole,
	syntax.IndexKeys: schema.Keys, syntax.IndexValues: schema.Values, syntax.IndexEntries: schema.Entries,
}

func (e *edit) defineIndex(table *schema.Table, r indexRequest) (*schema.Index, error) {
	columns, err := targetColumns(table, r)
	switch {
	case err != nil:
		return nil, err
	case r.Index != "" && !isWord(r.Index):
		return nil, failure.Configf("Illegal index name %s", r.Index)
	case r.class == schema.SASIClass && len(columns) != 1:
		return nil, failure.Configf("failed to retrieve target column for: %s", strings.Join(schema.Names(columns), ", "))
	case r.custom && r.class != schema.SASIClass && !isStorageAttachedClass(r.class):
		return nil, failure.Configf("Unable to find custom indexer class '%s'", r.class)
	case len(columns) == 0:
		return nil, failure.Invalidf("Failed to retrieve target column for: ")
	case len(columns) > 1:
		return nil, failure.Invalidf("A storage-attached index cannot be created over multiple columns: %s",
			columnNames(columns))
	}
	column := columns[0]
	index := &schema.Index{Name: r.Index, Column: column.ID, Target: indexTargets[targetKind(r.Targets[0], column)]}
	if index.Name == "" {
		index.Name = e.freeIndexName(table.Name + "_" + column.Name + "_idx")
	}
	if r.custom {
		index.Class, index.Options = r.class, r.options
	}
	return index, nil
}

func (e *edit) freeIndexName(wanted string) string {
	stem := strings.Join(strings.FieldsFunc(wanted, isNotWordCharacter), "")
	name := stem
	for i := 1; e.hasIndex(name); i++ {
		name = fmt.Sprintf("%s_%d", stem, i)
	}
	return name
}

func targetColumns(table *schema.Table, r indexRequest) ([]*schema.Column, error) {
	var columns []*schema.Column
	for _, target := range r.Targets {
		column := table.Column(target.Column)
		switch {
		case column == nil:
			return nil, expr.UndefinedColumn(table, target.Column)
		case len(columns) > 0 && !r.custom:
			return nil, failure.Invalidf("Only CUSTOM indexes support multiple columns")
		case slices.Contains(columns, column):
			return nil, failure.Invalidf("Duplicate column '%s' in index target list", column.Name)
		case r.custom && !isWord(column.Name):
			return nil, failure.Invalidf("Column '%s' contains non-alphanumeric-underscore characters", column.Name)
		}
		columns = append(columns, column)
	}
	if len(columns) == 0 && !r.custom {
		return nil, failure.Invalidf("Only CUSTOM indexes can be created without specifying a target column")
	}
	for i, column := range columns {
		if err := cmp.Or(checkIndexable(table, column), checkTarget(column, targetKind(r.Targets[i], column))); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func targetKind(target syntax.IndexTarget, column *schema.Column) syntax.IndexTargetKind {
	if target.Kind == syntax.IndexSimple && column.Type.IsCollection() {
		return syntax.IndexValues
	}
	return target.Kind
}

func checkIndexable(table *schema.Table, column *schema.Column) error {
	const unsupported = "Secondary indexes are not supported on "
	switch t := column.Type; {
	case t.HasDuration() && t.IsCollection():
		return failure.Invalidf(unsupported + "collections containing durations")
	case t.HasDuration() && t.Kind == value.KindTuple:
		return failure.Invalidf(unsupported + "tuples containing durations")
	case t.HasDuration() && t.Kind == value.KindUser:
		return failure.Invalidf(unsupported + "UDTs containing durations")
	case t.HasDuration():
		return failure.Invalidf(unsupported + "duration columns")
	case table.Compact && column.IsKey():
		return failure.Invalidf(unsupported + "PRIMARY KEY columns in COMPACT STORAGE tables")
	case isDense(table):
		return failure.Invalidf(unsupported + "compact value column of COMPACT STORAGE tables")
	case column.Kind == schema.PartitionKey && len(table.PartitionKey) == 1:
		return failure.Invalidf("Cannot create secondary index on the only partition key column %s", column.Name)
	default:
		return nil
	}
}

func checkTarget(column *schema.Column, kind syntax.IndexTargetKind) error {
	t, name := column.Type, column.Name
	word := [...]string{syntax.IndexValues: "values", syntax.IndexKeys: "keys", syntax.IndexEntries: "entries",
		syntax.IndexFull: "full"}[kind]
	switch frozen := t.IsCollection() && t.Frozen; {
	case frozen && kind != syntax.IndexFull:
		return failure.Invalidf("Cannot create %s() index on frozen column %s. Frozen collections are immutable and must "+
			"be fully indexed by using the 'full(%s)' modifier", word, name, value.QuoteIdentifier(name))
	case !frozen && kind == syntax.IndexFull:
		return failure.Invalidf("full() indexes can only be created on frozen collections")
	case !t.IsCollection() && kind != syntax.IndexSimple:
		return failure.Invalidf(
			"Cannot create %s() index on %s. Non-collection columns only support simple indexes", word, name)
	case t.Kind != value.KindMap && (kind == syntax.IndexKeys || kind == syntax.IndexEntries):
		return failure.Invalidf("Cannot create index on %s of column %s with non-map type", word, name)
	case t.Kind == value.KindUser && t.IsMultiCell():
		return failure.Invalidf("Cannot create index on non-frozen UDT column %s", name)
	default:
		return nil
	}
}

// indexNames lists a column's indexes for a message. It is "" if there are none.
func indexNames(table *schema.Table, column *schema.Column) string {
	var names []string
	for _, index := range table.Indexes {
		if index.Column == column.ID {
			names = append(names, index.Name)
		}
	}
	return strings.Join(names, ", ")
}

func (e *edit) dropIndex(s *syntax.DropIndex) error {
	if err := e.protectNodeLocal(); err != nil {
		return err
	}
	if e.keyspace == nil || !e.hasIndex(e.name.Name) {
		return unless(s.IfExists, failure.Invalidf("Index '%s' doesn't exist'", e.name))
	}
	table, _ := e.keyspace.Index(e.name.Name)
	table = table.Clone()
	table.Indexes = slices.DeleteFunc(table.Indexes, func(index *schema.Index) bool { return index.Name == e.name.Name })
	e.commitTables(protocol.Updated, table)
	return nil
}
