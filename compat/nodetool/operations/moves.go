package operations

import (
	"errors"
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
	if r.Ring.Cluster().Status().IsFeigningDeath { // the others would wait for it for ever
		return nodetool.Usagef("Unsupported operation: gossip is disabled; run enablegossip first")
	}
	err := r.Ring.Cluster().Decommission(r.ctx, r.Has(nodetool.ForceOption))
	if err != nil && failure.From(err).Kind == failure.Invalid {
		return nodetool.Usagef("Unsupported operation: %v", err)
	}
	return err
}

func (r *run) removeNode() error {
	if err := r.require("remove_operation"); err != nil {
		return err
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

// assassinate does more than Cassandra's, which leaves the node's ranges short of a replica. Like it, it takes an unknown
// address for a node that has gone already.
func (r *run) assassinate() error {
	if err := r.require("ip address"); err != nil {
		return err
	}
	found, err := r.membersAt(r.Args[0])
	switch {
	case err != nil || len(found) == 0:
		return err
	case len(found) > 1:
		return nodetool.Usagef("%d nodes have the address %s: use removenode, with a host ID", len(found), r.Args[0])
	}
	return r.Ring.Cluster().Remove(r.ctx, found[0].ID)
}

func (r *run) join() error { return nodetool.Usagef("This node has already joined the ring.") }

func (r *run) resumeBootstrap() error {
	switch {
	case !slices.Equal(r.Args, []string{"resume"}):
		return nodetool.Usagef("the only command of bootstrap is resume")
	case !r.Has(nodetool.InsistOption):
		return errors.New("'nodetool bootstrap resume' is disabled.")
	}
	r.printf("Node is already bootstrapped.\n")
	return nil
}

func (r *run) repairAdmin() error {
	if len(r.Args) > 0 && r.Args[0] != "list" {
		return nodetool.Usagef("'repair_admin %s' is not supported by cassd, which has no incremental repair", r.Args[0])
	}
	r.printf("no sessions\n")
	return nil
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
	// Every read repair blocks its read. Nothing counts the calls between nodes.
	r.printf("Read Repair Statistics:\nAttempted: %d\nMismatch (Blocking): %[1]d\nMismatch (Background): 0\n", r.Ring.ReadRepairs())
	const line = "%-25s%10s%10s%15s%10s\n"
	r.printf(line, "Pool Name", "Active", "Pending", "Completed", "Dropped")
	count := unknown
	if r.state.IsAlone() {
		count = "0"
	}
	for _, pool := range []string{"Large messages", "Small messages", "Gossip messages"} {
		r.printf(line, pool, "n/a", count, count, count)
	}
	return nil
}
