package cql

import (
	"cmp"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/write"
)

// SystemKeyspace returns the system keyspace whose rows the statement reads or writes, or "".
func (s *Statement) SystemKeyspace() string {
	if len(s.dependsOn) > 0 && s.dependsOn[0].System {
		return s.dependsOn[0].Name
	}
	if unknown, ok := s.plan.(unplanned); ok {
		return unknown.systemKeyspace
	}
	return ""
}

// Uses returns the keyspace that the statement names if it is a USE, and else "".
func (s *Statement) Uses() string {
	keyspace, _ := s.plan.(use)
	return string(keyspace)
}

// Table returns the table whose rows the statement reads or writes, if it has just one.
func (s *Statement) Table() syntax.Name {
	table := syntax.TableOf(s.parsed.Statement)
	if table.Name != "" {
		table.Keyspace = cmp.Or(table.Keyspace, s.Keyspace)
	}
	return table
}

// OnlyReads reports whether the statement is known to change nothing that is stored.
func (s *Statement) OnlyReads() bool {
	switch s.parsed.Statement.(type) {
	case *syntax.Select, *syntax.Describe, *syntax.Use, *syntax.ListRoles, *syntax.ListUsers, *syntax.ListPermissions:
		return true
	default:
		return false
	}
}

// ConcernsCluster reports whether the statement is known to read system tables, or not to touch rows at all.
func (s *Statement) ConcernsCluster() bool {
	switch s.parsed.Statement.(type) {
	case nil, *syntax.Select, *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Batch:
		return s.SystemKeyspace() != ""
	default:
		return true
	}
}

// WriteType returns the protocol's word for the kind of write that the statement is, as a timeout reports it.
func (s *Statement) WriteType() string {
	switch plan := s.plan.(type) {
	case *write.Batch:
		return writeType(plan)
	case *write.Statement:
		return writeType(&write.Batch{Statements: []*write.Statement{plan}})
	default:
		return "SIMPLE"
	}
}

// BatchWriteType is WriteType for a BATCH message.
func BatchWriteType(kind syntax.BatchKind, items []BatchItem) string {
	batch := &write.Batch{Kind: kind}
	for _, item := range items {
		if plan, isWrite := item.Statement.plan.(*write.Statement); isWrite {
			batch.Statements = append(batch.Statements, plan)
		}
	}
	return writeType(batch)
}

func writeType(batch *write.Batch) string {
	switch {
	case batch.IsConditional():
		return "CAS"
	case len(batch.Statements) > 0 && batch.Statements[0].Table.HasCounters():
		return "COUNTER"
	case len(batch.Statements) <= 1:
		return "SIMPLE"
	case batch.Kind == syntax.LoggedBatch:
		return "BATCH"
	default:
		return "UNLOGGED_BATCH"
	}
}
