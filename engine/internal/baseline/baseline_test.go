// Package baseline measures bare Pebble, whose rates are the limits that cassd's are held against.
package baseline

import (
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
)

const (
	rowCount = 500_000
	rowBytes = 5 * 34
	workers  = 2
)

// keyOf scatters the rows, as tokens do.
func keyOf(row uint64) []byte { return binary.BigEndian.AppendUint64(nil, row*0x9e3779b97f4a7c15) }

// BenchmarkBarePebble fills a new store with no sync, reads each row by its key, and scans them all.
func BenchmarkBarePebble(b *testing.B) {
	var inserting, reading, scanning time.Duration
	for b.Loop() {
		options := &pebble.Options{CacheSize: 256 << 20, MemTableSize: 32 << 20, FormatMajorVersion: pebble.FormatColumnarBlocks}
		for i := range options.Levels {
			options.Levels[i].FilterPolicy = bloom.FilterPolicy(10)
		}
		db, err := pebble.Open(b.TempDir(), options)
		if err != nil {
			b.Fatal(err)
		}
		inserting += timeEachRow(b, func(row uint64) error {
			value := make([]byte, 0, rowBytes+8)
			for len(value) < rowBytes {
				value = binary.BigEndian.AppendUint64(value, rand.Uint64())
			}
			return db.Merge(keyOf(row), value[:rowBytes], pebble.NoSync)
		})
		reading += timeEachRow(b, func(uint64) error {
			_, closer, err := db.Get(keyOf(rand.Uint64N(rowCount)))
			if err != nil {
				return err
			}
			return closer.Close()
		})
		scanning += timeScan(b, db)
		if err := db.Close(); err != nil {
			b.Fatal(err)
		}
	}
	rows := float64(b.N * rowCount)
	b.ReportMetric(rows/inserting.Seconds(), "inserts/s")
	b.ReportMetric(rows/reading.Seconds(), "reads/s")
	b.ReportMetric(rows/scanning.Seconds(), "scanned/s")
}

func timeEachRow(b *testing.B, step func(row uint64) error) time.Duration {
	var group sync.WaitGroup
	began := time.Now()
	for first := range uint64(workers) {
		group.Go(func() {
			for row := first; row < rowCount; row += workers {
				if err := step(row); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	return time.Since(began)
}

func timeScan(b *testing.B, db *pebble.DB) time.Duration {
	began := time.Now()
	iterator, err := db.NewIter(nil)
	if err != nil {
		b.Fatal(err)
	}
	bytes := 0
	valid := iterator.First()
	for valid {
		bytes += len(iterator.Value())
		valid = iterator.Next()
	}
	if err := iterator.Close(); err != nil || bytes != rowCount*rowBytes {
		b.Fatalf("the scan read %d bytes of %d: %v", bytes, rowCount*rowBytes, err)
	}
	return time.Since(began)
}
