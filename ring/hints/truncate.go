package hints

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/localtable"
)

const courierPoll = 10 * time.Millisecond

// Truncate drops the hints for a node. They become arrears that wait for a repair to be asked for, as if they had been
// skipped, so the tombstones among them are still kept.
func (h *Handoff) Truncate(ctx context.Context, number uint64) error {
	h.truncations.Add(1)
	defer h.truncations.Add(-1)
	// Taking the courier's place keeps a hint from being forgotten twice.
	for {
		_, isRunning := h.couriers.LoadOrStore(number, true)
		if !isRunning {
			break
		}
		if !duty.Sleep(ctx, courierPoll) {
			return ctx.Err()
		}
	}
	defer h.couriers.Delete(number)

	// Hints that come later are left, or a busy node would never be done.
	prefix, last := binary.BigEndian.AppendUint64(nil, number), h.hints.lastSerial.Load()
	for from := prefix; ; {
		round, err := h.takeRound(localtable.Hints, prefix, from, roundBytes)
		if err != nil || len(round) == 0 || binary.BigEndian.Uint64(round[0].Key[len(prefix):]) > last {
			return err
		}
		if err := errors.Join(h.drop(number, round), ctx.Err()); err != nil {
			return err
		}
		from = keyAfter(round)
	}
}

func (h *Handoff) drop(number uint64, round []engine.Entry) error {
	var tables []schema.StorageID
	for _, hint := range round {
		updates, err := h.revive(hint.Value)
		if err != nil {
			return err
		}
		for i := range updates {
			tables = append(tables, updates[i].Table.Storage)
		}
	}
	if _, err := h.arrears.owe([]uint64{number}, tables, skipped); err != nil {
		return err
	}
	return h.hints.Forget(round)
}
