package main

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/integration/harness/process"
	"github.com/cassd/cassd/internal/protocol"
)

const (
	writerConnections = 4
	inFlight          = 256
	pageSize          = 5000
)

// session is some connections to one server.
type session struct {
	process.Server
	connections []*client.Conn
	longestWait atomic.Int64
}

func (s *session) open() error {
	if err := s.dial(writerConnections); err != nil {
		return err
	}
	for _, statement := range schema {
		if _, err := s.query(statement, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) dial(count int) error {
	for range count {
		c, err := client.Dial(context.Background(), client.Config{Address: s.Address, Version: wire.V4})
		if err != nil {
			return err
		}
		s.connections = append(s.connections, c)
	}
	return nil
}

func (s *session) close() {
	for _, c := range s.connections {
		c.Close()
	}
}

func (s *session) query(text string, pagingState []byte) (*wire.Response, error) {
	options := protocol.Options{Consistency: protocol.One, PageSize: pageSize, PagingState: pagingState}
	return s.connections[0].Call(context.Background(), client.Query(text, options), false)
}

// countRows pages through a query.
func (s *session) countRows(text string) (rows int, _ error) {
	for state := []byte(nil); ; {
		page, err := s.query(text, state)
		if err != nil {
			return 0, err
		}
		if rows, state = rows+len(page.Rows), page.PagingState; len(state) == 0 {
			return rows, nil
		}
	}
}

// repeat prepares a statement, and runs it concurrently with the values for each number below count.
func (s *session) repeat(count int, text string, values func(i int) [][]byte) error {
	prepared, err := s.connections[0].Prepare(context.Background(), text)
	if err != nil {
		return err
	}
	var workers errgroup.Group
	var next atomic.Int64
	for range inFlight {
		workers.Go(func() error {
			call := wire.Call{Statements: []wire.Statement{{IsPrepared: true, TextOrID: prepared.ID}}}
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				call.Options = protocol.Options{Consistency: protocol.One, Values: values(i)}
				began := time.Now()
				if _, err := s.connections[i%len(s.connections)].Call(context.Background(), &call, false); err != nil {
					return err
				}
				s.noteWait(int64(time.Since(began)))
			}
			return nil
		})
	}
	return workers.Wait()
}

func (s *session) noteWait(wait int64) {
	for longest := s.longestWait.Load(); wait > longest && !s.longestWait.CompareAndSwap(longest, wait); {
		longest = s.longestWait.Load()
	}
}
