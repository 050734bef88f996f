package ring

import (
	"context"
	"slices"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/meta"
)

// TakePartialSnapshot saves this node's rows of some tables, and their schema. whole lists the keyspaces that were asked
// for with all that they have.
func (r *Ring) TakePartialSnapshot(
	ctx context.Context, name string, ttl time.Duration, tables []*schema.Table, whole []string,
) (*engine.Snapshot, error) {
	named := map[[2]string]bool{}
	for _, table := range tables {
		named[[2]string{table.Keyspace, table.Name}] = true
	}
	selection := meta.Selection{
		Has: func(keyspace, table string) bool {
			return named[[2]string{keyspace, table}] || slices.Contains(whole, keyspace)
		},
		AllDefinitions: slices.Contains(whole, "system_schema"),
	}
	return r.replica.Store.TakePartialSnapshot(ctx, name, ttl, tables, r.cutter(selection))
}

// ClearSnapshots takes some keyspaces, or with none all, out of the snapshots that are chosen.
func (r *Ring) ClearSnapshots(ctx context.Context, chosen func(*engine.Snapshot) bool, keyspaces []string) error {
	rest := meta.Selection{Has: func(keyspace, _ string) bool { return !slices.Contains(keyspaces, keyspace) }}
	return r.replica.Store.ClearSnapshots(ctx, chosen, keyspaces, r.cutter(rest))
}

func (r *Ring) cutter(selection meta.Selection) engine.Cutter {
	return func(records map[string][]byte) (engine.Part, error) {
		stored, err := meta.Load(records, nil)
		if err != nil {
			return engine.Part{}, err
		}
		part, tables, err := stored.Select(selection, r.Local())
		if err != nil {
			return engine.Part{}, err
		}
		records, err = part.Records(&meta.State{})
		return engine.Part{Records: records, Tables: tables}, err
	}
}
