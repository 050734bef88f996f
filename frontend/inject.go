package frontend

import (
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/frontend/faults"
)

// strikeIfArmed sets the fault that a planned call is to meet, or nil.
func (k *Call) strikeIfArmed(set *faults.Set) {
	k.fault = nil
	if set.IsEmpty() {
		return
	}
	statements := make([]faults.Statement, len(k.Items))
	for i, item := range k.Items {
		statements[i] = faults.Statement{Text: item.Statement.Text, Class: classOf(item.Statement)}
		if k.Message.Statements[i].IsPrepared {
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

// runWithFault calls run as the fault that has struck a call allows. A statement that is applied and fails keeps its own error.
func (c *connection) runWithFault(k *Call, run func() error) error {
	hit := k.fault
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
			Consistency: k.Message.Options.Consistency, SerialConsistency: k.Message.Options.SerialConsistency,
			WriteType: WriteType(k.Header.Opcode, k.Message.BatchKind, k.Items), Replica: c.local,
		})
	case hit.Applied:
		return nil
	default:
		return hit.Apply(run)
	}
	k.replies.reset()
	return err
}

// WriteType returns the protocol's word for the kind of write that a request is, as a timeout reports it.
func WriteType(opcode primitive.OpCode, kind syntax.BatchKind, items []cql.BatchItem) string {
	if opcode == primitive.OpCodeBatch {
		return cql.BatchWriteType(kind, items)
	}
	return items[0].Statement.WriteType()
}
