package proxy

import (
	"log/slog"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// newSession belongs to a cluster that is never contacted.
func newSession() *Session {
	mirror := backend.SchemaOnly(system.Keyspaces())
	return &Session{
		cluster: New(Config{}, mirror, slog.New(slog.DiscardHandler)),
		local:   cql.New(cql.Config{Backend: mirror, Clock: new(clock.Clock)}).NewSession(),
	}
}

func (s *Session) requestFor(text string, level protocol.Consistency) *Request {
	r := &Request{session: s, Consistency: level}
	r.Frame.Opcode, r.Items = primitive.OpCodeQuery, []cql.BatchItem{{Statement: s.local.Study([]byte(text), "")}}
	return r
}

func TestWhatTheProxyAnswersItself(t *testing.T) {
	s := newSession()
	for text, want := range map[string]bool{
		"SELECT * FROM system.local": true, "SELECT unheard_of FROM system.peers_v2": true, "TRUNCATE system_cassd.faults": true,
		"USE a b": true, "USE a": false, "SELECT * FROM system.local" + PassOn: false, "SELECT * FROM ks.local": false,
		"SELECT * FROM system_schema.tables": false, "nonsense": false,
	} {
		if got := answersItself(s.local.Study([]byte(text), "")); got != want {
			t.Errorf("%s: %t", text, got)
		}
	}
}

func TestAnAdoptedStatementFollowsTheMirror(t *testing.T) {
	s, told := newSession(), &wire.Prepared{ID: []byte("id"), Columns: []resultset.Column{{Name: "k", Type: value.Int}}}
	s.cluster.adopt(s.local.Study([]byte("SELECT k FROM t"), "ks"), told)
	if early := s.recall(told.ID); early.Refusal() == nil || s.recall(told.ID) != early || s.recall([]byte("other")) != nil {
		t.Fatalf("before the table is mirrored: %+v", early)
	}
	for _, text := range []string{
		"CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
		"CREATE TABLE ks.t (k int PRIMARY KEY)",
	} {
		if err := s.local.Execute(s.local.Study([]byte(text), ""), &request.Request{Context: t.Context()}); err != nil {
			t.Fatal(err)
		}
	}
	late := s.recall(told.ID)
	retyped := &wire.Prepared{ID: told.ID, Columns: []resultset.Column{{Name: "k", Type: value.Text}}}
	if late.Refusal() != nil || !late.isStill(told) || late.isStill(retyped) || late.isStill(nil) {
		t.Errorf("afterwards: %+v", late)
	}
}

func TestOnlyAHarmlessRequestIsSaidNotToHaveRun(t *testing.T) {
	s, cause := newSession(), failure.Newf(failure.Overloaded, "no memory")
	for text, want := range map[string]failure.Kind{
		"SELECT * FROM ks.t": failure.Overloaded, "DELETE FROM ks.t WHERE k = 1": failure.WriteTimeout, "nonsense": failure.WriteTimeout,
	} {
		if got := failure.From(s.requestFor(text, protocol.One).Undelivered(cause)).Kind; got != want {
			t.Errorf("%s: %s", text, got)
		}
	}
}

func TestALocalLevelNeverLeavesItsDatacenter(t *testing.T) {
	s, near, far := newSession(), new(node), new(node)
	near.state.Store(up)
	far.state.Store(up)
	s.cluster.topology.Store(&topology{all: []*node{near, far}, local: []*node{near}, remote: []*node{far}})
	for level, second := range map[protocol.Consistency]*node{protocol.One: far, protocol.LocalOne: nil} {
		r := s.requestFor("SELECT * FROM ks.t", level)
		first := s.cluster.pick(r)
		r.tried = append(r.tried, first)
		if first != near || s.cluster.pick(r) != second {
			t.Errorf("%s goes to the wrong node", level)
		}
	}
}
