package hints

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/rpc"
)

// Hints are sent, and then forgotten, in rounds. A round is sized to take about a second on its network, so that a broken
// connection wastes little, and pings still get through.
const (
	roundEntries                = 512
	firstRoundBytes, roundBytes = 32 << 10, 4 << 20
	roundTime                   = time.Second
	// slowestRate, in bytes a second, gives a round its timeout. That doubles each time that nothing arrives, this often.
	slowestRate  = 32 << 10
	maxDoublings = 10
	// refusalRest is how many times as long as a pass took a courier rests if it was refused, as by a store that is full.
	refusalRest = 4
	longestRest = 30 * time.Second
)

// courier delivers one node's hints.
type courier struct {
	*Handoff
	number uint64
	// budget is the size of the next round, and timeouts how many in a row have brought no answer.
	budget, timeouts int
}

func (c *courier) hasWork() bool {
	return c.duties.Context().Err() == nil && c.hints.BytesFor(c.number) > 0 && c.mayDeliver(c.number)
}

func (c *courier) run() {
	defer c.couriers.Delete(c.number)
	for c.hasWork() {
		began, rest := time.Now(), duty.Period/4
		if err := c.duties.Contained(c.pass); err != nil && c.duties.Context().Err() == nil {
			rest = min(max(duty.Period, refusalRest*time.Since(began)), longestRest)
			c.warnings.Do(func() { c.duties.Logger.Warn("Delivering hints is held up, and will be tried again", "cause", err) })
		}
		c.duties.AwaitFor(c.duties.Context(), rest, func() bool { return !c.hasWork() })
	}
}

// pass tries each hint once. Those that fail stay for the next.
func (c *courier) pass() (refusal error) {
	prefix := binary.BigEndian.AppendUint64(nil, c.number)
	for from := prefix; c.hasWork(); {
		round, err := c.takeRound(localtable.Hints, prefix, from, c.budget)
		if err != nil || len(round) == 0 {
			return errors.Join(err, refusal)
		}
		outcomes := c.sendRound(round)
		if err := c.forget(round, outcomes); err != nil {
			return err
		}
		for _, err := range outcomes {
			if rpc.DidNothing(err) || errors.Is(err, rpc.ErrNoReply) { // those are the usual reasons for a hint
				return refusal
			} else if err != nil {
				refusal = err
			}
		}
		from = keyAfter(round)
	}
	return refusal
}

type outcome struct {
	hint int // its index in the round
	err  error
}

// sendRound returns the outcome of each hint.
func (c *courier) sendRound(round []engine.Entry) []error {
	size := 0
	for _, hint := range round {
		size += len(hint.Value)
	}
	timeout := (rpc.RangeTimeout + time.Duration(size/slowestRate)*time.Second) << min(c.timeouts, maxDoublings)
	began, replies := time.Now(), make(chan outcome, len(round))
	for i, hint := range round {
		c.deliver(hint, timeout, func(_ []byte, err error) { replies <- outcome{i, err} })
	}
	outcomes := slices.Repeat([]error{rpc.ErrNoReply}, len(round))
	for range round {
		select {
		case answer := <-replies:
			outcomes[answer.hint] = answer.err
		case <-c.duties.Context().Done():
			return outcomes
		}
	}
	took := time.Since(began)
	if took > roundTime {
		c.budget = max(min(c.budget, size)/2, 1)
	} else if took < roundTime/2 && size >= c.budget {
		c.budget = min(size*2, roundBytes)
	}
	if slices.Contains(outcomes, nil) {
		c.timeouts = 0
	} else if took >= timeout {
		c.timeouts++
	}
	return outcomes
}

// deliver sends a hint to its node. One that was made for another topology goes to all who now hold its partitions,
// since a new replica may have copied them from nodes that had all missed it.
func (c *courier) deliver(hint engine.Entry, timeout time.Duration, done rpc.Done) {
	topo := c.cluster.Topology()
	updates, err := c.revive(hint.Value)
	switch to := topo.PlaceOfPeer(c.number); {
	case err != nil || len(updates) == 0:
		done(nil, err)
	case c.number == c.cluster.Number() && hintTopology(hint.Key) == topo.TopologyEpoch:
		done(nil, c.replica.WriteEncoded(codec.AppendUpdates(nil, updates), topo.TopologyEpoch))
	case to < 0 || hintTopology(hint.Key) != topo.TopologyEpoch:
		c.duties.Go(func() { done(nil, c.duties.Contained(func() error { return c.replay(c.duties.Context(), updates) })) })
	default:
		request := rpc.Call{Verb: rpc.VerbWrite, Body: codec.AppendUpdates(nil, updates), Timeout: timeout, IsBulk: true}
		c.cluster.Send(topo, to, request, done)
	}
}

// forget removes the hints that were delivered.
func (c *courier) forget(round []engine.Entry, outcomes []error) error {
	var delivered []engine.Entry
	for i, hint := range round {
		if outcomes[i] == nil {
			delivered = append(delivered, hint)
		}
	}
	if len(delivered) == 0 {
		return nil
	}
	defer c.duties.Notify()
	return c.hints.Forget(delivered)
}

// takeRound returns the next entries of a local table that start with prefix, from a key on, until they reach a size.
func (h *Handoff) takeRound(table engine.LocalTable, prefix, from []byte, budget int) (round []engine.Entry, err error) {
	size := 0
	err = h.replica.Store.ScanLocal(table, from, func(key, value []byte) bool {
		if !slices.Equal(key[:len(prefix)], prefix) {
			return false
		}
		round, size = append(round, engine.Entry{Key: slices.Clone(key), Value: slices.Clone(value)}), size+len(value)
		return len(round) < roundEntries && size < budget
	})
	return round, err
}

func keyAfter(round []engine.Entry) []byte { return append(slices.Clone(round[len(round)-1].Key), 0) }
