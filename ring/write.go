package ring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/hints"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/paxos"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

// The write types of the native protocol, on which drivers' retry policies act.
const (
	writeSimple        = "SIMPLE"
	writeBatch         = "BATCH"
	writeUnloggedBatch = "UNLOGGED_BATCH"
	writeBatchLog      = "BATCH_LOG"
	writeCounter       = "COUNTER"
	writeCAS           = "CAS"
)

// write is some coalesced updates on their way to their replicas. They hold no counter deltas, so they may arrive twice.
type write struct {
	terms
	updates   []mutation.Update
	writeType string
	// ballot, if set, makes the one update a Paxos commit.
	ballot paxos.Ballot
	// isLocalCommit says that it was chosen by the replicas of the coordinator's datacenter alone.
	isLocalCommit bool
	// isStored says that this node has them already.
	isStored bool
	// isReplay says that they come from a hint or a logged batch.
	isReplay bool
}

// writeReplicated is Write for a ring that is not alone.
func (r *Ring) writeReplicated(ctx context.Context, topo *membership.Topology, w write, now clock.Seconds, isLogged bool) error {
	for i := range w.updates {
		if err := r.assureWrite(ctx, topo, w.updates[i].Table, w.updates[i].Key.Token, w.level); err != nil {
			return err
		}
	}
	first := &w.updates[0]
	isBatch := slices.ContainsFunc(w.updates[1:], func(u mutation.Update) bool {
		return u.Table.Keyspace != first.Table.Keyspace || u.Key.Compare(first.Key) != 0
	})
	switch {
	case first.Table.HasCounters():
		return r.writeCounters(ctx, w, now)
	case isBatch && isLogged:
		return r.writeLogged(ctx, topo, w)
	case isBatch:
		w.writeType = writeUnloggedBatch
	}
	return r.replicate(ctx, w)
}

// replicate sends a write to every replica that is up, leaves a hint for each that does not take it, and returns when its
// level is met. At ANY that is when each replica has it or is hinted.
func (r *Ring) replicate(ctx context.Context, w write) error {
	for {
		p, isHinted := r.disperse(r.cluster.Topology(), &w)
		for p.isOpen() || w.level == protocol.Any && p.pending != 0 {
			p.count(ctx)
		}
		isLost := w.level == protocol.Any && cap(p.replies) > 0 && p.agreed == 0 && !isHinted.Load()
		if p.isMet() && !isLost {
			return nil
		}
		for p.pending != 0 && p.outdated == 0 { // the error's counts should not depend on who answered first
			p.count(ctx)
		}
		mayRetry := r.shouldRetry(ctx, &p) || r.makeWayFor(ctx, &w, &p)
		if !mayRetry {
			return p.shortfall(w.level, w.writeType)
		}
	}
}

// replay is the hints.Replay.
func (r *Ring) replay(ctx context.Context, updates []mutation.Update) error {
	t := termsOf(r.cluster.Topology(), protocol.Any)
	return r.replicate(ctx, write{terms: t, updates: updates, writeType: writeSimple, isReplay: true})
}

// consignment is the part of a write that is for some nodes.
type consignment struct {
	to      placement.Set
	updates []mutation.Update
}

// consign divides a write among the nodes, so that each gets one message. Tables that have gone since it began are left out.
func consign(topo *membership.Topology, w *write) (parts []consignment, demands placement.Demands, all placement.Set) {
	var buffer [1]placement.Set
	holders, isUniform := buffer[:0], true
	for i := range w.updates {
		var to placement.Set
		if keyspace := topo.KeyspaceOf(w.updates[i].Table); keyspace != nil {
			span := topo.SpanOf(keyspace, w.updates[i].Key.Token)
			to, demands = topo.Holders(span), withoutRepeats(appendWriteDemands(topo, demands, keyspace, span, w.terms), len(demands))
		}
		holders, all = append(holders, to), all|to
		isUniform = isUniform && to == holders[0]
	}
	if isUniform {
		return []consignment{{all, w.updates}}, demands, all
	}
	for place := range all.Places() {
		part := consignment{to: placement.Only(place)}
		for i := range w.updates {
			if holders[i].Has(place) {
				part.updates = append(part.updates, w.updates[i])
			}
		}
		parts = append(parts, part)
	}
	return parts, demands, all
}

// withoutRepeats drops the demands after the first so many that are among those already.
func withoutRepeats(demands placement.Demands, earlier int) placement.Demands {
	added := slices.DeleteFunc(demands[earlier:], func(d placement.Demand) bool { return slices.Contains(demands[:earlier], d) })
	return demands[:earlier+len(added)]
}

// disperse makes the calls of a write. This node's own comes last, so that the others work meanwhile.
func (r *Ring) disperse(topo *membership.Topology, w *write) (poll, *atomic.Bool) {
	parts, demands, all := consign(topo, w)
	p, live, isHinted := newPoll(topo, demands, all), topo.Live(), new(atomic.Bool)
	var own []mutation.Update
	var ownMissed *hints.Write
	for _, part := range parts {
		c := w.callFor(part.updates)
		missed := &hints.Write{Encoded: c.Body, Tables: tablesOf(part.updates), Topology: topo.TopologyEpoch, IsReplay: w.isReplay}
		if w.ballot != 0 {
			missed.Encoded = c.Body[8:]
		}
		if part.to&topo.Self != 0 {
			own, ownMissed = part.updates, missed
		}
		for place := range (part.to &^ topo.Self).Places() {
			number, done := placement.Number(topo.Nodes[place].ID), p.expect(place)
			hintOnError := func(reply []byte, err error) {
				if err != nil {
					isStored := r.handoff.Hint(number, missed)
					isHinted.CompareAndSwap(false, isStored)
				}
				done(reply, err)
			}
			if live.Has(place) {
				r.cluster.Send(topo, place, w.addressed(c, topo.Nodes[place]), hintOnError)
			} else {
				hintOnError(nil, errDown)
			}
		}
	}
	if own != nil {
		if err := r.storeOwn(topo, w, own, ownMissed.Encoded); err == nil {
			p.agreed |= topo.Self
		} else {
			p.noteError(reply{place: topo.Nearest[0], err: err})
			r.handoff.Hint(r.cluster.Number(), ownMissed)
		}
	}
	return p, isHinted
}

func (w *write) callFor(updates []mutation.Update) rpc.Call {
	size := 8
	for i := range updates {
		size += updates[i].Size() + 96
	}
	c := rpc.Call{Verb: rpc.VerbWrite, Body: make([]byte, 0, size), Timeout: rpc.WriteTimeout}
	if w.ballot != 0 {
		c.Verb, c.Body = rpc.VerbCommit, packed.AppendFixed(c.Body, w.ballot)
	}
	c.Body = codec.AppendUpdates(c.Body, updates)
	return c
}

// addressed returns the form of a write's call that is for that node.
func (w *write) addressed(c rpc.Call, to *placement.Node) rpc.Call {
	if w.isLocalCommit && to.Datacenter != w.datacenter {
		c.Verb = rpc.VerbForeignCommit
	}
	return c
}

func (r *Ring) storeOwn(topo *membership.Topology, w *write, updates []mutation.Update, encoded []byte) (err error) {
	switch {
	case w.isStored:
	case w.ballot != 0:
		err = r.commit(&paxos.State{Committed: w.ballot}, encoded, topo.TopologyEpoch)
	default:
		err = r.replica.Write(updates, 0, topo.TopologyEpoch)
		if errors.Is(err, ErrStaleSchema) {
			err = r.replica.WriteEncoded(encoded, topo.TopologyEpoch)
		}
	}
	return r.cluster.AsReply(err)
}

var errDown = fmt.Errorf("%w: it is down", rpc.ErrNotSent)

func tablesOf(updates []mutation.Update) (tables []schema.StorageID) {
	for i := range updates {
		if !slices.Contains(tables, updates[i].Table.Storage) {
			tables = append(tables, updates[i].Table.Storage)
		}
	}
	return tables
}
