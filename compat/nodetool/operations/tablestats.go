package operations

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/measure"
)

const nanosPerMilli = 1e6

func (r *run) usage(table *schema.Table) *measure.Table {
	return cmp.Or(r.Ring.Usage(table), new(measure.Table))
}

func refuseComputed(keyspace string) error {
	return nodetool.Usagef("statistics of %s are not supported by cassd, which computes system tables when they are read", keyspace)
}

// statsTables resolves arguments of the form KEYSPACE[.TABLE].
func (r *run) statsTables() (tables []*schema.Table, err error) {
	if len(r.Args) == 0 {
		return storedTables(r.userKeyspaces()...), nil
	}
	for _, target := range r.Args {
		keyspaceName, tableName, _ := strings.Cut(target, ".")
		switch keyspace := r.keyspace(keyspaceName); {
		case keyspace == nil:
			return nil, nodetool.Usagef("Unknown keyspace: %s", keyspaceName)
		case keyspace.System:
			return nil, refuseComputed(keyspaceName)
		case tableName == "":
			tables = append(tables, storedTables(keyspace)...)
		case keyspace.Tables[tableName] == nil:
			return nil, nodetool.Usagef("Unknown tables: [%s] in keyspace: %s", tableName, keyspaceName)
		default:
			tables = append(tables, keyspace.Tables[tableName])
		}
	}
	return inNameOrder(tables), nil
}

func (r *run) tableStats() error {
	tables, err := r.statsTables()
	if err != nil {
		return err
	}
	snapshots, _, err := r.Ring.Store().Snapshots()
	if err != nil {
		return err
	}
	kept := keptBySnapshots(snapshots)
	store := r.Ring.Store().Statistics()
	const rule = "----------------\n"
	r.printf("Total number of tables: %d\n", len(tables))
	for i, table := range tables {
		if i == 0 || table.Keyspace != tables[i-1].Keyspace {
			r.printf(rule)
			r.printKeyspaceStats(r.state.Schema[table.Keyspace], store)
		}
		if err := r.printTableStats(table, store, kept[table.Keyspace+"."+table.Name]); err != nil {
			return fmt.Errorf("%s.%s: %w", table.Keyspace, table.Name, err)
		}
	}
	r.printf(rule)
	return nil
}

// keptBySnapshots returns, by KEYSPACE.TABLE, the bytes that are on disk only for the sake of snapshots.
func keptBySnapshots(snapshots []*engine.Snapshot) map[string]int64 {
	kept, counted := map[string]int64{}, map[[2]string]bool{}
	for _, snapshot := range snapshots {
		for _, table := range snapshot.Tables {
			name := table.Keyspace + "." + table.Name
			for file, bytes := range table.OwnFiles {
				if share := [2]string{name, file}; !counted[share] {
					counted[share] = true
					kept[name] += bytes
				}
			}
		}
	}
	return kept
}

// printKeyspaceStats covers all the keyspace's tables, whichever were asked for.
func (r *run) printKeyspaceStats(keyspace *schema.Keyspace, store engine.Statistics) {
	var reads, writes measure.Distribution
	for _, table := range keyspace.Tables {
		if usage := r.Ring.Usage(table); usage != nil {
			read, written := usage.ReadNanos.Read(), usage.WriteNanos.Read()
			reads.Count, reads.Sum = reads.Count+read.Count, reads.Sum+read.Sum
			writes.Count, writes.Sum = writes.Count+written.Count, writes.Sum+written.Sum
		}
	}
	millis := func(d *measure.Distribution) string { return decimal(math.Round(d.Mean()) / nanosPerMilli) }
	r.printf("Keyspace: %s\n\tRead Count: %d\n\tRead Latency: %s ms\n\tWrite Count: %d\n\tWrite Latency: %s ms\n\tPending Flushes: %d\n",
		keyspace.Name, reads.Count, millis(&reads), writes.Count, millis(&writes), store.RunningFlushes)
}

func (r *run) printTableStats(table *schema.Table, store engine.Statistics, snapshotBytes int64) error {
	files, err := r.Ring.Store().Files(table)
	if err != nil {
		return err
	}
	census, err := r.Ring.Store().Census(r.ctx, table)
	if err != nil {
		return err
	}
	unflushedCells, unflushedBytes, err := r.Ring.Store().Unflushed(r.ctx, table)
	if err != nil {
		return err
	}
	var total engine.FileShare
	var largest int64
	for _, file := range files {
		total.Bytes += file.Bytes
		total.FilterBytes += file.FilterBytes
		total.DataBytes += file.DataBytes
		total.UncompressedBytes += file.UncompressedBytes
		largest = max(largest, file.Bytes)
	}
	compression, repaired := -1.0, "100.0"
	if total.UncompressedBytes > 0 {
		compression, repaired = ratio(total.DataBytes, total.UncompressedBytes), "0.0"
	}
	usage, partitions := r.usage(table), census.PartitionBytes.Read()
	reads, writes, recent := usage.ReadNanos.Read(), usage.WriteNanos.Read(), usage.Recent(measure.Now())
	var readsPerWrite float64
	if writes.Count > 0 {
		readsPerWrite = ratio(reads.Count, writes.Count)
	}
	line := func(label string, figure any) { r.printf("\t\t%s: %v\n", label, figure) }
	fraction := func(label string, figure float64) { line(label, fmt.Sprintf("%.5f", figure)) }
	latency := func(label string, d *measure.Distribution) {
		line(label, fmt.Sprintf("%.3f ms", d.Mean()/nanosPerMilli))
	}
	size := func(label string, bytes int64) {
		if r.Has(nodetool.HumanOption) {
			line(label, spacedSize(bytes))
		} else {
			line(label, bytes)
		}
	}
	line("Table", table.Name)
	line("SSTable count", len(files))
	line("Old SSTable count", 0)
	line("Max SSTable size", tightSize(largest))
	size("Space used (live)", total.Bytes)
	size("Space used (total)", total.Bytes)
	size("Space used by snapshots (total)", snapshotBytes)
	size("Off heap memory used (total)", 0)
	fraction("SSTable Compression Ratio", compression)
	line("Number of partitions (estimate)", partitions.Count)
	line("Memtable cell count", unflushedCells)
	size("Memtable data size", unflushedBytes)
	size("Memtable off heap memory used", 0)
	line("Memtable switch count", store.Flushes)
	line("Speculative retries", 0)
	line("Local read count", reads.Count)
	latency("Local read latency", reads)
	line("Local write count", writes.Count)
	latency("Local write latency", writes)
	fraction("Local read/write ratio", readsPerWrite)
	line("Pending flushes", store.RunningFlushes)
	line("Percent repaired", repaired)
	line("Bytes repaired", tightSize(0))
	line("Bytes unrepaired", tightSize(total.UncompressedBytes))
	line("Bytes pending repair", tightSize(0))
	line("Bloom filter false positives", unknown)
	line("Bloom filter false ratio", unknown)
	size("Bloom filter space used", total.FilterBytes)
	size("Bloom filter off heap memory used", 0)
	size("Index summary off heap memory used", 0)
	size("Compression metadata off heap memory used", 0)
	line("Compacted partition minimum bytes", census.MinBytes)
	line("Compacted partition maximum bytes", census.MaxBytes)
	line("Compacted partition mean bytes", partitions.Sum/max(partitions.Count, 1))
	line("Average live cells per slice (last five minutes)", decimal(ratio(recent.Rows, recent.Reads)))
	line("Maximum live cells per slice (last five minutes)", recent.MaxRows)
	line("Average tombstones per slice (last five minutes)", decimal(ratio(recent.Tombstones, recent.Reads)))
	line("Maximum tombstones per slice (last five minutes)", recent.MaxTombstones)
	fraction("Droppable tombstone ratio", ratio(census.Droppable, max(census.Items, 1)))
	r.printf("\n")
	return nil
}
