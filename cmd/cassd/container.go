package main

import (
	"errors"
	"math"
	"os"
	"runtime/debug"

	"github.com/dustin/go-humanize"

	"github.com/cassd/cassd/server/node"
)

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
