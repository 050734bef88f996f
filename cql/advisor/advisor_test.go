package advisor_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
)

type harness struct {
	t       *testing.T
	advisor *advisor.Advisor
	backend request.Backend
	session *cql.Session
}

func newHarness(t *testing.T, config advisor.Config) *harness {
	h := &harness{t: t, advisor: advisor.New(config), backend: backend.SchemaOnly(nil)}
	h.session = cql.New(cql.Config{Backend: h.backend, Clock: new(clock.Clock), Advisor: h.advisor}).NewSession()
	h.session.SetSender(advisor.Person)
	h.must("CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}", "USE ks",
		"CREATE TABLE t (k int, c int, v int, PRIMARY KEY (k, c))")
	return h
}

func (h *harness) newRequest() *request.Request {
	return &request.Request{Context: h.t.Context(), Options: protocol.Options{Consistency: protocol.One}}
}

func (h *harness) run(text string) (*request.Request, error) {
	r := h.newRequest()
	return r, h.session.Execute(h.session.Study([]byte(text), ""), r)
}

func (h *harness) must(texts ...string) {
	h.t.Helper()
	for _, text := range texts {
		if _, err := h.run(text); err != nil {
			h.t.Fatalf("%s: %v", text, err)
		}
	}
}

func (h *harness) expect(want ...advisor.Rule) {
	h.t.Helper()
	var got []advisor.Rule
	for _, found := range h.advisor.Findings() {
		got = append(got, found.Rule)
	}
	if !slices.Equal(got, want) {
		h.t.Errorf("found %v, want %v", got, want)
	}
}

const (
	unbounded = "CREATE TABLE log (k int, at timestamp, PRIMARY KEY (k, at))"
	filtered  = "SELECT * FROM t WHERE v = 1 ALLOW FILTERING"
	nullWrite = "INSERT INTO t (k, c, v) VALUES (1, 1, null)"
)

func TestEachKindOfCallOnTheBackendIsReviewed(t *testing.T) {
	for rule, texts := range map[advisor.Rule][]string{
		advisor.FullScan:               {filtered},
		advisor.NullInsert:             {nullWrite},
		advisor.UnboundedPartition:     {unbounded},
		advisor.MixedConditionalWrites: {"INSERT INTO t (k, c) VALUES (1, 1)", "INSERT INTO t (k, c) VALUES (1, 1) IF NOT EXISTS"},
	} {
		h := newHarness(t, advisor.Config{})
		h.must("SELECT * FROM t WHERE k = 2", "INSERT INTO t (k, c, v) VALUES (2, 2, 2)")
		h.expect()
		h.must(texts...)
		h.expect(rule)
	}
}

func TestAMendedTableLosesItsFinding(t *testing.T) {
	h := newHarness(t, advisor.Config{})
	h.must(unbounded, "ALTER TABLE log WITH default_time_to_live = 60")
	h.expect()
}

func TestStrictModeRefusesBeforeTheBackendIsAsked(t *testing.T) {
	h := newHarness(t, advisor.Config{Mode: advisor.Strict})
	for _, text := range []string{unbounded, filtered, nullWrite} {
		r, err := h.run(text)
		if _, refused := errors.AsType[advisor.RefusalError](err); !refused || r.Work != (request.Work{}) || r.Result.SchemaChange != nil {
			t.Errorf("%s: %v, after %+v", text, err, r.Work)
		}
	}
	if h.backend.State().Schema.Table("ks", "log") != nil {
		t.Error("the refused table was created")
	}
}

func TestADryRunIsAdvisedAndChangesNothing(t *testing.T) {
	h := newHarness(t, advisor.Config{Mode: advisor.Warn})
	before := h.backend.State()
	var run backend.DryRun
	for text, wanted := range map[string]*schema.Table{unbounded: nil, nullWrite: before.Schema.Table("ks", "t")} {
		r := h.newRequest()
		err := h.session.DryRun(&run, []cql.BatchItem{{Statement: h.session.Study([]byte(text), "")}}, false, 0, r)
		if err != nil || len(r.Result.Warnings) != 1 || run.First.Table != wanted || h.backend.State() != before {
			t.Errorf("%s: %v, with %q and %+v", text, err, r.Result.Warnings, run.First)
		}
	}
}

func TestTheStalestFindingMakesWay(t *testing.T) {
	h := newHarness(t, advisor.Config{MaxPerRule: 2})
	scan := func(column string) string { return "SELECT " + column + " FROM t WHERE v = 1 ALLOW FILTERING" }
	h.must(scan("c"), scan("k"), scan("c"), scan("v"))
	found := h.advisor.Findings()
	if len(found) != 2 || found[0].Hits != 2 || !strings.HasPrefix(found[1].Statement, "SELECT v") {
		t.Errorf("kept %+v", found)
	}
}
