package frontend

import (
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/frontend/faults"
)

// minFaultBytes replaces minCallBytes for a call that a fault has struck, so that thousands can wait out a delay while
// their connection serves others.
const minFaultBytes = maxBacklogBytes / 4096

// strikeIfArmed sets the fault that a planned call is to meet, or nil.
func (k *call) strikeIfArmed(set *faults.Set) {
	if k.fault = nil; set.IsEmpty() {
		return
	}
	statements := make([]faults.Statement, len(k.items))
	for i, item := range k.items {
		statements[i] = faults.Statement{Text: item.Statement.Text, Class: classOf(item.Statement)}
		if k.message.Statements[i].IsPrepared {
			statements[i].PreparedID = item.Statement.ID
		}
	}
	k.fault = set.Strike(statements)
}

func classOf(statement *cql.Statement) faults.Class {
	switch keyspace := statement.SystemKeyspace(); {
	case keyspace == request.ControlKeyspace:
		return faults.Control
	case keyspace != "":
		return faults.System
	case statement.Uses() != "":
		return faults.Use
	default:
		return faults.Ordinary
	}
}

// runWithFault is runInTurn for a call that a fault has struck. A statement that is applied and fails keeps its own error.
func (c *connection) runWithFault(k *call) error {
	hit, run := k.fault, func() error { return c.runInTurn(k) }
	if hit.Applied {
		if err := hit.Apply(run); err != nil || k.failed {
			return err
		}
		if err := c.server.config.Executor.Sync(); err != nil {
			k.replies.reset()
			return err
		}
	}
	err := hit.Wait(c.server.context)
	switch {
	case err != nil:
	case hit.Error == faults.Disconnect:
		c.disconnect()
	case hit.Error != "":
		err = hit.Answer(faults.Request{
			Consistency: k.message.Options.Consistency, SerialConsistency: k.message.Options.SerialConsistency,
			WriteType: k.writeType(), Replica: c.local,
		})
	case hit.Applied:
		return nil
	default:
		return hit.Apply(run)
	}
	k.replies.reset()
	return err
}

func (k *call) writeType() string {
	if k.header.Opcode == primitive.OpCodeBatch {
		return cql.BatchWriteType(k.message.BatchKind, k.items)
	}
	return k.items[0].Statement.WriteType()
}
