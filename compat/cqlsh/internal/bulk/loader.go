package bulk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/compat/cqlsh/internal/driver"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
)

const (
	defaultBatchRows = 20
	// maxBatchBytes keeps a batch of several rows below the size at which Cassandra warns.
	maxBatchBytes   = 4 << 10
	batchesInFlight = 32
)

// origin is a row's place and text.
type origin struct {
	path string
	line int
	text string
}

// batch holds rows and, parallel to them, their statements.
type batch struct {
	origins    []origin
	statements []wire.Statement
}

// loader writes rows in unlogged batches, several at once. Each row has a write time of its own, so of two rows with
// one key the later in the file wins, in whichever order they arrive.
type loader struct {
	*Job
	statement string
	id        []byte
	variables []resultset.Column // the write time is the last, except for counters and roles, which have none
	markers   []int              // for each of the file's columns its variable, or -1
	counters  bool

	tally   *tally
	batches chan batch
	workers sync.WaitGroup

	open            batch
	openBytes, sent int
	started         time.Time
}

func (j *Job) prepareLoader(ctx context.Context, stored []string) (*loader, error) {
	l := &loader{Job: j, counters: slices.ContainsFunc(j.schema, func(c schema.Column) bool { return c.Type == value.Counter })}
	bound := stored
	if l.counters {
		if j.ttl >= 0 {
			return nil, errors.New("a counter cannot have a TTL")
		}
		l.statement, bound = j.incrementStatement(stored)
	} else {
		l.statement = j.insertStatement(stored)
	}
	for _, name := range j.Columns {
		l.markers = append(l.markers, slices.Index(bound, name))
	}
	prepared, err := j.Session.Prepare(ctx, l.statement)
	if err != nil {
		return nil, err
	}
	l.id, l.variables = prepared.ID, prepared.Variables
	return l, nil
}

func (j *Job) insertStatement(columns []string) string {
	var options []string
	if j.ttl >= 0 {
		options = append(options, fmt.Sprintf("TTL %d", j.ttl))
	}
	if !j.loadsRoles() {
		options = append(options, "TIMESTAMP ?")
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)", j.tableName(), quotedList(columns), strings.Repeat(", ?", len(columns)-1))
	if len(options) == 0 {
		return insert
	}
	return insert + " USING " + strings.Join(options, " AND ")
}

// loadsRoles tells the tables for which cassd takes no write time. Their rows go one after another, so that the later still wins.
func (j *Job) loadsRoles() bool { return j.Keyspace == "system_auth" }

func (j *Job) incrementStatement(stored []string) (statement string, bound []string) {
	var increments, conditions, keys []string
	for _, column := range j.columns {
		switch name := value.QuoteIdentifier(column.Name); {
		case !slices.Contains(stored, column.Name):
		case column.IsKey():
			conditions, keys = append(conditions, name+" = ?"), append(keys, column.Name)
		default:
			increments, bound = append(increments, name+" = "+name+" + ?"), append(bound, column.Name)
		}
	}
	return fmt.Sprintf("UPDATE %s SET %s WHERE %s", j.tableName(), strings.Join(increments, ", "), strings.Join(conditions, " AND ")),
		append(bound, keys...)
}

func (l *loader) start(ctx context.Context, tally *tally) {
	l.tally, l.batches, l.started = tally, make(chan batch, batchesInFlight), time.Now()
	// An interrupt stops the reading. What was read is still written, so that the count is true.
	ctx = context.WithoutCancel(ctx)
	workers := batchesInFlight
	if l.loadsRoles() {
		workers, l.batchRows = 1, 1
	}
	for range workers {
		l.workers.Go(func() {
			for b := range l.batches {
				l.write(ctx, b)
			}
		})
	}
}

// add takes a value for each variable but the write time.
func (l *loader) add(ctx context.Context, source origin, values [][]byte) {
	size := 0
	for i, v := range values {
		if size += len(v); v == nil && l.counters {
			values[i] = l.noIncrement()
		}
	}
	l.stamp(values)
	if l.openBytes+size > maxBatchBytes || len(l.open.origins) == l.batchRows {
		l.flush()
		if l.rowsPerSecond > 0 {
			due := l.started.Add(time.Duration(l.sent) * time.Second / time.Duration(l.rowsPerSecond))
			_ = client.Pause(ctx, time.Until(due)) // The reader sees an interrupt for itself.
		}
	}
	l.open.origins = append(l.open.origins, source)
	l.open.statements = append(l.open.statements, wire.Statement{IsPrepared: true, TextOrID: l.id, Values: values})
	l.openBytes += size
}

func (l *loader) noIncrement() []byte {
	if l.Session.Version() < wire.V4 {
		return value.FromInt64(0)
	}
	return value.Unset
}

func (l *loader) stamp(values [][]byte) {
	if !l.counters && !l.loadsRoles() {
		values[len(values)-1] = value.FromInt64(int64(l.Session.Clock.WriteTime()))
	}
}

func (l *loader) flush() {
	if rows := len(l.open.origins); rows > 0 {
		l.batches <- l.open
		l.open, l.openBytes, l.sent = batch{make([]origin, 0, rows), make([]wire.Statement, 0, rows)}, 0, l.sent+rows
	}
}

func (l *loader) finish() {
	l.flush()
	close(l.batches)
	l.workers.Wait()
}

// write stores a batch or rejects its rows. One that the server refuses is tried row by row, to find those at fault.
func (l *loader) write(ctx context.Context, b batch) {
	err := l.send(ctx, b)
	transient, maybeApplied := driver.IsTransient(err)
	_, refused := errors.AsType[*wire.ServerError](err)
	maybeApplied = maybeApplied || client.HasCode(err, primitive.ErrorCodeWriteFailure)
	switch {
	case err == nil:
		l.tally.accept(len(b.origins))
	case refused && !transient && !maybeApplied && len(b.origins) > 1:
		for i := range b.origins {
			l.write(ctx, batch{b.origins[i : i+1], b.statements[i : i+1]})
		}
	default:
		cause := l.Session.Explain(err)
		if maybeApplied {
			cause += " (the row may have been written)"
		}
		for _, source := range b.origins {
			l.tally.reject(source, cause, false)
		}
	}
}

func (l *loader) send(ctx context.Context, b batch) error {
	call := wire.Call{Statements: b.statements, BatchKind: syntax.UnloggedBatch}
	if l.counters {
		call.BatchKind = syntax.CounterBatch
	}
	var maybeApplied, prepared bool
	mayRetry := func(err error) (transient bool) {
		transient, maybeApplied = driver.IsTransient(err)
		return transient && (!maybeApplied || !l.counters) && !l.tally.stopped.Load()
	}
	return l.retry(ctx, mayRetry, func() error {
		if maybeApplied {
			// A list that is written twice at one time holds its elements twice.
			for _, s := range b.statements {
				l.stamp(s.Values)
			}
		}
		_, err := l.call(ctx, &call, l.requestTimeout)
		if !client.HasCode(err, primitive.ErrorCodeUnprepared) || prepared {
			return err
		}
		if _, err := l.Session.Prepare(ctx, l.statement); err != nil {
			return err
		}
		prepared = true
		_, err = l.call(ctx, &call, l.requestTimeout)
		return err
	})
}
