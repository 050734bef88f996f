package cassdtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/server/initdb"
	"github.com/cassd/cassd/server/node"
)

// cacheBytes is a quarter of the usual, since many servers may run at once.
const cacheBytes = 64 << 20

// Option is a setting for [Start] or [StartCluster].
type Option struct{ apply func(*settings) }

type settings struct {
	fillers     []filler
	scripts     int // how many of them are from WithCQL
	memoryBytes int64
	auth        bool
	configFile  *string

	// For Start alone.
	localDatacenter *string
	anyReplication  bool

	// For StartCluster alone.
	datacenters []node.Datacenter
	racks       *int
}

// filler runs statements on a server that has just started.
type filler func(*node.Node, *slog.Logger) error

func choose(options []Option) (chosen settings) {
	for _, option := range options {
		if option.apply != nil {
			option.apply(&chosen)
		}
	}
	return chosen
}

// WithCQL runs a script before [Start] or [StartCluster] returns: statements that end in semicolons, with comments if need be.
// Several scripts run in the order given, and each starts with no keyspace in USE.
func WithCQL(script string) Option {
	return Option{func(s *settings) {
		s.scripts++
		name := fmt.Sprintf("WithCQL script %d", s.scripts)
		s.fillers = append(s.fillers, func(on *node.Node, _ *slog.Logger) error { return on.RunCQL(context.Background(), name, script) })
	}}
}

// WithInit runs a .cql or .cql.gz file, or a folder of such migrations, in the order of cassd --init. It takes its turn
// among the scripts of [WithCQL]. A shell script, or a command of cqlsh such as COPY, fails the test.
func WithInit(path string) Option {
	run := func(on *node.Node, logger *slog.Logger) error {
		scripts, err := initdb.Find(path, logger)
		if err != nil {
			return err
		}
		if len(scripts) == 0 {
			return fmt.Errorf("WithInit: %s holds no file that ends in .cql or .cql.gz", path)
		}
		return initdb.RunCQL(context.Background(), on, scripts)
	}
	return Option{func(s *settings) { s.fillers = append(s.fillers, run) }}
}

// WithMemoryLimit sets how many bytes of data a server, or a cluster's nodes together, may hold before writes are refused.
// The least is 1 MiB a node. The default is a quarter of the memory of the container or the machine.
func WithMemoryLimit(bytes int64) Option {
	return Option{func(s *settings) { s.memoryBytes = max(bytes, node.MinMemoryBytes) }}
}

// WithLocalDatacenter names the datacenter of the one server of [Start], which is otherwise datacenter1.
func WithLocalDatacenter(name string) Option {
	return Option{func(s *settings) { s.localDatacenter = &name }}
}

// WithAnyReplication has the one server of [Start] stand for every replica. A keyspace may name any datacenters and factors,
// and each consistency level succeeds or fails as on a healthy cluster of that shape. Give [WithLocalDatacenter] one of them
// if the client is pinned to it, or uses the token-aware policy of gocql 1.7, which otherwise panics.
func WithAnyReplication() Option { return Option{func(s *settings) { s.anyReplication = true }} }

// WithAuth makes clients log in, and checks their permissions. The first login is cassandra, with the password cassandra.
// Scripts run as a superuser.
func WithAuth() Option { return Option{func(s *settings) { s.auth = true }} }

// WithConfig reads a cassandra.yaml, as cassd --config does. Its addresses, ports, folders and seeds have no effect, and
// other options win over it.
func WithConfig(path string) Option { return Option{func(s *settings) { s.configFile = &path }} }

// nodeConfig returns what a server and the nodes of a cluster have in common.
func (s settings) nodeConfig(t TB) node.Config {
	t.Helper()
	common := node.Config{MemoryBytes: s.memoryBytes, CacheBytes: cacheBytes, TestControls: true, Auth: s.auth, Logger: newLogger(t)}
	if s.configFile != nil {
		check(t, adoptFile(&common, *s.configFile))
	}
	return common
}

func adoptFile(c *node.Config, path string) error {
	if path == "" {
		return errors.New("WithConfig needs a path")
	}
	cassandra, err := config.Load(config.Sources{File: path, Auth: c.Auth})
	if err != nil {
		return err
	}
	if cassandra.StartsSuspended {
		return fmt.Errorf("%s: start_native_transport is false, so the server would answer no query", path)
	}
	c.Adopt(cassandra, c.Auth)
	c.Datacenter, c.Rack, c.ClusterName = cassandra.Datacenter, cassandra.Rack, cassandra.ClusterName
	node.LogUnhonoured(c.Logger, cassandra)
	if guardrails := c.Settings.Guardrails; guardrails != nil && !c.Auth && len(guardrails.ForRoles()) > 0 {
		c.Logger.Warn("As in Cassandra, these guardrails bind nobody, because logins are off",
			"names", strings.Join(guardrails.ForRoles(), ", "))
	}
	if encryption := cassandra.Encryption; encryption.Enabled {
		c.TLSOptional = encryption.Optional || encryption.Port != "" // a server has one port, for both kinds of client
		c.TLSConfig, err = encryption.Load()
	}
	return err
}

// serverConfig is nodeConfig for Start.
func (s settings) serverConfig(t TB) node.Config {
	t.Helper()
	if s.datacenters != nil || s.racks != nil {
		t.Fatalf("cassdtest: WithNodes, WithDatacenter and WithRacks are for StartCluster; WithLocalDatacenter names a server's datacenter")
	}
	if s.localDatacenter != nil && *s.localDatacenter == "" {
		t.Fatalf("cassdtest: WithLocalDatacenter needs a name")
	}
	own := s.nodeConfig(t)
	own.Memory, own.AnyReplication, own.Datacenter = true, s.anyReplication, *cmp.Or(s.localDatacenter, &own.Datacenter)
	return own
}

func (s settings) fill(t TB, on *node.Node) {
	t.Helper()
	for _, run := range s.fillers {
		check(t, run(on, newLogger(t)))
	}
}
