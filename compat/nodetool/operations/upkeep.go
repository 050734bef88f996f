package operations

import (
	"errors"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring"
)

// namedTables reads arguments of the form [KEYSPACE [TABLE...]].
func (r *run) namedTables() (tables []*schema.Table, err error) {
	if len(r.Args) == 0 {
		return storedTables(r.userKeyspaces()...), nil
	}
	keyspace := r.keyspace(r.Args[0])
	if keyspace == nil {
		return nil, nodetool.Usagef("Keyspace [%s] does not exist.", r.Args[0])
	}
	if len(r.Args) == 1 {
		return storedTables(keyspace), nil
	}
	for _, name := range r.Args[1:] {
		if table := keyspace.Tables[name]; table == nil {
			return nil, failuref("Unknown keyspace/cf pair (%s.%s)", keyspace.Name, name)
		} else if !keyspace.System {
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// flush writes out every table, for they share one memtable.
func (r *run) flush() error {
	if _, err := r.namedTables(); err != nil {
		return err
	}
	return r.Ring.Store().Flush()
}

func (r *run) compact() error {
	tables, err := r.namedTables()
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := r.Ring.Store().Compact(r.ctx, table); errors.Is(err, ring.ErrStaleSchema) {
			return failuref("%s.%s was changed while it was being compacted; try again", table.Keyspace, table.Name)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) drain() error { return errors.Join(r.Drain(), r.Ring.Store().Flush()) }
