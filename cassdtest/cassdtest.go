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
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/server/controls"
	"github.com/cassd/cassd/server/node"
)

// cacheBytes is a quarter of the usual, since many servers may run at once.
const cacheBytes = 64 << 20

// TB is the part of [testing.TB] that this package uses. *testing.T, *testing.B and Ginkgo's GinkgoT() satisfy it.
type TB interface {
	Helper()
	Cleanup(func())
	Logf(format string, args ...any)
	// Fatalf must not return.
	Fatalf(format string, args ...any)
}

// Option is a setting for [Start] or [StartCluster].
type Option struct{ apply func(*settings) }

type settings struct {
	scripts     []string
	datacenters []node.Datacenter
	racks       *int
	memoryBytes int64
}

func choose(options []Option) (chosen settings) {
	for _, option := range options {
		if option.apply != nil {
			option.apply(&chosen)
		}
	}
	return chosen
}

func (s settings) runScripts(t TB, on *node.Node) {
	t.Helper()
	for i, script := range s.scripts {
		check(t, on.RunCQL(context.Background(), fmt.Sprintf("WithCQL script %d", i+1), script))
	}
}

// WithCQL runs a script before [Start] or [StartCluster] returns: statements that end in semicolons, with comments if need be.
// Several scripts run in the order given, and each starts with no keyspace in USE.
func WithCQL(script string) Option {
	return Option{func(s *settings) { s.scripts = append(s.scripts, script) }}
}

// WithMemoryLimit sets how many bytes of data a server, or a cluster's nodes together, may hold before writes are refused.
// The least is 1 MiB a node. The default is a quarter of the memory of the container or the machine.
func WithMemoryLimit(bytes int64) Option {
	return Option{func(s *settings) { s.memoryBytes = max(bytes, node.MinMemoryBytes) }}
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
	if chosen.datacenters != nil || chosen.racks != nil {
		t.Fatalf("cassdtest: WithNodes, WithDatacenter and WithRacks are for StartCluster")
	}
	started, err := node.Start(node.Config{
		Memory: true, MemoryBytes: chosen.memoryBytes, CacheBytes: cacheBytes, TestControls: true, Logger: newLogger(t),
	})
	check(t, err)
	t.Cleanup(func() { check(t, started.Close()) })
	chosen.runScripts(t, started)
	return &Server{alone: started}
}

// Addr returns the HOST:PORT to give to a driver.
func (s *Server) Addr() string {
	if s.member != nil {
		return s.member.Addr()
	}
	return s.alone.Addr()
}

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
