package driver

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
)

// kinds has each kind of column by its name in system_schema.
var kinds = map[string]schema.ColumnKind{
	"partition_key": schema.PartitionKey, "clustering": schema.Clustering, "static": schema.Static, "regular": schema.Regular,
}

// Columns returns the primary key and then the other columns by name, or nothing if there is no such table.
// A column's Type is set only if it is a native one.
func (s *Session) Columns(ctx context.Context, keyspace, table string) ([]schema.Column, error) {
	rows, err := s.schemaRows(ctx, "column_name, kind, position, type", "columns WHERE keyspace_name = ? AND table_name = ?",
		keyspace, table)
	columns := make([]schema.Column, len(rows))
	for i, row := range rows {
		native, _ := value.Native(string(row[3]))
		columns[i] = schema.Column{Name: string(row[0]), Kind: kinds[string(row[1])], Position: int(value.ToInt32(row[2])), Type: native}
	}
	slices.SortStableFunc(columns, func(a, b schema.Column) int {
		return cmp.Or(cmp.Compare(min(a.Kind, schema.Static), min(b.Kind, schema.Static)), cmp.Compare(a.Position, b.Position))
	})
	return columns, err
}

// schemaRows reads from the stored schema or, failing that, the virtual one.
func (s *Session) schemaRows(ctx context.Context, selection, from string, arguments ...string) ([][][]byte, error) {
	rows, err := s.Rows(ctx, "SELECT "+selection+" FROM system_schema."+from, arguments...)
	if err == nil && len(rows) == 0 {
		rows, _ = s.Rows(ctx, "SELECT "+selection+" FROM system_virtual_schema."+from, arguments...) // Old servers have none.
	}
	return rows, err
}

// Fields returns the names of a user type's fields. As for Names, a failure gives none.
func (s *Session) Fields(ctx context.Context, keyspace, userType string) (names []string) {
	rows, _ := s.Rows(ctx, "SELECT field_names FROM system_schema.types WHERE keyspace_name = ? AND type_name = ?", keyspace, userType)
	for _, row := range rows {
		fields, _ := value.ListOf(value.Text).Split(row[0])
		for _, field := range fields {
			names = append(names, string(field))
		}
	}
	return names
}

// Names lists the keyspaces, the roles, the datacenters, or one keyspace's objects of a kind: table, view, type, index,
// function or aggregate. It is for completion, so a failure gives no names.
func (s *Session) Names(ctx context.Context, kind, keyspace string) []string {
	var rows [][][]byte
	switch kind {
	case "keyspace":
		rows, _ = s.Rows(ctx, "SELECT keyspace_name FROM system_schema.keyspaces")
		virtual, _ := s.Rows(ctx, "SELECT keyspace_name FROM system_virtual_schema.keyspaces")
		rows = append(rows, virtual...)
	case "role":
		rows, _ = s.Rows(ctx, "LIST ROLES")
	case "datacenter":
		rows, _ = s.Rows(ctx, "SELECT data_center FROM system.peers")
		rows = append(rows, [][]byte{[]byte(s.Node.Datacenter)})
	case "index":
		rows, _ = s.schemaRows(ctx, "index_name", "indexes WHERE keyspace_name = ?", keyspace)
	default:
		rows, _ = s.schemaRows(ctx, kind+"_name", kind+"s WHERE keyspace_name = ?", keyspace)
	}
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = string(row[0])
	}
	return names
}

// AwaitSchema waits until the node's peers have its schema, and reports whether they do. A peer that stays behind is
// probably down, and is not waited for again. Only one goroutine may call it.
func (s *Session) AwaitSchema(ctx context.Context) (bool, error) {
	var behind []string
	ask := func(query string) ([][][]byte, error) { return s.Rows(ctx, query) }
	agreed, err := client.AwaitAgreement(ctx, 50*time.Millisecond, func() (bool, error) {
		peers, err := client.PeersBehind("system.peers", ask)
		behind = slices.DeleteFunc(peers, func(peer string) bool { return s.lagging[peer] })
		return len(behind) == 0, err
	})
	if err == nil {
		for _, peer := range behind {
			s.lagging[peer] = true
		}
	}
	return agreed, err
}
