package operations

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/duty"
)

const buildPollInterval = 50 * time.Millisecond

func (r *run) garbageCollect() error {
	if granularity := cmp.Or(r.Options[nodetool.GranularityOption], "ROW"); granularity != "ROW" && granularity != "CELL" {
		return fmt.Errorf("No enum constant TombstoneOption.%s: the granularity is ROW or CELL", granularity)
	}
	return r.compact()
}

// scrub reads every row, which checks each block that is not in the cache against its checksum.
func (r *run) scrub() error {
	tables, err := r.namedTables()
	if err != nil {
		return err
	}
	for _, table := range tables {
		if _, err := r.Ring.Store().Census(r.ctx, table); err != nil {
			return fmt.Errorf("%s.%s: %w", table.Keyspace, table.Name, err)
		}
	}
	return nil
}

func (r *run) verify() error {
	if !r.Has(nodetool.InsistOption) {
		r.printf("verify is disabled unless a [-f|--force] override flag is provided.\n")
		return nodetool.ErrReported
	}
	return r.scrub()
}

// namedTable reads the arguments KEYSPACE TABLE, of which there must be at least those two.
func (r *run) namedTable() (*schema.Table, error) {
	if r.keyspace(r.Args[0]) == nil {
		return nil, nodetool.Usagef("Keyspace [%s] does not exist.", r.Args[0])
	}
	table := r.state.Schema.Table(r.Args[0], r.Args[1])
	if table == nil {
		return nil, nodetool.Usagef("Unknown keyspace/cf pair (%s.%s)", r.Args[0], r.Args[1])
	}
	return table, nil
}

// rebuildIndex has only to wait for a first build, since an index is written in one batch with its rows.
func (r *run) rebuildIndex() error {
	if len(r.Args) < 3 {
		return nodetool.Usagef("rebuild_index requires ks, cf and idx args")
	}
	table, err := r.namedTable()
	if err != nil {
		return err
	}
	names := strings.Split(strings.Join(r.Args[2:], ","), ",")
	for _, name := range names {
		if !slices.ContainsFunc(table.Indexes, func(index *schema.Index) bool { return index.Name == name }) {
			r.notef("%s.%s has no index %s.", table.Keyspace, table.Name, name)
		}
	}
	isPending := func(index *schema.Index) bool {
		return slices.Contains(names, index.Name) && !r.Ring.Store().IsBuilt(index.Storage)
	}
	for table != nil && slices.ContainsFunc(table.Indexes, isPending) {
		if !duty.Sleep(r.ctx, buildPollInterval) {
			return r.ctx.Err()
		}
		table = r.Ring.State().Schema.Table(table.Keyspace, table.Name)
	}
	return nil
}

func (r *run) viewBuildStatus() error {
	fullName := strings.Join(r.Args, ".")
	keyspace, name, hasName := strings.Cut(fullName, ".")
	if !hasName {
		return nodetool.Usagef("viewbuildstatus requires keyspace and view name arguments")
	}
	view := r.state.Schema.Table(keyspace, name)
	rows, isBuilt := [][]string{{"Host", "Info"}}, true
	for _, m := range r.members {
		status := "STARTED"
		if view == nil || view.View == nil {
			status = "UNKNOWN"
		} else if r.Ring.HasBuilt(m, view) {
			status = "SUCCESS"
		}
		rows, isBuilt = append(rows, []string{"/" + r.nameOf(m), status}), isBuilt && status == "SUCCESS"
	}
	if isBuilt {
		r.printf("%s has finished building\n", fullName)
		return nil
	}
	r.printf("%s has not finished building; node status is below.\n\n", fullName)
	r.printTable(rows)
	return nodetool.ErrReported
}

// compactionStats counts as pending the compactions that are running. Pebble picks the next only when it can start it.
func (r *run) compactionStats() error {
	store := r.Ring.Store().Statistics()
	count := func(figure int64) string { return strconv.FormatInt(figure, 10) }
	r.printTable([][]string{
		{"concurrent compactors", count(r.knob(compactors))},
		{"pending tasks", count(store.RunningCompactions)},
		{"compactions completed", count(store.Compactions)},
		{"data compacted", r.size(store.CompactedBytes)},
		{"compressed data compacted", r.size(store.CompactedBytes)},
		{"compactions aborted", count(store.AbortedCompactions)},
		{"compactions reduced", "0"},
		{"sstables dropped from compaction", "0"},
		{"15 minute rate", unknown + "/minute"},
		{"mean rate", fmt.Sprintf("%.2f/hour", float64(store.Compactions)/time.Since(r.Started).Hours())},
		{"compaction throughput (MiB/s)", decimal(float64(r.knob(compactionThroughput)))},
	})
	return nil
}

func (r *run) compactionHistory() error {
	r.notef("cassd keeps no history of compactions. compactionstats counts them.")
	if r.Has(nodetool.FormatOption) {
		return r.printDocument(document{"CompactionHistory": []document{}})
	}
	r.printf("Compaction History: \nThere is no compaction history\n")
	return nil
}
