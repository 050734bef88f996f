package system

import (
	"math"
	"time"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/measure"
)

// The tables of figures have a row for each stored table. A figure that cassd does not measure is null.

func bigint(n int64) []byte { return value.FromInt64(n) }

// rounded has three decimals, as Cassandra's figures do.
func rounded(f float64) []byte { return value.FromFloat64(math.Round(f*1000) / 1000) }

// eachStored adds the figures of each stored table or view that the read asks for.
func (s *scan) eachStored(figures func(*schema.Table) (row, error)) error {
	named := map[string]bool{}
	for _, key := range s.keys {
		named[string(key.Part(s.table, 1))] = true
	}
	for _, keyspace := range s.keyspaces() {
		for _, table := range keyspace.Tables {
			if s.keys != nil && !named[table.Name] {
				continue
			}
			r, err := figures(table)
			if err != nil {
				return err
			}
			r["keyspace_name"], r["table_name"] = text(table.Keyspace), text(table.Name)
			s.add(r)
		}
	}
	return nil
}

// eachUsage is eachStored for what is counted as the tables are used.
func (s *scan) eachUsage(figures func(*measure.Table) row) error {
	unused := new(measure.Table)
	return s.eachStored(func(table *schema.Table) (row, error) {
		if usage := s.Ring.Usage(table); usage != nil {
			return figures(usage), nil
		}
		return figures(unused), nil
	})
}

func (s *scan) readLatency() error {
	return s.latency(func(usage *measure.Table) *measure.Distribution {
		scans := usage.ScanNanos.Read() // first, since a scan is counted among all reads before it is counted as one
		return usage.ReadNanos.Read().Without(scans)
	})
}

func (s *scan) scanLatency() error {
	return s.latency(func(usage *measure.Table) *measure.Distribution { return usage.ScanNanos.Read() })
}

func (s *scan) writeLatency() error {
	return s.latency(func(usage *measure.Table) *measure.Distribution { return usage.WriteNanos.Read() })
}

func (s *scan) latency(nanosOf func(*measure.Table) *measure.Distribution) error {
	return s.eachUsage(func(usage *measure.Table) row {
		nanos := nanosOf(usage)
		millis := func(quantile float64) []byte {
			return rounded(float64(nanos.Quantile(quantile)) / float64(time.Millisecond))
		}
		return row{
			"count": bigint(nanos.Count), "p50th_ms": millis(0.5), "p99th_ms": millis(0.99), "max_ms": millis(1),
			"per_second": rounded(float64(nanos.Count) / time.Since(s.Started).Seconds()),
		}
	})
}

// whenAlone serves a coordinator's table from a replica's. Only on a lone node is the work of the two the same.
func whenAlone(local source) source {
	return func(s *scan) error {
		if !s.state.IsAlone() {
			return nil
		}
		return local(s)
	}
}

// perRead serves rows_per_read and tombstones_per_read.
func (s *scan) perRead() error {
	return s.eachUsage(func(usage *measure.Table) row {
		recent := usage.Recent(measure.Now())
		most := recent.MaxRows
		if s.table.Name == "tombstones_per_read" {
			most = recent.MaxTombstones
		}
		return row{"count": bigint(usage.ReadNanos.Read().Count), "max": rounded(float64(most))}
	})
}

func mebibytes(bytes int64) row { return row{"mebibytes": bigint((bytes + 1<<20 - 1) >> 20)} }

// fileSizes serves disk_usage and max_sstable_size.
func (s *scan) fileSizes() error {
	return s.eachStored(func(table *schema.Table) (row, error) {
		files, err := s.Ring.Store().Files(table)
		var total, largest int64
		for _, file := range files {
			total, largest = total+file.Bytes, max(largest, file.Bytes)
		}
		if s.table.Name == "disk_usage" {
			return mebibytes(total), err
		}
		return mebibytes(largest), err
	})
}

func (s *scan) maxPartitionSize() error {
	return s.eachStored(func(table *schema.Table) (row, error) {
		census, err := s.Ring.Store().Census(s.request.Context, table)
		if err != nil {
			return nil, err
		}
		return mebibytes(census.MaxBytes), nil
	})
}

// caches shows the cache of blocks under the name of Cassandra's nearest one, as nodetool info does.
func (s *scan) caches() {
	add := func(name string, capacity, size, entries, hits, misses int64) {
		s.add(row{
			"name": text(name), "capacity_bytes": bigint(capacity), "size_bytes": bigint(size), "entry_count": integer(int(entries)),
			"hit_count": bigint(hits), "request_count": bigint(hits + misses),
			"hit_ratio": value.FromFloat64(float64(hits) / float64(hits+misses)),
		})
	}
	store := s.Ring.Store().Statistics()
	add("keys", store.CacheCapacity, store.CacheBytes, store.CacheEntries, store.CacheHits, store.CacheMisses)
	add("counters", 0, 0, 0, 0, 0)
	add("rows", 0, 0, 0, 0, 0)
}

func (s *scan) snapshots() error {
	snapshots, _, err := s.Ring.Store().Snapshots()
	total := func(files map[string]int64) []byte {
		var sum int64
		for _, bytes := range files {
			sum += bytes
		}
		return bigint(sum)
	}
	for _, snapshot := range snapshots {
		var expires []byte
		if !snapshot.Expires.IsZero() {
			expires = bigint(snapshot.Expires.UnixMilli())
		}
		for _, table := range snapshot.Tables {
			s.add(row{
				"name": text(snapshot.Name), "keyspace_name": text(table.Keyspace), "table_name": text(table.Name),
				"created_at": bigint(snapshot.Created.UnixMilli()), "expires_at": expires, "ephemeral": value.FromBool(false),
				"size_on_disk": total(table.Files), "true_size": total(table.OwnFiles),
			})
		}
	}
	return err
}
