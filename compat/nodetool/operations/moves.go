package operations

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
)

func (r *run) decommission() error {
	if r.HasLeft() {
		r.printf("Node was already decommissioned.\n")
		return nil
	}
	err := r.Ring.Cluster().Decommission(r.ctx, r.Has(nodetool.ForceOption))
	if err != nil && failure.From(err).Kind == failure.Invalid {
		return nodetool.Usagef("Unsupported operation: %v", err)
	}
	return err
}

func (r *run) removeNode() error {
	if len(r.Args) == 0 {
		return nodetool.Usagef("Required parameters are missing: remove_operation")
	}
	switch r.Args[0] {
	case "status":
		r.printf("RemovalStatus: %s\n", r.removalStatus())
		return nil
	case "force":
		return nodetool.Usagef(
			"'removenode force' is not supported by cassd: start the nodes that the removal waits for, or remove them too")
	}
	id, err := uuid.Parse(r.Args[0])
	if err != nil {
		return nodetool.Usagef("Invalid UUID string: %s", r.Args[0])
	}
	return r.Ring.Cluster().Remove(r.ctx, id)
}

func (r *run) removalStatus() string {
	i := slices.IndexFunc(r.members, func(m membership.Member) bool { return m.IsDead })
	if i < 0 {
		return "No token removals in process."
	}
	return fmt.Sprintf("Removing token (%d). Waiting for replication confirmation from [%s].",
		r.members[i].Tokens[0], strings.Join(r.awaited(), ","))
}

// awaited names the members that have yet to do their part of the move's step.
func (r *run) awaited() (names []string) {
	for _, m := range r.members {
		switch {
		case r.state.Move == nil || m.IsDead || m.Status.Settled == r.state.TopologyEpoch:
		case m.IsUp:
			names = append(names, r.nameOf(m))
		default:
			names = append(names, r.nameOf(m)+" (down)")
		}
	}
	return names
}

// describeMove returns a line for each of its cause, its step and the nodes that it waits for, or none at rest.
func (r *run) describeMove() []string {
	move := r.state.Move
	if move == nil {
		return nil
	}
	var causes []string
	for _, m := range r.members {
		switch {
		case m.IsDead:
			causes = append(causes, "removing "+r.nameOf(m))
		case m.Role != placement.Normal:
			causes = append(causes, r.nameOf(m)+" is "+string(m.Role))
		}
	}
	for _, keyspace := range slices.Sorted(maps.Keys(move.Before)) {
		causes = append(causes, "changing the replication of "+keyspace)
	}
	lines := []string{"Move: " + strings.Join(causes, ", "), "Step 1 of 2: the new replicas copy from the old"}
	if move.IsFilled {
		lines[1] = "Step 2 of 2: reads turn to the new replicas"
	} else if move.IsPaused {
		lines[1] = "Step 1 of 2: paused until every node answers, while the old replicas take all requests"
	}
	if awaited := r.awaited(); len(awaited) > 0 {
		lines = append(lines, "Waiting for: "+strings.Join(awaited, ", "))
	}
	return lines
}

// progress describes the move, and then has a line for each member that is copying or cleaning up.
func (r *run) progress() []string {
	lines := r.describeMove()
	for _, m := range r.members {
		if m.IsUp && m.Status.Progress.Activity != "" {
			lines = append(lines, fmt.Sprintf("%s is %s", r.nameOf(m), m.Status.Progress))
		}
	}
	return lines
}

func (r *run) netStats() error {
	r.printf("Mode: %s\n", r.mode())
	lines := r.progress()
	if len(lines) == 0 {
		lines = []string{"Not sending any streams."} // scripts wait for this phrase
	}
	for _, m := range r.members {
		if size := fmt.Sprintf("%d bytes", m.HintBytes); m.HintBytes > 0 {
			if r.Has(nodetool.HumanOption) {
				size = spacedSize(m.HintBytes)
			}
			lines = append(lines, fmt.Sprintf("Hints pending for %s: %s", r.nameOf(m), size))
		}
		unasked, skipped := r.Ring.Arrears(m.ID)
		if unasked > 0 {
			lines = append(lines, fmt.Sprintf("Tables that %s will repair by itself: %d", r.nameOf(m), unasked))
		}
		if skipped > 0 {
			lines = append(lines, fmt.Sprintf("Tables that need nodetool repair on %s, since hints were skipped: %d", r.nameOf(m), skipped))
		}
	}
	r.printf("%s\n", strings.Join(lines, "\n"))
	return nil
}
