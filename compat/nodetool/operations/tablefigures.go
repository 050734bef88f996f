package operations

import (
	"fmt"
	"math"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/measure"
)

// figure is one of a table's statistics.
type figure struct {
	// label and text make its line. key and data are for JSON and YAML, where Cassandra gives some numbers as strings.
	label, text string
	key         string
	data        any
	rank        float64 // what it is sorted by
}

func countFigure(label, key string, count int64) figure {
	return figure{label, fmt.Sprint(count), key, count, float64(count)}
}

func tightFigure(label, key string, bytes int64) figure {
	return figure{label, tightSize(bytes), key, bytes, float64(bytes)}
}

func decimalFigure(label, key string, number float64) figure {
	return figure{label, decimal(number), key, javaDouble(number), number}
}

func fractionFigure(label, key string, fraction float64) figure {
	text := fmt.Sprintf("%.5f", fraction)
	return figure{label, text, key, text, fraction}
}

func latencyFigure(label, key string, nanos *measure.Distribution) figure {
	millis := fmt.Sprintf("%.3f", nanos.Mean()/nanosPerMilli)
	return figure{label, millis + " ms", key, millis, nanos.Mean()}
}

func (r *run) sizeFigure(label, key string, bytes int64) figure {
	return figure{label, r.size(bytes), key, r.size(bytes), float64(bytes)}
}

// size is a bare number, unless -H is given.
func (r *run) size(bytes int64) string {
	if r.Has(nodetool.HumanOption) {
		return spacedSize(bytes)
	}
	return fmt.Sprint(bytes)
}

// tableFigures returns a table's statistics in the order in which they are printed.
func (r *run) tableFigures(table *schema.Table, store engine.Statistics, snapshotBytes int64) ([]figure, error) {
	files, err := r.Ring.Store().Files(table)
	if err != nil {
		return nil, err
	}
	census, err := r.Ring.Store().Census(r.ctx, table)
	if err != nil {
		return nil, err
	}
	unflushedCells, unflushedBytes, err := r.Ring.Store().Unflushed(r.ctx, table)
	if err != nil {
		return nil, err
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
	compression, repaired := -1.0, 100.0
	if total.UncompressedBytes > 0 {
		compression, repaired = ratio(total.DataBytes, total.UncompressedBytes), 0
	}
	usage, partitions := r.usage(table), census.PartitionBytes.Read()
	reads, writes, recent := usage.ReadNanos.Read(), usage.WriteNanos.Read(), usage.Recent(measure.Now())
	var readsPerWrite float64
	if writes.Count > 0 {
		readsPerWrite = ratio(reads.Count, writes.Count)
	}
	const perSlice, perSliceKey = " per slice (last five minutes)", "_per_slice_last_five_minutes"
	return []figure{
		countFigure("SSTable count", "sstable_count", int64(len(files))),
		countFigure("Old SSTable count", "old_sstable_count", 0),
		tightFigure("Max SSTable size", "max_sstable_size", largest),
		r.sizeFigure("Space used (live)", "space_used_live", total.Bytes),
		r.sizeFigure("Space used (total)", "space_used_total", total.Bytes),
		r.sizeFigure("Space used by snapshots (total)", "space_used_by_snapshots_total", snapshotBytes),
		r.sizeFigure("Off heap memory used (total)", "off_heap_memory_used_total", 0),
		{"SSTable Compression Ratio", fmt.Sprintf("%.5f", compression), "sstable_compression_ratio", javaDouble(compression), compression},
		countFigure("Number of partitions (estimate)", "number_of_partitions_estimate", partitions.Count),
		countFigure("Memtable cell count", "memtable_cell_count", unflushedCells),
		r.sizeFigure("Memtable data size", "memtable_data_size", unflushedBytes),
		r.sizeFigure("Memtable off heap memory used", "memtable_off_heap_memory_used", 0),
		countFigure("Memtable switch count", "memtable_switch_count", store.Flushes),
		countFigure("Speculative retries", "speculative_retries", 0),
		countFigure("Local read count", "local_read_count", reads.Count),
		latencyFigure("Local read latency", "local_read_latency_ms", reads),
		countFigure("Local write count", "local_write_count", writes.Count),
		latencyFigure("Local write latency", "local_write_latency_ms", writes),
		fractionFigure("Local read/write ratio", "local_read_write_ratio", readsPerWrite),
		countFigure("Pending flushes", "pending_flushes", store.RunningFlushes),
		decimalFigure("Percent repaired", "percent_repaired", repaired),
		tightFigure("Bytes repaired", "bytes_repaired", 0),
		tightFigure("Bytes unrepaired", "bytes_unrepaired", total.UncompressedBytes),
		tightFigure("Bytes pending repair", "bytes_pending_repair", 0),
		decimalFigure("Bloom filter false positives", "bloom_filter_false_positives", math.NaN()),
		fractionFigure("Bloom filter false ratio", "bloom_filter_false_ratio", math.NaN()),
		r.sizeFigure("Bloom filter space used", "bloom_filter_space_used", total.FilterBytes),
		r.sizeFigure("Bloom filter off heap memory used", "bloom_filter_off_heap_memory_used", 0),
		r.sizeFigure("Index summary off heap memory used", "index_summary_off_heap_memory_used", 0),
		r.sizeFigure("Compression metadata off heap memory used", "compression_metadata_off_heap_memory_used", 0),
		countFigure("Compacted partition minimum bytes", "compacted_partition_minimum_bytes", census.MinBytes),
		countFigure("Compacted partition maximum bytes", "compacted_partition_maximum_bytes", census.MaxBytes),
		countFigure("Compacted partition mean bytes", "compacted_partition_mean_bytes", partitions.Sum/max(partitions.Count, 1)),
		decimalFigure("Average live cells"+perSlice, "average_live_cells"+perSliceKey, ratio(recent.Rows, recent.Reads)),
		countFigure("Maximum live cells"+perSlice, "maximum_live_cells"+perSliceKey, recent.MaxRows),
		decimalFigure("Average tombstones"+perSlice, "average_tombstones"+perSliceKey, ratio(recent.Tombstones, recent.Reads)),
		countFigure("Maximum tombstones"+perSlice, "maximum_tombstones"+perSliceKey, recent.MaxTombstones),
		fractionFigure("Droppable tombstone ratio", "droppable_tombstone_ratio", ratio(census.Droppable, max(census.Items, 1))),
	}, nil
}
