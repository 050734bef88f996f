package operations

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/ring/hints"
	"github.com/cassd/cassd/ring/membership"
)

// maxSkippedDatacenters bounds a list whose names, as in Cassandra, need not be those of any node.
const maxSkippedDatacenters = 256

func (r *run) setHandoff(isOn bool) error {
	r.Ring.EditHintPolicy(func(p *hints.Policy) { p.Disabled = !isOn })
	r.noteSetting("hinted_handoff_enabled", strconv.FormatBool(isOn))
	return nil
}

func (r *run) setDelivery(isOn bool) error {
	r.Ring.EditHintPolicy(func(p *hints.Policy) { p.IsPaused = !isOn })
	return nil
}

func (r *run) setHintsForDatacenter(isOn bool) error {
	if len(r.Args) == 0 {
		return nodetool.Usagef("%s requires exactly one data center", r.Command())
	}
	if !isOn && len(r.Ring.HintPolicy().SkippedDatacenters) >= maxSkippedDatacenters {
		return nodetool.Usagef("Hints can be disabled for at most %d datacenters", maxSkippedDatacenters)
	}
	r.Ring.EditHintPolicy(func(p *hints.Policy) {
		p.SkippedDatacenters = slices.DeleteFunc(slices.Clone(p.SkippedDatacenters), func(name string) bool { return name == r.Args[0] })
		if !isOn {
			p.SkippedDatacenters = append(p.SkippedDatacenters, r.Args[0])
		}
	})
	return nil
}

func (r *run) statusHandoff() error {
	policy := r.Ring.HintPolicy()
	r.printf("Hinted handoff is ")
	r.printRunning(!policy.Disabled)
	for _, name := range policy.SkippedDatacenters {
		r.printf("Data center %s is disabled\n", name)
	}
	return nil
}

// getHintWindow shows a node that has no window as having the longest that Cassandra takes.
func (r *run) getHintWindow() error {
	r.printf("Current max hint window: %d ms\n", cmp.Or(r.Ring.HintPolicy().Window, math.MaxInt32*time.Millisecond).Milliseconds())
	return nil
}

func (r *run) setHintWindow() error {
	millis, err := r.integer("max_hint_window", 0)
	if err != nil {
		return err
	}
	window := max(time.Duration(millis)*time.Millisecond, time.Nanosecond) // zero would mean that there is none
	r.Ring.EditHintPolicy(func(p *hints.Policy) { p.Window = window })
	r.noteSetting("max_hint_window", strconv.FormatInt(millis, 10)+"ms")
	return nil
}

func (r *run) truncateHints() (err error) {
	members := r.members
	if len(r.Args) > 0 {
		members, err = r.membersAt(r.Args[0])
		if err != nil || len(members) == 0 {
			return nodetool.Usagef("Can't delete hints for unknown address /%s", r.Args[0])
		}
	}
	for _, m := range members {
		if err := r.Ring.TruncateHints(r.ctx, m.ID); err != nil {
			return err
		}
	}
	return nil
}

// listPendingHints has no files to count, and hints do not say when they were made.
func (r *run) listPendingHints() error {
	owed := slices.DeleteFunc(slices.Clone(r.members), func(m membership.Member) bool { return m.HintBytes == 0 })
	if len(owed) == 0 {
		r.printf("This node does not have any pending hints\n")
		return nil
	}
	rows := [][]string{{"Host ID", "Address", "Rack", "DC", "Status", "Total files", "Newest", "Oldest"}}
	for _, m := range owed {
		status := "DOWN"
		if m.IsUp {
			status = "UP"
		}
		rows = append(rows, []string{m.ID.String(), r.nameOf(m), m.Rack, m.Datacenter, status, unknown, unknown, unknown})
	}
	r.printTable(rows)
	return nil
}

func (r *run) replayBatchLog() error { return r.Ring.AwaitBatches(r.ctx) }
