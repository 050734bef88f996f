package operations

import (
	"math"
	"runtime"
	"time"
)

// collections is how far Go's collector had come when gcstats was last run.
type collections struct {
	at                     time.Time
	count                  uint32
	pauseNanos, freedBytes uint64
}

// gcStats reports the collector's pauses. The longest and the deviation are those of the last 256.
func (r *run) gcStats() error {
	r.memory.mutex.Lock()
	defer r.memory.mutex.Unlock()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	last, now := r.memory.collections, collections{time.Now(), stats.NumGC, stats.PauseTotalNs, stats.TotalAlloc - stats.HeapAlloc}
	r.memory.collections = now
	if last.at.IsZero() {
		last.at = r.Started
	}
	kept := uint32(len(stats.PauseNs))
	known := min(now.count-last.count, kept)
	var longest, sum, squares float64
	for i := range known {
		millis := float64(stats.PauseNs[(now.count-1-i)%kept]) / nanosPerMilli
		longest, sum, squares = max(longest, millis), sum+millis, squares+millis*millis
	}
	mean := sum / float64(known)
	deviation := math.Sqrt(max(squares/float64(known)-mean*mean, 0))
	r.printf("%20s%20s%20s%20s%20s%20s%25s\n", "Interval (ms)", "Max GC Elapsed (ms)", "Total GC Elapsed (ms)",
		"Stdev GC Elapsed (ms)", "GC Reclaimed (MB)", "Collections", "Direct Memory Bytes")
	r.printf("%20d%20.0f%20.0f%20.0f%20d%20d%25d\n", now.at.Sub(last.at).Milliseconds(), longest,
		float64(now.pauseNanos-last.pauseNanos)/nanosPerMilli, deviation, (now.freedBytes-last.freedBytes)/mebibyte,
		now.count-last.count, 0)
	return nil
}
