package measure

import (
	"sync"
	"sync/atomic"
	"time"
)

// recentMinutes is how many minutes, the running one included, make up RecentReads.
const recentMinutes = 5

// Table is the use of one table since the node started. The zero value is unused. It is safe for concurrent use.
type Table struct {
	ReadNanos, WriteNanos Histogram
	// ScanNanos holds those of ReadNanos that were over a range of partitions.
	ScanNanos Histogram

	turning sync.Mutex
	minutes [recentMinutes]minute
}

// minute holds the reads of one minute, until the slot is needed for a later one.
type minute struct {
	number                 atomic.Int64
	reads                  atomic.Int64
	rows, tombstones       atomic.Int64
	maxRows, maxTombstones atomic.Int64
}

// RecentReads is what the reads of the last five minutes passed over.
type RecentReads struct {
	Reads                  int64
	Rows, Tombstones       int64
	MaxRows, MaxTombstones int64
}

func (i Instant) minute() int64 { return int64(time.Duration(i) / time.Minute) }

// AddRead counts a read, and the live rows and tombstones that it met.
func (t *Table) AddRead(began, ended Instant, rows, tombstones int) {
	t.ReadNanos.Add(int64(ended - began))
	number := ended.minute()
	m := &t.minutes[uint64(number)%recentMinutes] // in a test's simulated time it is negative
	if m.number.Load() != number {
		t.turn(m, number)
	}
	m.reads.Add(1)
	m.rows.Add(int64(rows))
	raise(&m.maxRows, int64(rows))
	if tombstones > 0 {
		m.tombstones.Add(int64(tombstones))
		raise(&m.maxTombstones, int64(tombstones))
	}
}

func (t *Table) turn(m *minute, number int64) {
	t.turning.Lock()
	defer t.turning.Unlock()
	if m.number.Load() < number {
		for _, figure := range [...]*atomic.Int64{&m.reads, &m.rows, &m.tombstones, &m.maxRows, &m.maxTombstones} {
			figure.Store(0)
		}
		m.number.Store(number)
	}
}

// Recent sums up the reads of the five minutes that end with that moment's.
func (t *Table) Recent(now Instant) (r RecentReads) {
	for i := range t.minutes {
		if m := &t.minutes[i]; now.minute()-m.number.Load() < recentMinutes {
			r.Reads += m.reads.Load()
			r.Rows += m.rows.Load()
			r.Tombstones += m.tombstones.Load()
			r.MaxRows, r.MaxTombstones = max(r.MaxRows, m.maxRows.Load()), max(r.MaxTombstones, m.maxTombstones.Load())
		}
	}
	return r
}
