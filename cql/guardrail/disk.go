package guardrail

import (
	"math"
	"sync"
	"time"
)

// Cassandra's intervals between two measurements of a disk, and between two warnings about it.
const (
	measureEvery = 30 * time.Second
	warnEvery    = 30 * time.Minute
)

// Disk is the disk that holds a node's store. It is measured only when a write is judged by DiskUsage.
type Disk struct {
	// Measure returns the bytes that the store takes, and those that are left for it.
	Measure func() (used, free int64)

	mutex            sync.Mutex
	used, free       int64
	measured, warned time.Time
}

// Disk judges a write by how full the disk is. A nil Disk is never full.
func (g *Guard) Disk(disk *Disk, now time.Time) error {
	if !g.Watches(DiskUsage) || disk == nil {
		return nil
	}
	return disk.judge(g, now)
}

func (d *Disk) judge(g *Guard, now time.Time) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if now.Sub(d.measured).Abs() >= measureEvery {
		d.used, d.free = d.Measure()
		d.measured = now
	}
	total := d.used + d.free
	if most := g.config.DiskSize(); most != unset {
		total = min(total, most)
	}
	percent := int64(math.Ceil(100 * float64(d.used) / float64(max(total, 1))))
	warn, fail := g.config.Thresholds(DiskUsage)
	if now.Sub(d.warned).Abs() < warnEvery {
		warn = unset
	} else if warn != unset && percent > warn && (fail == unset || percent <= fail) {
		d.warned = now
	}
	return g.compare(DiskUsage, "", percent, warn, fail)
}
