package system

import (
	"fmt"
	"time"

	"github.com/cassd/cassd/engine/value"
)

// Prepared is one statement in the node's cache.
type Prepared struct {
	ID             []byte
	Keyspace, Text string
	// RoleID is that of the role that last prepared it.
	RoleID string
}

// Query is a request that has not ended.
type Query struct {
	Task, RoleID    string
	Queued, Running time.Duration
}

// maySee reports whether the reader is shown a statement of a role. Its text can hold values, so only a superuser sees others'.
func (s *scan) maySee(roleID string) bool {
	rights := s.request.Rights
	return rights == nil || rights.IsSuperuser() || rights.RoleID() == roleID
}

func (s *scan) preparedStatements() {
	for _, statement := range ask(s.Prepared) {
		if s.maySee(statement.RoleID) {
			s.add(row{
				"prepared_id": statement.ID, "logged_keyspace": textOrNull(statement.Keyspace),
				"query_string": text(statement.Text),
			})
		}
	}
}

func (s *scan) cqlMetrics() {
	s.add(row{"name": text("prepared_statements_count"), "value": value.FromFloat64(float64(len(ask(s.Prepared))))})
}

// queries reuses its keys, as a pool reuses its threads. With a new key for each request, every page would find itself ahead.
func (s *scan) queries() {
	for i, query := range ask(s.Queries) {
		if s.maySee(query.RoleID) {
			s.add(row{
				"thread_id": text(fmt.Sprint("Native-Transport-Requests-", i+1)), "task": text(query.Task),
				"queued_micros": bigint(query.Queued.Microseconds()), "running_micros": bigint(query.Running.Microseconds()),
			})
		}
	}
}

// ask returns what one of a Config's sources has, or nothing if it is nil.
func ask[T any](source func() []T) []T {
	if source == nil {
		return nil
	}
	return source()
}
