package datacopy

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/clock"
)

const (
	// A batch over several partitions stays below the sizes at which Cassandra, as shipped, logs a warning.
	mixedBatchBytes      = 5 << 10
	mixedBatchPartitions = 10
	// A batch in one partition is a single write, and only the size of a request limits it.
	batchBytes = 64 << 10
)

// sender writes batches to one table. It is safe for concurrent use.
type sender struct {
	server *side
	// counterTime is the write time of counters, by which the copy knows its own.
	counterTime clock.Micros
	kind        syntax.BatchKind
	// mixedBytes falls if the server turns out to have a lower limit.
	mixedBytes atomic.Int64
}

func newSender(s *side, counterTime clock.Micros) *sender {
	b := &sender{server: s, counterTime: counterTime, kind: syntax.UnloggedBatch}
	if s.table.hasCounters() {
		b.kind = syntax.CounterBatch
	}
	b.mixedBytes.Store(mixedBatchBytes)
	return b
}

// fitting counts the writes at the start that make one batch. The first always does.
func (b *sender) fitting(writes []write) int {
	size, partitions, mixedBytes := writes[0].bytes, 1, int(b.mixedBytes.Load())
	for n := 1; n < len(writes); n++ {
		if writes[n].token != writes[n-1].token {
			partitions++
		}
		if size += writes[n].bytes; size > batchBytes || partitions > 1 && size > mixedBytes || partitions > mixedBatchPartitions {
			return n
		}
	}
	return len(writes)
}

// send applies writes in their order, in as many batches as that takes.
func (b *sender) send(ctx context.Context, writes []write, readAt clock.Seconds) error {
	for len(writes) > 0 {
		batch := writes[:b.fitting(writes)]
		err := b.server.retry(ctx, func(ctx context.Context, conn *client.Conn) error { return b.sendBatch(ctx, conn, batch, readAt) })
		switch {
		case err == nil:
			writes = writes[len(batch):]
		case batch[0].token != batch[len(batch)-1].token && client.HasCode(err, primitive.ErrorCodeInvalid) &&
			strings.Contains(err.Error(), "Batch too large"):
			size := 0
			for _, w := range batch {
				size += w.bytes
			}
			b.mixedBytes.Store(min(b.mixedBytes.Load(), int64(size/2)))
		default:
			return err
		}
	}
	return nil
}

func (b *sender) sendBatch(ctx context.Context, conn *client.Conn, batch []write, readAt clock.Seconds) error {
	call := &wire.Call{BatchKind: b.kind, Statements: make([]wire.Statement, len(batch)), Options: b.server.optionsAt(readAt)}
	call.Options.Timestamp, call.Options.HasTimestamp = b.counterTime, b.kind == syntax.CounterBatch
	once := false
	for i, w := range batch {
		prepared, err := w.prepare(ctx, conn)
		if err != nil {
			return err
		}
		call.Statements[i], once = wire.Statement{IsPrepared: true, TextOrID: prepared.ID, Values: w.values}, once || w.once
	}
	_, err := conn.Call(ctx, call, false)
	switch {
	case isUnprepared(err):
		for _, w := range batch {
			w.prepared.Store(nil)
		}
	case once && mayPass(err):
		return doubtError{err}
	}
	return err
}
