package integration

import (
	"bytes"
	"cmp"
	"io"
	"log"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/server/node"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 30 * time.Second

const createKeyspace = "CREATE KEYSPACE IF NOT EXISTS ks " +
	"WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t testing.TB, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("\ngot  %+v\nwant %+v", got, want)
	}
}

// startNode starts a server in this process, on a free port, and in memory unless the config names a folder.
func startNode(t testing.TB, config node.Config) *node.Node {
	t.Helper()
	config.Memory = config.Dir == ""
	config.CacheBytes = cmp.Or(config.CacheBytes, 32<<20)
	server, err := node.Start(config)
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return server
}

func newCluster(address string, options ...func(*gocql.ClusterConfig)) *gocql.ClusterConfig {
	cluster := gocql.NewCluster(address)
	cluster.Timeout, cluster.ConnectTimeout = patience, patience
	cluster.Logger = log.New(io.Discard, "", 0)
	for _, option := range options {
		option(cluster)
	}
	return cluster
}

// connect opens a gocql session, which lasts as long as the test.
func connect(t testing.TB, address string, options ...func(*gocql.ClusterConfig)) *gocql.Session {
	t.Helper()
	session, err := newCluster(address, options...).CreateSession()
	must(t, err)
	t.Cleanup(session.Close)
	return session
}

// openKeyspace creates the keyspace ks, and opens a session that uses it.
func openKeyspace(t testing.TB, address string, options ...func(*gocql.ClusterConfig)) *gocql.Session {
	t.Helper()
	execute(t, connect(t, address, options...), createKeyspace)
	return connect(t, address, append(options, func(c *gocql.ClusterConfig) { c.Keyspace = "ks" })...)
}

func execute(t testing.TB, session *gocql.Session, statement string, values ...any) {
	t.Helper()
	if err := session.Query(statement, values...).Exec(); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}

// logBuffer collects a server's log.
type logBuffer struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

// await returns once the log holds the phrase.
func (l *logBuffer) await(t testing.TB, phrase string) {
	t.Helper()
	for deadline := time.Now().Add(patience); !strings.Contains(l.String(), phrase); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the log lacks %q:\n%s", phrase, l)
		}
	}
}
