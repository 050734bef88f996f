package datacopy

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/server/node"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) (*node.Node, Endpoint) {
	server, err := node.Start(node.Config{Memory: true, CacheBytes: 32 << 20})
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return server, Endpoint{Config: client.Config{Address: server.Addr()}}
}

func TestACopyIsEqualUntilASideChanges(t *testing.T) {
	source, from := start(t)
	target, to := start(t)
	must(t, source.RunCQL(t.Context(), "source", `
		CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
		CREATE TABLE ks.t (k int PRIMARY KEY, v text, m map<int, int>);
		INSERT INTO ks.t (k, v, m) VALUES (1, 'a', {1: 2}) USING TIMESTAMP 5 AND TTL 9000;
		INSERT INTO ks.t (k) VALUES (2);`))
	var differences strings.Builder
	options := Options{From: from, To: to, Verify: true, Differences: &differences, Log: io.Discard}
	must(t, Run(t.Context(), options))

	must(t, target.RunCQL(t.Context(), "target", "UPDATE ks.t SET v = 'b' WHERE k = 1"))
	options.Verify, options.VerifyOnly = false, true
	if err := Run(t.Context(), options); !errors.Is(err, ErrDifferent) || !strings.Contains(differences.String(), "ks.t") {
		t.Errorf("got %v, and %q", err, differences.String())
	}
}

func TestRangesCoverTheRingOnce(t *testing.T) {
	reached, halves := int64(math.MinInt64), ranges(0.5)
	for i, tokens := range ranges(1) {
		if tokens.after != reached || halves[i] != (span{reached, reached + rangeWidth/2}) {
			t.Fatalf("after %d come %v, and its half %v", reached, tokens, halves[i])
		}
		reached = tokens.through
	}
	if reached != math.MaxInt64 {
		t.Errorf("the last range ends at %d", reached)
	}
}

func TestWhatMayBeSentAgain(t *testing.T) {
	refusal := func(code primitive.ErrorCode) error { return &wire.ServerError{Code: code} }
	for _, err := range []error{
		client.ErrClosed, client.ErrTimeout, &client.ConnectError{Cause: io.EOF}, refusal(primitive.ErrorCodeOverloaded),
		refusal(primitive.ErrorCodeWriteTimeout), refusal(primitive.ErrorCodeReadFailure), refusal(primitive.ErrorCodeUnprepared),
	} {
		if !mayPass(err) || mayPass(doubtError{err}) {
			t.Errorf("%#v must be retried, unless the write must not be applied twice", err)
		}
	}
	for _, err := range []error{
		refusal(primitive.ErrorCodeInvalid), &client.ConnectError{Cause: refusal(primitive.ErrorCodeAuthenticationError)},
	} {
		if mayPass(err) {
			t.Errorf("%#v must not be retried", err)
		}
	}
}

func TestAResumeFileIsReadOnlyAsItWasWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "resume")
	written := &resumeFile{Format: resumeFormat, Tables: map[string]*tableProgress{"ks.t": {Through: map[int]int64{3: 777}}}, path: path}
	must(t, written.save())
	read, err := readResumeFile(path)
	must(t, err)
	if left := read.Tables["ks.t"].remainder(3, span{0, 1000}); left != (span{777, 1000}) {
		t.Errorf("%v is left", left)
	}
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, bytes.Replace(content, []byte("777"), []byte("778"), 1), 0o600))
	if _, err := readResumeFile(path); err == nil || !strings.Contains(err.Error(), "has been changed") {
		t.Errorf("an edited file: %v", err)
	}
}
