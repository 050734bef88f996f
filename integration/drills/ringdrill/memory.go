package main

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

const samplePeriod = 250 * time.Millisecond

// footprint is the memory of all of a ring's processes.
type footprint struct {
	residentKiB, sharedOnceKiB int
	err                        error
}

func (f footprint) String() string {
	return fmt.Sprintf("%d MiB resident in all, or %d MiB with the program's pages counted once", f.residentKiB>>10, f.sharedOnceKiB>>10)
}

func (r *ring) memory() (total footprint) {
	for _, n := range r.nodes {
		resident, share, err := n.MemoryKiB()
		total = footprint{total.residentKiB + resident, total.sharedOnceKiB + share, cmp.Or(total.err, err)}
	}
	return total
}

// watchMemory samples until the function that it returns is called for the peak.
func (r *ring) watchMemory() func() footprint {
	ctx, cancel := context.WithCancel(r.ctx)
	result := make(chan footprint, 1)
	go func() {
		var peak footprint
		for ; ctx.Err() == nil; time.Sleep(samplePeriod) {
			now := r.memory()
			peak = footprint{max(peak.residentKiB, now.residentKiB), max(peak.sharedOnceKiB, now.sharedOnceKiB), cmp.Or(peak.err, now.err)}
		}
		result <- peak
	}()
	return func() footprint {
		cancel()
		peak := <-result
		check(peak.err)
		return peak
	}
}
