package main

import (
	"errors"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/dustin/go-humanize"

	"github.com/cassd/cassd/server/node"
)

// neighbourCacheBytes is the default cache of a node that shares its machine with the rest of its ring.
const neighbourCacheBytes = 24 << 20

// fitMemoryLimit keeps the process under its limit, such as its container's, if it has one.
func (o *serverOptions) fitMemoryLimit(cacheGiven, inMemory bool) error {
	if o.MemoryBytes != 0 && !inMemory {
		return errors.New("--memory-limit bounds the data of --memory, and this store is on disk: --cache sets its memory")
	}
	limit := node.MemoryLimit()
	if limit == math.MaxInt64 {
		return nil
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(node.HeapShare(limit))
	}
	if cache := cacheShare(limit, inMemory); !cacheGiven && cache < o.CacheBytes {
		o.CacheBytes = cache
		o.Logger.Info("Fitting the cache to the memory limit",
			"limit", humanize.IBytes(uint64(limit)), "cache", humanize.IBytes(uint64(cache)))
	}
	return nil
}

// cacheShare leaves room in the heap for requests, compactions and garbage, and for the data if that is in memory.
func cacheShare(limit int64, inMemory bool) int64 {
	if inMemory {
		return max(limit/8, minCacheBytes)
	}
	return max(limit/3, minCacheBytes)
}

// Without cgo, storage's cache is on Go's heap, and by default the collector lets a heap double. The cache holds few
// pointers, so a collection costs little however large it is: a fixed allowance for garbage suits it better.
const (
	garbageBytes = 48 << 20
	// A heap that is large for other reasons still gets room in proportion, and a small one stays small.
	minGarbagePercent = 12
	maxGarbagePercent = 300
)

// paceCollector adjusts the collector's target after each collection, unless the user has set one.
func paceCollector(allowance uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(garbagePercent(allowance, live[0].Value.Uint64()))
	// An object with a pointer is never batched with others, so the next collection frees it.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector(allowance) }, struct{}{})
}

func garbagePercent(allowance, liveBytes uint64) int {
	return int(min(max(100*allowance/max(liveBytes, 1), minGarbagePercent), maxGarbagePercent))
}
