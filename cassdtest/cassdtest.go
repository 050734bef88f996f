// Package cassdtest runs a cassd server, which stands in for Apache Cassandra 5.0, inside a Go test.
//
//	server := cassdtest.Start(t, cassdtest.WithCQL(schema))
//	session, err := gocql.NewCluster(server.Addr()).CreateSession()
//
// A server starts in milliseconds and shares nothing with any other, so each test can have its own and run in parallel.
// It keeps its data in memory, and leaves no goroutine, file or port behind.
//
// [StartCluster] gives several nodes, which a test can stop, restart and partition.
//
// Whatever can fail takes the test that it is to fail, so a server can also be shared by subtests. The controls that are
// methods here are also the tables of the keyspace system_cassd, which any driver can reach.
//
// This is the only package of cassd that is a supported API.
package cassdtest

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/server/controls"
	"github.com/cassd/cassd/server/node"
)

// TB is the part of [testing.TB] that this package uses. *testing.T, *testing.B and Ginkgo's GinkgoT() satisfy it.
type TB interface {
	Helper()
	Cleanup(func())
	Logf(format string, args ...any)
	// Fatalf must not return.
	Fatalf(format string, args ...any)
}

// Server is a running server, or a node of a [Cluster]. Its methods are safe for concurrent use.
type Server struct {
	alone      *node.Node
	member     *node.LocalMember // in its place, in a cluster
	injections atomic.Uint64
}

// Start returns a server that is ready for clients, on a free port of 127.0.0.1. It stops when the test ends.
// Its warnings and errors go to the test's log.
func Start(t TB, options ...Option) *Server {
	t.Helper()
	chosen := choose(options)
	started, err := node.Start(chosen.serverConfig(t))
	check(t, err)
	t.Cleanup(func() { check(t, started.Close()) })
	chosen.fill(t, started)
	return &Server{alone: started}
}

// Addr returns the HOST:PORT to give to a driver.
func (s *Server) Addr() string {
	if s.member != nil {
		return s.member.Addr()
	}
	return s.alone.Addr()
}

// Datacenter returns the name that a driver takes for its local datacenter.
func (s *Server) Datacenter() string { return s.node().Datacenter() }

func (s *Server) node() *node.Node {
	if s.member != nil {
		return s.member.Node()
	}
	return s.alone
}

func (s *Server) controls(t TB) *controls.Controls {
	if s.member != nil && !s.member.IsRunning() {
		t.Helper()
		t.Fatalf("cassdtest: the node %s is stopped", s.Addr())
	}
	return s.node().Controls()
}

// Checkpoint saves the schema, the data and the clock under a name, in the place of any checkpoint of that name.
// A server holds up to 100.
func (s *Server) Checkpoint(t TB, name string) {
	t.Helper()
	check(t, s.controls(t).Save(context.Background(), name))
}

// Restore goes back to a checkpoint, which can be restored again. Sessions and prepared statements go on working.
func (s *Server) Restore(t TB, name string) {
	t.Helper()
	check(t, s.controls(t).Restore(context.Background(), name))
}

// DropCheckpoint frees a checkpoint, if there is one of that name.
func (s *Server) DropCheckpoint(t TB, name string) {
	t.Helper()
	check(t, s.controls(t).Ring.DropCheckpoint(name))
}

// AdvanceClock moves expiry, the purging of tombstones and now() forward, by up to 50 years in all.
// Write times stay real, since drivers stamp their own writes.
func (s *Server) AdvanceClock(t TB, step time.Duration) {
	t.Helper()
	check(t, s.controls(t).AdvanceClock(context.Background(), step))
}

func check(t TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatalf("cassdtest: %v", err)
	}
}

func newLogger(t TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(testLog{t}, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// testLog is given one record at a time.
type testLog struct{ t TB }

func (l testLog) Write(record []byte) (int, error) {
	l.t.Logf("cassd: %s", strings.TrimSuffix(string(record), "\n"))
	return len(record), nil
}
