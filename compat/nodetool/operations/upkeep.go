package operations

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/repair"
)

const movePollInterval = 50 * time.Millisecond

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
		if table := keyspace.AllTables()[name]; table == nil {
			return nil, fmt.Errorf("Unknown keyspace/cf pair (%s.%s)", keyspace.Name, name)
		} else if !keyspace.System {
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// flush writes out every table, for they share one memtable.
func (r *run) flush() error {
	tables, err := r.namedTables()
	if err != nil {
		return err
	}
	if err := r.Ring.Store().Flush(); err != nil {
		return err
	}
	return r.logOversized(tables)
}

func (r *run) compact() error {
	tables, err := r.namedTables()
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := r.Ring.Store().Compact(r.ctx, table); errors.Is(err, ring.ErrStaleSchema) {
			return fmt.Errorf("%s.%s was changed while it was being compacted; try again", table.Keyspace, table.Name)
		} else if err != nil {
			return err
		}
	}
	return r.logOversized(tables)
}

func (r *run) repair() error {
	tables, err := r.namedBaseTables()
	if err != nil {
		return err
	}
	scope, err := r.repairScope()
	if err != nil {
		return err
	}
	if err := r.awaitReplication(); err != nil {
		return err
	}
	for _, keyspace := range r.userKeyspaces() {
		scope.Tables = slices.DeleteFunc(slices.Clone(tables), func(table *schema.Table) bool { return table.Keyspace != keyspace.Name })
		if len(scope.Tables) == 0 {
			continue
		}
		if err := r.repairKeyspace(keyspace, scope); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) repairKeyspace(keyspace *schema.Keyspace, scope repair.Scope) error {
	say := func(format string, args ...any) {
		r.printf("[%s] %s\n", time.Now().Format("2006-01-02 15:04:05,000"), fmt.Sprintf(format, args...))
	}
	if factor := keyspace.Replication.Total(); factor < 2 {
		say("Replication factor is %d. No repair is needed for keyspace '%s'", factor, keyspace.Name)
		return nil
	}
	started := time.Now()
	say("Starting repair command, repairing keyspace %s", keyspace.Name)
	done, err := r.Ring.Repairer().Repair(r.ctx, scope)
	if err == nil && done.Total == 0 {
		err = r.refuseEmptyScope(keyspace, scope)
	}
	if err != nil {
		return fmt.Errorf("Repair job has failed with the error message: %w", err)
	}
	say("Repair completed successfully: %d of %d ranges differed, %s copied", done.Differing, done.Total, spacedSize(done.Bytes))
	say("Repair command finished in %d seconds", int(time.Since(started).Seconds()))
	return nil
}

func (r *run) rebuild() error {
	local, sources := r.Ring.Local().Datacenter, r.datacenters()
	if len(r.Args) > 0 {
		if !slices.Contains(sources, r.Args[0]) {
			return nodetool.Usagef("Provided datacenter '%s' is not a valid datacenter, available datacenters are: %s",
				r.Args[0], strings.Join(sources, ","))
		}
		sources = []string{r.Args[0]}
	}
	if r.Has(nodetool.OtherSitesOption) {
		if sources = slices.DeleteFunc(sources, func(name string) bool { return name == local }); len(sources) == 0 {
			return nodetool.Usagef("Cannot set source data center to be local data center, when excludeLocalDataCenter flag is set")
		}
	}
	keyspaces := r.userKeyspaces()
	if name, isNamed := r.Options[nodetool.KeyspaceOption]; isNamed {
		if keyspaces = []*schema.Keyspace{r.keyspace(name)}; keyspaces[0] == nil {
			return nodetool.Usagef("Keyspace [%s] does not exist.", name)
		}
	}
	if err := r.awaitReplication(); err != nil {
		return err
	}
	_, err := r.Ring.Repairer().Repair(r.ctx, repair.Scope{Tables: storedTables(keyspaces...), Datacenters: sources, OnlyReceives: true})
	return err
}

func (r *run) cleanup() error {
	tables, err := r.namedBaseTables()
	if err != nil {
		return err
	}
	if err := r.awaitReplication(); err != nil {
		return err
	}
	_, err = r.Ring.Repairer().Cleanup(r.ctx, tables)
	return err
}

// namedBaseTables takes a view to stand for its table, from which the node derives it.
func (r *run) namedBaseTables() (bases []*schema.Table, err error) {
	tables, err := r.namedTables()
	seen := map[*schema.Table]bool{}
	for _, table := range tables {
		if table.View != nil {
			table = r.state.Schema.Table(table.Keyspace, table.View.Base)
		}
		if !seen[table] {
			seen[table], bases = true, append(bases, table)
		}
	}
	return bases, err
}

// awaitReplication waits out the move that ALTER KEYSPACE starts, since Cassandra's procedures run these commands
// straight after that statement. It does not wait for one that cannot end.
func (r *run) awaitReplication() error {
	for move := r.state.Move; move != nil && len(move.Before) > 0; move = r.Ring.State().Move {
		for _, m := range r.Ring.Members() {
			if !m.IsUp && !m.IsDead {
				return fmt.Errorf("Endpoint not alive: %s, for which a change of replication waits", m.Node)
			}
		}
		if !duty.Sleep(r.ctx, movePollInterval) {
			return r.ctx.Err()
		}
	}
	return nil
}
