package ddl

import (
	"maps"
	"slices"

	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
)

// Cassandra judges what a statement's text shows before it looks at the schema. So IF NOT EXISTS does not excuse a table
// that would be one too many, even if the table exists.

func (e *edit) allow(id guardrail.ID) error { return e.request.Guard.Allow(id) }

func (e *edit) limit(id guardrail.ID, subject string, value int) error {
	return e.request.Guard.Limit(id, subject, value)
}

// countOwn counts the keyspaces that are not the system's, and their tables and views.
func (e *edit) countOwn() (keyspaces, tables int) {
	for _, keyspace := range e.state.Schema {
		if !keyspace.System {
			keyspaces, tables = keyspaces+1, tables+len(keyspace.Tables)
		}
	}
	return keyspaces, tables
}

func (e *edit) guardNewKeyspace() error {
	keyspaces, _ := e.countOwn()
	return e.limit(guardrail.Keyspaces, e.name.Keyspace, keyspaces+1)
}

// guardStrategy knows SimpleStrategy only by its short name, as Cassandra does.
func (e *edit) guardStrategy(class string) error {
	if class != "SimpleStrategy" {
		return nil
	}
	return e.allow(guardrail.SimpleStrategy)
}

func (e *edit) guardFactors(keyspace *schema.Keyspace) error {
	if keyspace.System {
		return nil
	}
	factors := keyspace.Replication.Datacenters
	if keyspace.Replication.Strategy == schema.SimpleStrategy {
		factors = map[string]int{"": keyspace.Replication.Factor}
	}
	for _, datacenter := range slices.Sorted(maps.Keys(factors)) {
		for _, id := range []guardrail.ID{guardrail.MinimumFactor, guardrail.MaximumFactor} {
			if err := e.limit(id, keyspace.Name, factors[datacenter]); err != nil {
				return err
			}
		}
	}
	return nil
}

// guardProperties returns a WITH clause less the properties that are to be ignored.
func (e *edit) guardProperties(list syntax.Properties) (syntax.Properties, error) {
	names := make([]string, len(list))
	for i, property := range list {
		names[i] = property.Name
	}
	ignored, err := e.request.Guard.Properties(names)
	return slices.DeleteFunc(slices.Clone(list), func(p syntax.Property) bool { return slices.Contains(ignored, p.Name) }), err
}

// guardNewTable returns the statement that is to be run in place of s, which others share.
func (e *edit) guardNewTable(s *syntax.CreateTable) (_ *syntax.CreateTable, err error) {
	s = new(*s)
	s.Properties, err = e.guardProperties(s.Properties)
	if err != nil {
		return nil, err
	}
	if err := e.limit(guardrail.ColumnsPerTable, e.name.Name, len(s.Columns)); err != nil {
		return nil, err
	}
	_, tables := e.countOwn()
	if err := e.limit(guardrail.Tables, e.name.Name, tables+1); err != nil {
		return nil, err
	}
	if s.CompactStorage {
		if err := e.allow(guardrail.CompactTables); err != nil {
			return nil, err
		}
	}
	if err := e.guardTimeWindows(s.Properties); err != nil {
		return nil, err
	}
	return s, e.guardColumns(s.Columns)
}

// guardAlteration is guardNewTable for ALTER TABLE.
func (e *edit) guardAlteration(s *syntax.AlterTable) (_ *syntax.AlterTable, err error) {
	switch s.Kind {
	case syntax.AddColumns:
		return s, e.guardColumns(s.Columns)
	case syntax.AlterOptions:
		s = new(*s)
		s.Properties, err = e.guardProperties(s.Properties)
		if err != nil {
			return nil, err
		}
		return s, e.guardTimeWindows(s.Properties)
	default:
		return s, nil
	}
}

// guardTimeWindows looks only at the clause, as Cassandra does, although the table that it alters may have a TTL.
// It leaves a clause that is not valid for the statement to refuse.
func (e *edit) guardTimeWindows(list syntax.Properties) error {
	if !e.request.Guard.Watches(guardrail.ZeroTTLOnTWCS) {
		return nil
	}
	options, _, err := newOptions(list, &e.request.Settings)
	if err == nil && options.DefaultTTL == 0 && options.Compaction["class"] == compactionPackage+timeWindow {
		return e.allow(guardrail.ZeroTTLOnTWCS)
	}
	return nil
}

func (e *edit) guardCompression(options schema.Options) error {
	if options.Compression["enabled"] != "false" {
		return nil
	}
	return e.allow(guardrail.UncompressedTables)
}

func (e *edit) guardColumns(columns []syntax.ColumnDefinition) error {
	for _, column := range columns {
		if err := e.guardVectors("Column "+column.Name, column.Type); err != nil {
			return err
		}
	}
	return nil
}

// guardVectors judges the vectors that a type spells out, but for those within another vector.
func (e *edit) guardVectors(subject string, t *syntax.Type) error {
	if t.Kind == syntax.VectorType {
		if err := e.request.Guard.AllowAs(guardrail.VectorType, subject); err != nil {
			return err
		}
		return e.limit(guardrail.VectorDimensions, subject, t.Dimension)
	}
	for _, parameter := range t.Parameters {
		if err := e.guardVectors(subject, parameter); err != nil {
			return err
		}
	}
	return nil
}

func (e *edit) guardNewType(s *syntax.CreateType) error {
	if err := e.limit(guardrail.FieldsPerType, e.name.Name, len(s.Fields)); err != nil {
		return err
	}
	for _, field := range s.Fields {
		if err := e.guardVectors("Field "+field.Name, field.Type); err != nil {
			return err
		}
	}
	return nil
}

// guardNewView is guardNewTable for a view, but comes once its base table has been found.
func (e *edit) guardNewView(s *syntax.CreateView, base *schema.Table) (_ *syntax.CreateView, err error) {
	s = new(*s)
	s.Properties, err = e.guardProperties(s.Properties)
	if err != nil {
		return nil, err
	}
	return s, e.limit(guardrail.ViewsPerTable, e.name.Name+" on table "+base.Name, len(e.keyspace.Views(base))+1)
}

func (e *edit) guardNewIndex(name string, table *schema.Table) error {
	subject := "on table " + table.Name
	if name != "" {
		subject = name + " " + subject
	}
	return e.limit(guardrail.IndexesPerTable, subject, len(table.Indexes)+1)
}
