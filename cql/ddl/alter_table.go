package ddl

import (
	"reflect"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

const graceForHints = "since this value is used to TTL undelivered updates. Setting gc_grace_seconds too low might " +
	"cause undelivered updates to expire before being replayed."

func (e *edit) alterTable(s *syntax.AlterTable) error {
	if err := e.protectTable("ALTER"); err != nil {
		return err
	}
	s, err := e.guardAlteration(s)
	if err != nil {
		return err
	}
	before := e.table()
	if before == nil {
		return unless(s.IfExists, failure.Invalidf("Table '%s' doesn't exist", e.name))
	}
	if before.View != nil {
		return failure.Invalidf("Cannot use ALTER TABLE on a materialized view; use ALTER MATERIALIZED VIEW instead")
	}
	table := before.Clone()
	if err := e.alter(table, s); err != nil {
		return err
	}
	if reflect.DeepEqual(table.Seal(), before.Clone()) {
		return nil
	}
	views := e.keyspace.Views(before)
	for i, view := range views {
		if views[i], err = followBase(view, before, table); err != nil {
			return err
		}
	}
	e.commitTables(protocol.Updated, table, views...)
	return nil
}

// alter edits a clone of the table. Until it is sealed again, Column finds its columns by their old names.
func (e *edit) alter(table *schema.Table, s *syntax.AlterTable) error {
	if s.Kind == syntax.AddColumns || s.Kind == syntax.DropColumns || s.Kind == syntax.RenameColumns {
		if err := e.allow(guardrail.AlterTable); err != nil {
			return err
		}
	}
	switch s.Kind {
	case syntax.AddColumns:
		return e.addColumns(table, s)
	case syntax.DropColumns:
		return e.dropColumns(table, s)
	case syntax.RenameColumns:
		return e.renameColumns(table, s.Renames)
	case syntax.MaskColumn:
		return e.alterMask(table, s)
	case syntax.AlterOptions:
		return e.alterOptions(table, s.Properties)
	case syntax.DropCompactStorage:
		return e.refuseDropCompactStorage(table)
	default:
		return failure.Invalidf("Altering column types is no longer supported")
	}
}

func (e *edit) refuseDropCompactStorage(table *schema.Table) error {
	switch {
	case !e.request.Settings.Lacks.DropCompactStorage:
		return failure.Invalidf("DROP COMPACT STORAGE is disabled. Enable in cassandra.yaml to use.")
	case !table.Compact:
		return failure.Invalidf("Cannot DROP COMPACT STORAGE on table without COMPACT STORAGE")
	default:
		return request.LackError("DROP COMPACT STORAGE", "drop_compact_storage_enabled")
	}
}

func (e *edit) addColumns(table *schema.Table, s *syntax.AlterTable) error {
	isAdded := map[string]bool{}
	for _, definition := range s.Columns {
		column, err := defineColumn(e.keyspace, definition)
		if err != nil {
			return err
		}
		if err := e.setMask(table, column, definition.Mask); err != nil {
			return err
		}
		if table.Column(column.Name) != nil || isAdded[column.Name] {
			if s.IfColumnNotExists {
				continue
			}
			return failure.Invalidf("Column with name '%s' already exists", column.Name)
		}
		if err := e.checkNewColumn(column); err != nil {
			return err
		}
		table.Columns, isAdded[column.Name] = append(table.Columns, column), true
	}
	return e.limit(guardrail.ColumnsPerTable, table.Name, len(table.Columns))
}

func (e *edit) checkNewColumn(column *schema.Column) error {
	table := e.table()
	dropped := table.DroppedColumn(column.Name)
	switch {
	case hasNestedCollections(column.Type):
		return failure.Invalidf(nestedCollections+" for column %s", column.Name)
	case table.Compact:
		return failure.Invalidf("Cannot add new column to a COMPACT STORAGE table")
	case column.Kind == schema.Static && len(table.Clustering) == 0:
		return failure.Invalidf(staticWithoutClustering)
	case dropped != nil && !column.Type.IsSerializationCompatibleWith(dropped.Column.Type):
		return failure.Invalidf("Cannot add a column '%s' of type %s, incompatible with previously dropped column "+
			"'%[1]s' of type %[3]s", column.Name, column.Type, dropped.Column.Type)
	case dropped != nil && dropped.Column.Kind != column.Kind:
		return failure.Invalidf("Cannot re-add previously dropped column '%s' of kind %s, incompatible with previous kind %s",
			column.Name, strings.ToUpper(column.Kind.String()), strings.ToUpper(dropped.Column.Kind.String()))
	case dropped != nil && table.HasCounters():
		return failure.Invalidf("Cannot re-add previously dropped counter column %s", column.Name)
	case table.HasCounters() && !isCounter(column):
		return failure.Configf("%s: Cannot have a non counter column (\"%s\") in a counter table", e.name, column.Name)
	case !table.HasCounters() && isCounter(column):
		return failure.Configf("%s: Cannot have a counter column (\"%s\") in a non counter table", e.name, column.Name)
	default:
		return nil
	}
}

func (e *edit) dropColumns(table *schema.Table, s *syntax.AlterTable) error {
	time := e.request.Clock.WriteTime()
	if s.Timestamp != nil {
		time = clock.Micros(*s.Timestamp)
	}
	isDropped := map[string]bool{}
	for _, name := range s.Dropped {
		if column := table.Column(name); column != nil {
			if err := e.checkDroppable(table, column); err != nil {
				return err
			}
			isDropped[name] = true
		} else if !s.IfColumnExists {
			return failure.Invalidf("Column %s was not found in table '%s'", name, e.name)
		}
	}
	table.Dropped = slices.DeleteFunc(table.Dropped, func(d schema.DroppedColumn) bool { return isDropped[d.Column.Name] })
	for _, column := range table.Columns {
		if isDropped[column.Name] {
			record := schema.Column{ID: column.ID, Name: column.Name, Type: withoutUserTypes(column.Type), Kind: column.Kind}
			table.Dropped = append(table.Dropped, schema.DroppedColumn{Column: record, Time: time})
		}
	}
	table.Columns = slices.DeleteFunc(table.Columns, func(c *schema.Column) bool { return isDropped[c.Name] })
	return nil
}

func (e *edit) checkDroppable(table *schema.Table, column *schema.Column) error {
	switch indexes := indexNames(table, column); {
	case column.IsKey():
		return failure.Invalidf("Cannot drop PRIMARY KEY column %s", column.Name)
	case column.Type.Kind == value.KindUser && column.Type.IsMultiCell():
		return failure.Invalidf("Cannot drop non-frozen column %s of user type %s", column.Name, column.Type)
	case indexes != "":
		return failure.Invalidf("Cannot drop column %s because it has dependent secondary indexes (%s)", column.Name, indexes)
	case len(e.keyspace.Views(table)) > 0:
		return failure.Invalidf("Cannot drop column %s on base table %s with materialized views", column.Name, table.Name)
	case isDense(table):
		return failure.Invalidf("Cannot drop the value column %s of a COMPACT STORAGE table", column.Name)
	default:
		return nil
	}
}

// withoutUserTypes turns user types into tuples, so that a dropped column keeps no type from being dropped or altered.
func withoutUserTypes(t *value.Type) *value.Type {
	plain := *t
	plain.Params = nil
	for _, param := range t.Params {
		plain.Params = append(plain.Params, withoutUserTypes(param))
	}
	if t.Kind == value.KindUser {
		return value.TupleOf(plain.Params...)
	}
	return &plain
}

func (e *edit) renameColumns(table *schema.Table, renames []syntax.Rename) error {
	isTaken := map[string]bool{}
	for _, rename := range renames {
		column := table.Column(rename.From)
		switch {
		case column == nil:
			return expr.UndefinedColumn(table, rename.From)
		case !column.IsKey():
			return failure.Invalidf("Cannot rename non PRIMARY KEY column %s", rename.From)
		case table.Column(rename.To) != nil || isTaken[rename.To] || isHiddenColumn(table, rename.To):
			return failure.Invalidf("Cannot rename column %s to %s in table '%s'; another column with that name already exists",
				rename.From, rename.To, e.name)
		}
		if indexes := indexNames(table, column); indexes != "" {
			return failure.Invalidf("Can't rename column %s because it has dependent secondary indexes (%s)",
				rename.From, indexes)
		}
		column.Name, isTaken[rename.To] = rename.To, true
	}
	return nil
}

func (e *edit) alterOptions(table *schema.Table, list syntax.Properties) (err error) {
	table.Options, err = alteredOptions(list, table.Options, &e.request.Settings)
	switch {
	case err != nil:
		return err
	case table.HasCounters() && table.Options.DefaultTTL > 0:
		return failure.Invalidf(counterWithTTL)
	case table.Options.GCGraceSeconds == 0 && len(e.keyspace.Views(table)) > 0:
		return failure.Invalidf(
			"Cannot alter gc_grace_seconds of the base table of a materialized view to 0, " + graceForHints)
	default:
		return e.guardCompression(table.Options)
	}
}
