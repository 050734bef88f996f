package hints

import (
	"context"
	"encoding/binary"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// A logged batch is kept until its coordinator says that it is done, and otherwise its keeper writes it.
//
//	key:    its name, which is the coordinator's time in microseconds (8) | a random number (8)
//	value:  when it was stored, in milliseconds (8) | what a hint's is
const (
	batchKeyBytes = 16
	// batchPatience is how long a coordinator is given.
	batchPatience = 2 * rpc.WriteTimeout
)

// BatchLog holds the batches that this node keeps. It is safe for concurrent use.
type BatchLog struct {
	handoff   *Handoff
	replica   *replica.Replica
	hasLogged atomic.Bool // the store may hold something
}

// NewBatchLog serves the calls that are its own.
func NewBatchLog(handoff *Handoff) *BatchLog {
	b := &BatchLog{handoff: handoff, replica: handoff.replica}
	b.hasLogged.Store(true)
	handoff.cluster.Register(map[rpc.Verb]rpc.Handler{
		rpc.VerbLogBatch:    {Run: b.serveLogBatch, IsQuick: rpc.Always, Stores: true, AwaitsSync: true},
		rpc.VerbForgetBatch: {Run: b.serveForgetBatch, IsQuick: rpc.Always},
	})
	return b
}

// Forget removes a batch that is done.
func (b *BatchLog) Forget(name []byte) error {
	return b.replica.Store.PutLocal(localtable.Batches, engine.Entry{Key: name})
}

// IsEmpty reports whether no batch is kept.
func (b *BatchLog) IsEmpty() (bool, error) {
	batches, err := b.handoff.takeRound(localtable.Batches, nil, nil, 1)
	return len(batches) == 0, err
}

// Await returns when no batch is kept, or those that were kept when it was called have had the time for a Replay.
func (b *BatchLog) Await(ctx context.Context) error {
	for deadline := time.Now().Add(batchPatience + 2*duty.Period); time.Now().Before(deadline); {
		if isEmpty, err := b.IsEmpty(); isEmpty || err != nil {
			return err
		}
		if !duty.Sleep(ctx, duty.Period/4) {
			return ctx.Err()
		}
	}
	return nil
}

// Add stores a batch, given as its name and then what a hint's value is.
func (b *BatchLog) Add(entry []byte) error {
	value := append(packed.AppendFixed(nil, b.replica.Clock.Now().UnixMilli()), entry[batchKeyBytes:]...)
	defer b.hasLogged.Store(true)
	return b.replica.Store.PutLocal(localtable.Batches, engine.Entry{Key: entry[:batchKeyBytes], Value: value})
}

func (b *BatchLog) serveLogBatch(_ context.Context, in *rpc.Request) error {
	if len(in.Rest) < batchKeyBytes+8 {
		return packed.ErrMalformed
	}
	if _, err := b.replica.ParseSound(in.Rest[batchKeyBytes+8:], false); err != nil && !replica.IsOutdated(err) {
		return err
	}
	return b.Add(in.Rest)
}

func (b *BatchLog) serveForgetBatch(_ context.Context, in *rpc.Request) error {
	return b.Forget(in.Rest)
}

// Replay writes the batches whose coordinators have not reported in time. It returns when the oldest of the others
// was made, by its coordinator's clock.
func (b *BatchLog) Replay() (oldest clock.Seconds, err error) {
	oldest = mutation.Never
	mayHaveAny := b.hasLogged.Swap(false)
	if !mayHaveAny {
		return oldest, nil
	}
	defer func() {
		if oldest != mutation.Never || err != nil {
			b.hasLogged.Store(true)
		}
	}()
	for from := []byte{}; ; {
		round, err := b.handoff.takeRound(localtable.Batches, nil, from, roundBytes)
		if err != nil || len(round) == 0 {
			return oldest, err
		}
		for _, entry := range round {
			stored := packed.Reader{Rest: entry.Value}
			if b.replica.Clock.Now().Sub(time.UnixMilli(int64(stored.Fixed()))).Abs() < batchPatience {
				oldest = min(oldest, clock.Seconds(binary.BigEndian.Uint64(entry.Key)/1e6))
			} else if err := b.replayBatch(entry.Key, stored.Rest); err != nil {
				return oldest, err
			}
		}
		from = keyAfter(round)
	}
}

func (b *BatchLog) replayBatch(name, value []byte) error {
	updates, err := b.handoff.revive(value)
	if err == nil && len(updates) > 0 {
		if err = codec.Check(updates, false); err == nil {
			err = b.handoff.replay(b.handoff.duties.Context(), updates)
		}
	}
	if err != nil {
		return err
	}
	return b.Forget(name)
}
