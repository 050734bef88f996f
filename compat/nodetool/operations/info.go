package operations

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/failure"
)

func (r *run) version() error {
	r.printf("ReleaseVersion: %s\n", system.ReleaseVersion)
	if r.Has(nodetool.VerboseOption) {
		r.printf("GitSHA: %s\n", revision())
	}
	return nil
}

// revision returns the commit that the Go toolchain stamped on the binary.
func revision() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return "Unknown"
}

func (r *run) info() error {
	local, store := r.Ring.Local(), r.Ring.Store().Statistics()
	uncompressed, err := r.Ring.Store().UncompressedBytes()
	if err != nil {
		return err
	}
	var generation int64
	if r.isGossiping() {
		generation = generationOf(r.local())
	}
	heap, heapReserved, offHeap := memoryUse(store)
	line := func(label string, figure any) { r.printf("%-23s: %v\n", label, figure) }
	line("ID", local.ID)
	line("Gossip active", r.isGossiping())
	line("Native Transport active", r.Serving())
	line("Load", spacedSize(store.FileBytes))
	line("Uncompressed load", spacedSize(uncompressed))
	line("Generation No", generation)
	line("Uptime (seconds)", int64(time.Since(r.Started).Seconds()))
	line("Heap Memory (MB)", megabytes(heap)+" / "+megabytes(heapReserved))
	line("Off Heap Memory (MB)", megabytes(offHeap))
	line("Data Center", local.Datacenter)
	line("Rack", local.Rack)
	line("Exceptions", r.Requests.Errors(failure.Server))
	line("Key Cache", describeCache(store))
	line("Row Cache", describeCache(engine.Statistics{}))
	line("Counter Cache", describeCache(engine.Statistics{}))
	line("Network Cache", "size 0 bytes, overflow size: 0 bytes, capacity 0 bytes")
	line("Percent Repaired", "100.0%")
	if r.Has(nodetool.TokensOption) || len(local.Tokens) == 1 {
		for _, token := range local.Tokens {
			line("Token", token)
		}
	} else {
		line("Token", fmt.Sprintf("(invoke with -T/--tokens to see all %d tokens)", len(local.Tokens)))
	}
	line("Bootstrap state", r.mode().bootstrapState())
	line("Bootstrap failed", false)
	line("Decommissioning", r.mode() == leaving)
	line("Decommission failed", false)
	return nil
}

func describeCache(s engine.Statistics) string {
	requests := s.CacheHits + s.CacheMisses
	return fmt.Sprintf("entries %d, size %s, capacity %s, %d hits, %d requests, %.3f recent hit rate, 0 save period in seconds",
		s.CacheEntries, spacedSize(s.CacheBytes), spacedSize(s.CacheCapacity), s.CacheHits, requests, ratio(s.CacheHits, requests))
}

// memoryUse is the process's. Storage keeps its cache and memtables off Go's heap only in a build with cgo.
func memoryUse(store engine.Statistics) (heap, heapReserved, offHeap int64) {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"}) {
		offHeap = store.CacheBytes + store.MemtableBytes
	}
	return int64(stats.HeapAlloc), int64(stats.HeapSys), offHeap
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.2f", float64(bytes)/(1<<20)) }
