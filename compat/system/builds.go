package system

import (
	"fmt"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// Applications poll these tables to learn when an index or a view of a large table is complete.

func (s *scan) builtIndexes() {
	s.eachTable(func(table *schema.Table) {
		for _, index := range table.Indexes {
			if s.Ring.Store().IsBuilt(index.Storage) {
				// Despite its name, the first column holds the keyspace.
				s.add(row{"table_name": text(table.Keyspace), "index_name": text(index.Name)})
			}
		}
	})
}

func (s *scan) saiColumnIndexes() {
	s.eachTable(func(table *schema.Table) {
		for _, index := range table.Indexes {
			if !index.IsStorageAttached() {
				continue
			}
			column, isBuilt := table.ColumnByID(index.Column), s.Ring.Store().IsBuilt(index.Storage)
			s.add(row{
				"keyspace_name": text(table.Keyspace), "table_name": text(table.Name), "index_name": text(index.Name),
				"column_name": text(column.Name), "analyzer": text(analyzerOf(index)),
				"is_string":   value.FromBool(isLiteral(column, index)),
				"is_building": value.FromBool(!isBuilt), "is_queryable": value.FromBool(isBuilt),
			})
		}
	})
}

func analyzerOf(index *schema.Index) string {
	if !slices.ContainsFunc([]string{"case_sensitive", "normalize", "ascii"}, func(name string) bool { return index.Options[name] != "" }) {
		return "NoOpAnalyzer"
	}
	analysis := index.Analysis
	return fmt.Sprintf("NonTokenizingAnalyzer{caseSensitive=%t, normalized=%t, ascii=%t}",
		!analysis.FoldCase, analysis.Normalize, analysis.ASCII)
}

// isLiteral reports whether Cassandra keeps an index's terms as strings, which it does unless they are numbers or like them.
func isLiteral(column *schema.Column, index *schema.Index) bool {
	term := column.Type
	switch index.Target {
	case schema.Keys:
		term = term.Params[0]
	case schema.Values:
		term = term.Params[len(term.Params)-1]
	case schema.Whole, schema.Entries:
	}
	return len(term.Params) > 0 || slices.ContainsFunc([]*value.Type{value.Text, value.ASCII, value.Boolean}, term.Equal)
}

func (s *scan) viewBuildStatus() {
	members := s.Ring.Members()
	s.eachTable(func(view *schema.Table) {
		if view.View == nil {
			return
		}
		for _, member := range members {
			status := "STARTED"
			if s.Ring.HasBuilt(member, view) {
				status = "SUCCESS"
			}
			s.add(row{"keyspace_name": text(view.Keyspace), "view_name": text(view.Name), "host_id": member.ID[:], "status": text(status)})
		}
	})
}

// viewBuilds serves the two tables that share out this node's views. A build is one task over the whole ring.
func (s *scan) viewBuilds() {
	s.eachTable(func(view *schema.Table) {
		if view.View == nil {
			return
		}
		listedIn := "view_builds_in_progress"
		if s.Ring.Store().IsBuilt(view.Storage) {
			listedIn = "built_views"
		}
		if s.table.Name == listedIn {
			s.add(row{
				"keyspace_name": text(view.Keyspace), "view_name": text(view.Name),
				"status_replicated": value.FromBool(true),
				"start_token":       text(formatToken(mutation.MinToken)), "end_token": text(formatToken(mutation.MinToken)),
			})
		}
	})
}
