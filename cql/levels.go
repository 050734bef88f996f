package cql

import (
	"github.com/cassd/cassd/cql/read"
	"github.com/cassd/cassd/cql/write"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

var errNodeLocal = failure.Invalidf(
	"NODE_LOCAL consistency level is highly dangerous and should be used only for debugging purposes")

// levelFor returns the level at which the statement runs when a client asks for that one. These are the rules that hold
// whatever rows it touches; the ring has those that depend on replicas.
func (s *Statement) levelFor(asked protocol.Consistency) (protocol.Consistency, error) {
	if asked == protocol.NodeLocal {
		return asked, errNodeLocal
	}
	switch plan := s.plan.(type) {
	case *read.Select:
		if asked == protocol.Any && plan.Table.Computed {
			return asked, failure.Invalidf("ANY ConsistencyLevel is only supported for writes")
		}
	case *write.Statement:
		if asked.IsSerial() && plan.Table.HasCounters() {
			return asked, failure.Invalidf("Counter operations are inherently non-serializable")
		}
	case *write.Batch:
		return levelOfBatch(asked, plan.IsConditional())
	}
	return asked, nil
}

// levelOfBatch is levelFor for a batch. Cassandra refuses a lone write at a serial level, but takes a batch with no
// conditions, and waits for a quorum.
func levelOfBatch(asked protocol.Consistency, isConditional bool) (protocol.Consistency, error) {
	switch {
	case asked == protocol.NodeLocal:
		return asked, errNodeLocal
	case asked == protocol.Serial && !isConditional:
		return protocol.Quorum, nil
	case asked == protocol.LocalSerial && !isConditional:
		return protocol.LocalQuorum, nil
	default:
		return asked, nil
	}
}

func hasCondition(item BatchItem) bool {
	plan, isWrite := item.Statement.plan.(*write.Statement)
	return isWrite && plan.IsConditional()
}
