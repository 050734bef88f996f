package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/datastax/go-cassandra-native-protocol/message"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/frontend/wire"
)

// prepared is a statement that the cluster has prepared. It is immutable.
type prepared struct {
	*cql.Statement
	// told is what its clients were told of it.
	told *wire.Prepared
	// epoch is that of the mirror when it was planned, or zero if it has not been planned under its ID.
	epoch uint64
}

// adopt remembers a statement under the ID that the cluster has given it. Its first use plans it.
func (c *Cluster) adopt(studied *cql.Statement, told *wire.Prepared) {
	told = &wire.Prepared{ID: slices.Clone(told.ID), Variables: told.Variables, Columns: told.Columns}
	c.prepared.Put(told.ID, &prepared{Statement: studied, told: told})
}

// recall returns the statement that has been adopted under an ID, as planned against the mirror now, or nil.
func (s *Session) recall(id []byte) *prepared {
	known, epoch := s.cluster.prepared.Get(id), s.cluster.mirror.State().Epoch
	if known == nil || known.epoch == epoch {
		return known
	}
	fresh := &prepared{s.local.StudyAs(known.told.ID, known.Text, known.Keyspace), known.told, epoch}
	s.cluster.prepared.Replace(id, known, fresh)
	return fresh
}

// isStill reports whether a node has prepared the statement as its clients know it.
func (p *prepared) isStill(now *wire.Prepared) bool {
	return now != nil && bytes.Equal(now.ID, p.ID) &&
		resultset.ReadAlike(now.Variables, p.told.Variables) && resultset.ReadAlike(now.Columns, p.told.Columns)
}

// prepareAgain gives a node a statement that it lacks, and sends the request again. If the statement is no longer what its
// clients were told, the refusal goes to the client, whose driver then prepares it and learns what has changed.
func (r *Request) prepareAgain(id []byte, refusal wire.Frame) {
	at := slices.IndexFunc(r.prepared, func(p *prepared) bool { return bytes.Equal(p.ID, id) })
	r.prepares++
	if at < 0 || r.prepares > len(r.Items)+1 {
		r.finish(refusal, nil)
		return
	}
	r.attempts--
	c, statement := r.session.cluster, r.prepared[at]
	c.goroutines.Go(func() {
		key := fmt.Sprintf("%p %p %x", r.pool, r.node, statement.ID)
		answer, err, _ := c.preparing.Do(key, func() (any, error) { return r.prepare(statement.Statement) })
		_, refused := errors.AsType[*wire.ServerError](err)
		now, _ := answer.(*wire.Prepared)
		switch {
		case err != nil && !refused:
			r.moveOn(err)
		case !statement.isStill(now):
			r.finish(refusal, nil)
		default:
			if err := r.pool.post(r.node, &r.pending); err != nil {
				r.moveOn(err)
			}
		}
	})
}

// prepare asks in the keyspace in which the statement was first prepared, on which its ID and its meaning depend.
func (r *Request) prepare(statement *cql.Statement) (*wire.Prepared, error) {
	c := r.session.cluster
	frame, err := wire.EncodeMessage(&message.Prepare{Query: statement.Text}, r.pool.version)
	if err != nil {
		return nil, err
	}
	p, err := c.holdPool(r.pool.version, r.pool.token, statement.Keyspace)
	if err != nil {
		return nil, err
	}
	defer p.release()
	ctx, cancel := context.WithTimeoutCause(c.context, silenceLimit, errNoAnswer(r.node.address))
	defer cancel()
	response, err := p.ask(ctx, r.node, frame)
	if response == nil {
		return nil, err
	}
	return response.Prepared, nil // as far as cassd can read its types, which is as far as it could the first time
}
