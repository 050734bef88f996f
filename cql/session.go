package cql

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/write"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// maxAttempts bounds how often a statement is planned again because its table changed under it.
const maxAttempts = 100

// Session is one connection's state. It is safe for concurrent use.
type Session struct {
	executor *Executor
	keyspace atomic.Pointer[string]
	rights   atomic.Pointer[auth.Rights] // nil until it logs in
	sender   advisor.Sender
	// isTrusted marks a session of the server's own scripts, which is nobody's login.
	isTrusted bool
}

// NewSession returns a session with no keyspace in USE.
func (e *Executor) NewSession() *Session {
	s := &Session{executor: e}
	s.keyspace.Store(new(string))
	return s
}

// Keyspace returns the keyspace in USE, or "".
func (s *Session) Keyspace() string { return *s.keyspace.Load() }

// Use sets the keyspace, without asking whether there is one of that name.
func (s *Session) Use(keyspace string) { s.keyspace.Store(&keyspace) }

func (s *Session) schema() schema.Schema { return s.executor.base.State().Schema }

// CheckKeyspace refuses the keyspace that a QUERY, a PREPARE or a BATCH names, if there is none such. As in Cassandra, that
// holds even if the statement has no use for it.
func (s *Session) CheckKeyspace(named string) error {
	if named != "" && named != s.Keyspace() && s.schema()[named] == nil {
		return errNoKeyspace(named)
	}
	return nil
}

func errNoKeyspace(name string) error { return failure.Invalidf("Keyspace '%s' does not exist", name) }

// Plan returns the statement for a QUERY. A keyspace that is not "" overrides the session's.
func (s *Session) Plan(text []byte, keyspace string) (*Statement, error) {
	keyspace, current := cmp.Or(keyspace, s.Keyspace()), s.schema()
	if len(text) > maxCachedQuery {
		return s.newStatement(string(text), keyspace, current)
	}
	key := append(append(append(make([]byte, 0, 256), keyspace...), 0), text...)
	if known := s.executor.unprepared.Get(key); known != nil && known.Keyspace == keyspace && known.isCurrent(current) {
		return known, nil
	}
	statement, err := s.newStatement(string(text), keyspace, current)
	if err == nil && len(statement.dependsOn) > 0 {
		s.executor.unprepared.Put(key, statement)
	}
	return statement, err
}

func (s *Session) newStatement(text, keyspace string, current schema.Schema) (*Statement, error) {
	statement, err := newStatement(text, keyspace, current)
	if err != nil {
		return nil, s.explainRefusal(err)
	}
	return statement, nil
}

// Prepare plans a statement and remembers it under its ID. A keyspace that is not "" overrides the session's.
func (s *Session) Prepare(text, keyspace string) (*Statement, error) {
	if len(text) > maxPreparedText {
		return nil, failure.Invalidf("Prepared statement of size %d bytes is larger than allowed maximum of %d bytes",
			len(text), maxPreparedText)
	}
	statement, err := s.newStatement(text, cmp.Or(keyspace, s.Keyspace()), s.schema())
	if err != nil {
		return nil, err
	}
	if err := statement.checkSettings(&s.executor.environment.Settings); err != nil {
		return nil, err
	}
	if err := s.guardPreparation(statement); err != nil {
		return nil, err
	}
	statement.PreparedBy = s.RoleID()
	statement.identify()
	s.executor.prepared.Put(statement.ID, statement)
	return statement, nil
}

// Lookup returns a prepared statement. If a schema change has altered its metadata, or made it invalid, it is forgotten:
// Unprepared is how a driver learns to ask again.
func (s *Session) Lookup(id []byte) (*Statement, error) {
	if known := s.executor.prepared.Get(id); known != nil {
		return s.refresh(known)
	}
	return nil, unprepared(id)
}

func unprepared(id []byte) error {
	return &failure.Error{Kind: failure.Unprepared, PreparedID: slices.Clone(id), Message: fmt.Sprintf(
		"Prepared query with ID %x not found: it was never prepared on this node, or has been evicted or outdated", id)}
}

func (s *Session) refresh(statement *Statement) (*Statement, error) {
	current := s.schema()
	if statement.isCurrent(current) {
		return statement, nil
	}
	fresh, err := statement.plannedFor(current)
	if statement.ID == nil {
		return fresh, err
	}
	if err != nil || !fresh.readsLike(statement) {
		s.executor.prepared.evict(statement.ID)
		return nil, unprepared(statement.ID)
	}
	s.executor.prepared.Put(fresh.ID, fresh)
	return fresh, nil
}

// Execute runs a statement with r's Options, and leaves the answer in r.Result.
func (s *Session) Execute(statement *Statement, r *request.Request) error {
	r.Backend = s.executor.backendFor(r)
	return s.execute(statement, r)
}

func (s *Session) execute(statement *Statement, r *request.Request) error {
	if err := statement.bind(&r.Options); err != nil {
		return err
	}
	r.AskedConsistency = r.Consistency
	err := s.attempt(r, func() (err error) {
		if statement, err = s.refresh(statement); err != nil {
			return err
		}
		if err := s.authorize(statement, r); err != nil {
			return err
		}
		if err := statement.checkSettings(&r.Settings); err != nil {
			return err
		}
		r.Consistency, err = statement.levelFor(r.Consistency)
		if err != nil {
			return err
		}
		r.Guard = s.executor.guardFor(r.Rights, &r.Result.Warnings)
		fixTime(r)
		return s.runAdvised(statement, r)
	})
	if err == nil && r.Result.Keyspace != "" {
		s.Use(r.Result.Keyspace)
	}
	return err
}

// BatchItem is one statement of a BATCH message.
type BatchItem struct {
	Statement *Statement
	Values    [][]byte
}

// Batch runs the statements of a BATCH message as one.
func (s *Session) Batch(kind syntax.BatchKind, items []BatchItem, r *request.Request) error {
	r.Backend = s.executor.backendFor(r)
	return s.batch(kind, items, r)
}

func (s *Session) batch(kind syntax.BatchKind, items []BatchItem, r *request.Request) error {
	plans, statements := make([]write.Item, len(items)), make([]*Statement, len(items))
	level, err := levelOfBatch(r.Consistency, slices.ContainsFunc(items, hasCondition))
	if err != nil {
		return err
	}
	r.AskedConsistency, r.Consistency = r.Consistency, level
	return s.attempt(r, func() error {
		for i, item := range items {
			statement, err := s.refresh(item.Statement)
			if err != nil {
				return err
			}
			if err := s.authorize(statement, r); err != nil {
				return err
			}
			if len(item.Values) != len(statement.Variables) {
				return failure.Invalidf("There were %d markers(?) in CQL but %d bound variables",
					len(statement.Variables), len(item.Values))
			}
			plans[i], statements[i] = write.Item{Plan: statement.plan, Values: item.Values}, statement
		}
		r.Guard = s.executor.guardFor(r.Rights, &r.Result.Warnings)
		fixTime(r)
		return s.runBatchAdvised(kind, statements, r, func() error { return write.RunBatch(r, kind, plans) })
	})
}

// fixTime must follow planning: a restore puts the clock back along with the tables.
func fixTime(r *request.Request) {
	r.Time = r.Clock.Now()
	r.Now = clock.Seconds(r.Time.Unix())
	if r.HasNowInSeconds {
		r.Now = r.NowInSeconds
	}
}

// attempt calls run until it gets past any concurrent schema change.
func (s *Session) attempt(r *request.Request, run func() error) error {
	r.Environment, r.Rights = &s.executor.environment, nil
	if !r.SerialIsAny {
		r.SerialConsistency = cmp.Or(r.SerialConsistency, protocol.Serial)
	}
	for range maxAttempts {
		r.Result.Reset()
		r.Work = request.Work{}
		if err := run(); !errors.Is(err, backend.ErrStaleSchema) {
			return err
		}
	}
	return failure.Newf(failure.Overloaded,
		"The table or its replicas keep changing, and nothing was written; try again")
}
