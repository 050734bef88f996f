package trace

import (
	"net/netip"
	"strings"
	"testing"
)

func TestTheOldestTracesMakeRoom(t *testing.T) {
	var store Store
	var traces []*Trace
	for range 2 * storeBytes / maxTextBytes {
		trace := Begin("query", "", netip.Addr{}, netip.Addr{})
		trace.Set("query", strings.Repeat("x", 2*maxTextBytes))
		store.Finish(trace, "done")
		traces = append(traces, trace)
	}
	if kept := len(store.All()); kept > storeBytes/maxTextBytes || kept < storeBytes/maxTextBytes/2 {
		t.Errorf("kept %d traces", kept)
	}
	if store.Get(traces[0].ID) != nil || store.Get(traces[len(traces)-1].ID) == nil {
		t.Error("the wrong traces were kept")
	}
}

func TestALongTraceKeepsItsEnd(t *testing.T) {
	trace := Begin("query", "", netip.Addr{}, netip.Addr{})
	for i := range maxSteps + 7 {
		trace.Stepf("step %d", i)
	}
	new(Store).Finish(trace, "done")
	last := trace.Steps[maxSteps:]
	if len(last) != 2 || last[0].Activity != "Left out 7 further steps" || last[1].Activity != "done" {
		t.Errorf("the trace ends in %v", last)
	}
}
