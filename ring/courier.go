package ring

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/placement"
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

// deliverHints starts a courier for each node that can take its hints, so that a slow one holds up no other.
func (r *Ring) deliverHints() error {
	numbers, needsSync := r.hints.review(r.view())
	for _, number := range numbers {
		if !r.view().takesHints(number) {
			continue
		}
		if _, isRunning := r.hints.couriers.LoadOrStore(number, true); !isRunning {
			r.duties.Go((&courier{Ring: r, number: number, budget: firstRoundBytes}).run)
		}
	}
	if needsSync {
		return r.Sync()
	}
	return nil
}

// takesHints reports whether a node's hints can be delivered. Those for a dead one wait until its heirs take writes.
func (v *view) takesHints(number uint64) bool {
	if p := v.peerOf(number); p != nil {
		return p.isUp.Load()
	}
	place := v.placeOf(number)
	return place < 0 || !v.dead.Has(place) || v.WritesToBoth()
}

// courier delivers one node's hints.
type courier struct {
	*Ring
	number uint64
	// budget is the size of the next round, and timeouts how many in a row have brought no answer.
	budget, timeouts int
}

func (c *courier) hasWork() bool {
	return c.ctx.Err() == nil && c.hints.bytesFor(c.number) > 0 && c.view().takesHints(c.number)
}

func (c *courier) run() {
	defer c.hints.couriers.Delete(c.number)
	for c.hasWork() {
		began, rest := time.Now(), dutyPeriod/4
		if err := c.contained(c.pass); err != nil && c.ctx.Err() == nil {
			rest = min(max(dutyPeriod, refusalRest*time.Since(began)), longestRest)
			c.own.failures.Do(func() { c.logger.Warn("Delivering hints is held up, and will be tried again", "cause", err) })
		}
		c.awaitFor(c.ctx, rest, func() bool { return !c.hasWork() })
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
			if didNothing(err) || errors.Is(err, rpc.ErrNoReply) { // those are the usual reasons for a hint
				return refusal
			} else if err != nil {
				refusal = err
			}
		}
		from = keyAfter(round)
	}
	return refusal
}

// sendRound returns the outcome of each hint.
func (c *courier) sendRound(round []engine.Entry) []error {
	size := 0
	for _, hint := range round {
		size += len(hint.Value)
	}
	timeout := (rangeTimeout + time.Duration(size/slowestRate)*time.Second) << min(c.timeouts, maxDoublings)
	began, replies := time.Now(), make(chan reply, len(round))
	for i, hint := range round {
		c.deliver(hint, timeout, func(_ []byte, err error) { replies <- reply{place: i, err: err} })
	}
	outcomes := slices.Repeat([]error{rpc.ErrNoReply}, len(round))
	for range round {
		select {
		case answer := <-replies:
			outcomes[answer.place] = answer.err
		case <-c.ctx.Done():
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
	v := c.view()
	w, err := c.revive(hint.Value)
	switch to := v.peerOf(c.number); {
	case err != nil || len(w.updates) == 0:
		done(nil, err)
	case c.number == placement.Number(c.id) && hintTopology(hint.Key) == v.TopologyEpoch:
		done(nil, c.storeEncoded(w.callFor(w.updates).body, v.TopologyEpoch))
	case to == nil || hintTopology(hint.Key) != v.TopologyEpoch:
		c.duties.Go(func() { done(nil, c.contained(func() error { return c.replicate(c.ctx, w) })) })
	default:
		request := w.callFor(w.updates)
		request.isBulk, request.timeout = true, timeout
		c.send(v, to, request, done)
	}
}

// forget removes the hints that were delivered.
func (c *courier) forget(round []engine.Entry, outcomes []error) error {
	var delivered []engine.Entry
	freed := 0
	for i, hint := range round {
		if outcomes[i] == nil {
			delivered, freed = append(delivered, engine.Entry{Key: hint.Key}), freed+len(hint.Key)+len(hint.Value)
		}
	}
	if len(delivered) == 0 {
		return nil
	}
	if err := c.Store().PutLocal(localtable.Hints, delivered...); err != nil {
		return err
	}
	c.hints.add(c.number, -freed)
	c.changes.raise()
	return nil
}

// takeRound returns the next entries of a local table that start with prefix, from a key on, until they reach a size.
func (r *Ring) takeRound(table engine.LocalTable, prefix, from []byte, budget int) (round []engine.Entry, err error) {
	size := 0
	err = r.Store().ScanLocal(table, from, func(key, value []byte) bool {
		if !slices.Equal(key[:len(prefix)], prefix) {
			return false
		}
		round, size = append(round, engine.Entry{Key: slices.Clone(key), Value: slices.Clone(value)}), size+len(value)
		return len(round) < roundEntries && size < budget
	})
	return round, err
}

func keyAfter(round []engine.Entry) []byte { return append(slices.Clone(round[len(round)-1].Key), 0) }
