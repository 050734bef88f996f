package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
)

func TestGarbageAllowanceIsFixedBetweenItsLimits(t *testing.T) {
	for liveBytes, want := range map[uint64]int{
		0:                maxGarbagePercent,
		1 << 20:          maxGarbagePercent,
		garbageBytes / 2: 200,
		garbageBytes:     100,
		4 * garbageBytes: 25,
		1 << 40:          minGarbagePercent,
	} {
		if got := garbagePercent(garbageBytes, liveBytes); got != want {
			t.Errorf("%d live bytes get %d%%, want %d%%", liveBytes, got, want)
		}
	}
}

func collectorTarget() uint64 {
	target := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(target)
	return target[0].Value.Uint64()
}

// collectUntil runs collections until the target is as wanted. The pacer runs some time after each one.
func collectUntil(t *testing.T, isWanted func(percent uint64) bool) {
	t.Helper()
	for range 1000 {
		runtime.GC()
		if isWanted(collectorTarget()) {
			return
		}
	}
	t.Fatalf("the target stays at %d%%", collectorTarget())
}

func TestTheCollectorFollowsTheHeapUnlessGOGCIsSet(t *testing.T) {
	const chosen = 77
	defer debug.SetGCPercent(debug.SetGCPercent(chosen))
	t.Setenv("GOGC", "77")
	paceCollector(garbageBytes)
	if got := collectorTarget(); got != chosen {
		t.Fatalf("GOGC's target became %d%%", got)
	}

	t.Setenv("GOGC", "")
	paceCollector(garbageBytes)
	cache := make([]byte, 4*garbageBytes)
	collectUntil(t, func(percent uint64) bool { return percent <= 25 })
	runtime.KeepAlive(cache)
	collectUntil(t, func(percent uint64) bool { return percent == maxGarbagePercent })
}
