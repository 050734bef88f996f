package frontend

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/internal/measure"
	"github.com/cassd/cassd/internal/protocol"
)

// maxTaskBytes bounds the statement's text in a Query.
const maxTaskBytes = 4 << 10

// Query is a request of the slow or the fault lane that has not ended. Quick ones are not listed, so that they pay nothing.
type Query struct {
	// Task describes it, with no bound value and no password.
	Task   string
	RoleID string
	// Running is zero while it waits for its turn.
	Queued, Running time.Duration
}

// unfinished is what a Query is made from. It shares nothing with its call, which is reused.
type unfinished struct {
	opcode      primitive.OpCode
	first       *cql.Statement // nil in an empty batch
	statements  int
	consistency protocol.Consistency
	roleID      string
	entered     measure.Instant
	began       atomic.Int64 // an Instant, or zero
}

// unfinishedCalls is safe for concurrent use. The zero value is empty.
type unfinishedCalls struct {
	mutex sync.Mutex
	calls map[*unfinished]struct{}
}

func (u *unfinishedCalls) add(k *Call, roleID string) *unfinished {
	call := &unfinished{
		opcode: k.Header.Opcode, statements: len(k.Items), consistency: k.Message.Options.Consistency,
		roleID: roleID, entered: measure.Now(),
	}
	if len(k.Items) > 0 {
		call.first = k.Items[0].Statement
	}
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.calls == nil {
		u.calls = map[*unfinished]struct{}{}
	}
	u.calls[call] = struct{}{}
	return call
}

func (u *unfinishedCalls) remove(call *unfinished) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	delete(u.calls, call)
}

// begin notes that a call, which is nil if it is not listed, has stopped waiting for its turn.
func (call *unfinished) begin() {
	if call != nil {
		call.began.CompareAndSwap(0, int64(measure.Now()))
	}
}

// Queries lists the slow requests that are running or waiting, the oldest first.
func (s *Server) Queries() (queries []Query) {
	s.unfinished.mutex.Lock()
	calls := slices.Collect(maps.Keys(s.unfinished.calls))
	s.unfinished.mutex.Unlock()
	slices.SortFunc(calls, func(a, b *unfinished) int { return cmp.Compare(a.entered, b.entered) })
	for _, call := range calls {
		began, now := measure.Instant(call.began.Load()), measure.Now()
		query := Query{Task: call.task(), RoleID: call.roleID, Queued: time.Duration(now - call.entered)}
		if began != 0 {
			query.Queued, query.Running = time.Duration(began-call.entered), max(time.Duration(now-began), 1)
		}
		queries = append(queries, query)
	}
	return queries
}

func (call *unfinished) task() string {
	if call.opcode == primitive.OpCodeBatch {
		return fmt.Sprintf("BATCH of %d statements at consistency %s", call.statements, call.consistency)
	}
	verb, text := "QUERY", call.first.PublicText()
	if call.opcode == primitive.OpCodeExecute {
		verb = "EXECUTE"
	}
	if len(text) > maxTaskBytes {
		text = text[:maxTaskBytes] + "..."
	}
	return fmt.Sprintf("%s %s at consistency %s", verb, strings.ToValidUTF8(text, ""), call.consistency)
}
