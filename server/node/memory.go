package node

import (
	"math"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"
)

// MemoryLimit returns the memory that the process was given at its start, by its container, ulimit or GOMEMLIMIT.
// With no limit it is math.MaxInt64.
var MemoryLimit = sync.OnceValue(func() int64 {
	limit := uint64(math.MaxInt64)
	if ofContainer, err := memlimit.FromCgroup(); err == nil { // it fails if there is no limit, or this is not Linux
		limit = min(limit, ofContainer)
	}
	if ofHeap := debug.SetMemoryLimit(-1); ofHeap != math.MaxInt64 {
		limit = min(limit, uint64(ofHeap)/3*4) // the inverse of HeapShare
	}
	return int64(min(limit, addressSpaceLeft()))
})

// HeapShare is the part of a limit that Go's heap may take. The rest is for the program and the kernel.
func HeapShare(limit int64) int64 { return limit / 4 * 3 }

// addressSpaceLeft returns what ulimit -v and -d leave. Go has reserved much of the first before it holds anything.
func addressSpaceLeft() uint64 {
	self, err := procfs.Self()
	if err != nil {
		return math.MaxUint64
	}
	limits, limitsErr := self.Limits()
	status, statusErr := self.NewStatus()
	if limitsErr != nil || statusErr != nil {
		return math.MaxUint64
	}
	return min(limits.AddressSpace-min(status.VmSize, limits.AddressSpace), limits.DataSize-min(status.VmData, limits.DataSize))
}

// memoryBytes returns the bound on the data of a store in memory, or zero for one on disk.
// The default is a quarter of what there is, since a compaction holds its data twice, and the cache needs room too.
func (c Config) memoryBytes() int64 {
	if c.MemoryBytes != 0 || !c.Memory {
		return c.MemoryBytes
	}
	limit := MemoryLimit()
	if ofMachine, err := memlimit.FromSystem(); err == nil {
		limit = min(limit, int64(ofMachine))
	}
	return max(limit/4, MinMemoryBytes)
}

func (c Config) logMemoryLimit() {
	if limit := c.memoryBytes(); limit > 0 {
		c.Logger.Info("Keeping the data in memory", "limit", humanize.IBytes(uint64(limit)))
	}
}

// MinMemoryBytes is the least that a store in memory is held to.
const MinMemoryBytes = 1 << 20
