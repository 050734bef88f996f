package ring

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/paxos"
	"github.com/cassd/cassd/ring/placement"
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
func (r *Ring) writeReplicated(ctx context.Context, v *view, w write, now clock.Seconds, isLogged bool) error {
	for i := range w.updates {
		if err := r.assureWrite(ctx, v, w.updates[i].Table, w.updates[i].Key.Token, w.level); err != nil {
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
		return r.writeLogged(ctx, v, w)
	case isBatch:
		w.writeType = writeUnloggedBatch
	}
	return r.replicate(ctx, w)
}

// replicate sends a write to every replica that is up, leaves a hint for each that does not take it, and returns when its
// level is met. At ANY that is when each replica has it or is hinted.
func (r *Ring) replicate(ctx context.Context, w write) error {
	for {
		p, isHinted := r.disperse(r.view(), &w)
		for p.isOpen() || w.level == placement.Any && p.pending != 0 {
			p.count(ctx)
		}
		isLost := w.level == placement.Any && cap(p.replies) > 0 && p.agreed == 0 && !isHinted.Load()
		if p.isMet() && !isLost {
			return nil
		}
		for p.pending != 0 && p.outdated == 0 { // the error's counts should not depend on who answered first
			p.count(ctx)
		}
		if !r.shouldRetry(ctx, &p) && !r.makeWayFor(ctx, &w, &p) {
			return p.shortfall(w.level, w.writeType)
		}
	}
}

// consignment is the part of a write that is for some nodes.
type consignment struct {
	to      placement.Set
	updates []mutation.Update
}

// consign divides a write among the nodes, so that each gets one message. Tables that have gone since it began are left out.
func consign(v *view, w *write) (parts []consignment, demands placement.Demands, all placement.Set) {
	var buffer [1]placement.Set
	holders, isUniform := buffer[:0], true
	for i := range w.updates {
		var to placement.Set
		if keyspace := v.keyspaceOf(w.updates[i].Table); keyspace != nil {
			span := v.spanOf(keyspace, w.updates[i].Key.Token)
			to, demands = v.holders(span), withoutRepeats(v.appendWriteDemands(demands, keyspace, span, w.terms), len(demands))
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
func (r *Ring) disperse(v *view, w *write) (poll, *atomic.Bool) {
	parts, demands, all := consign(v, w)
	p, live, isHinted := newPoll(v, demands, all), v.live(), new(atomic.Bool)
	var own []mutation.Update
	var ownMissed *missable
	for _, part := range parts {
		c := w.callFor(part.updates)
		missed := &missable{encoded: c.body, tables: tablesOf(part.updates), topology: v.TopologyEpoch, isReplay: w.isReplay}
		if w.ballot != 0 {
			missed.encoded = c.body[8:]
		}
		if part.to&v.self != 0 {
			own, ownMissed = part.updates, missed
		}
		for place := range (part.to &^ v.self).Places() {
			number, done := placement.Number(v.Nodes[place].ID), p.expect(place)
			hintOnError := func(reply []byte, err error) {
				if err != nil && r.hint(number, missed) {
					isHinted.Store(true)
				}
				done(reply, err)
			}
			if live.Has(place) {
				r.send(v, v.peers[place], w.addressed(c, v.Nodes[place]), hintOnError)
			} else {
				hintOnError(nil, errDown)
			}
		}
	}
	if own != nil {
		if err := r.storeOwn(v, w, own, ownMissed.encoded); err == nil {
			p.agreed |= v.self
		} else {
			p.noteError(reply{place: v.nearest[0], err: err})
			r.hint(placement.Number(r.id), ownMissed)
		}
	}
	return p, isHinted
}

func (w *write) callFor(updates []mutation.Update) call {
	size := 8
	for i := range updates {
		size += updates[i].Size() + 96
	}
	c := call{kind: kindWrite, body: make([]byte, 0, size), timeout: writeTimeout}
	if w.ballot != 0 {
		c.kind, c.body = kindCommit, packed.AppendFixed(c.body, w.ballot)
	}
	c.body = codec.AppendUpdates(c.body, updates)
	return c
}

func (r *Ring) storeOwn(v *view, w *write, updates []mutation.Update, encoded []byte) (err error) {
	switch {
	case w.isStored:
	case w.ballot != 0:
		err = r.commit(&paxos.State{Committed: w.ballot}, encoded, v.TopologyEpoch)
	default:
		if err = r.replica.Write(updates, v.TopologyEpoch); errors.Is(err, ErrStaleSchema) {
			err = r.storeEncoded(encoded, v.TopologyEpoch)
		}
	}
	return r.asReply(err)
}

// parseSound returns updates that may be stored, at least one.
func (r *Ring) parseSound(encoded []byte, mayLead bool) ([]mutation.Update, error) {
	updates, err := codec.ParseUpdates(encoded, r.Store().Table)
	if err != nil {
		return nil, err
	} else if len(updates) == 0 {
		return nil, packed.ErrMalformed
	}
	return updates, codec.Check(updates, mayLead)
}

// storeEncoded stores updates under whatever definitions their tables have now. Cells name their columns by ID, so
// that is sound.
func (r *Ring) storeEncoded(encoded []byte, topology uint64) error {
	return untilCurrent(func() error {
		updates, err := r.parseSound(encoded, false)
		if err != nil {
			return err
		}
		return r.replica.Write(updates, topology)
	})
}

// untilCurrent repeats work, which must look its tables up afresh, for as long as they are altered under it.
func untilCurrent(work func() error) error {
	for {
		if err := work(); !errors.Is(err, ErrStaleSchema) {
			return err
		}
	}
}

func (r *Ring) serveWrite(_ context.Context, in *incoming) error {
	return r.storeEncoded(in.Rest, in.topology)
}
