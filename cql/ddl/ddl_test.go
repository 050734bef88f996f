package ddl

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

// Cassandra's answers are in the recorded scripts. These tests cover what a script cannot see.

const createView = "CREATE MATERIALIZED VIEW mv AS SELECT * FROM t WHERE k IS NOT NULL AND c > 0 PRIMARY KEY (c, k)"

type fixture struct {
	*testing.T
	state *meta.State
}

func newFixture(t *testing.T) *fixture {
	nodes := []*placement.Node{{Datacenter: "east"}, {Datacenter: "east"}, {Datacenter: "west"}}
	f := &fixture{t, &meta.State{Nodes: nodes}}
	f.run("CREATE KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'east': 2}")
	f.run("CREATE TYPE u (a int)")
	f.run("CREATE TABLE t (k int, c int, v int, u frozen<u>, PRIMARY KEY (k, c))")
	return f
}

// try applies a statement, and fails the test if that edits a definition which readers may hold.
func (f *fixture) try(cql string) (*edit, error) {
	f.Helper()
	parsed, err := syntax.Parse(cql)
	f.must(err)
	p, err := Plan(&request.Scope{Schema: f.state.Schema, DefaultKeyspace: "ks"}, parsed.Statement)
	f.must(err)
	old := f.state
	before := f.encoded(old)
	r := &request.Request{Environment: &request.Environment{Clock: &clock.Clock{}, Settings: request.DefaultSettings()}}
	r.Backend = backend.SchemaOnly(nil)
	e := &edit{request: r, state: old, name: p.Name, keyspace: old.Schema[p.Name.Keyspace]}
	refusal := p.apply(e)
	if refusal == nil && e.change != nil {
		f.state, err = old.Apply(e.change)
		f.must(err)
	}
	if f.encoded(old) != before {
		f.Fatalf("%s edited the schema in force", cql)
	}
	return e, refusal
}

func (f *fixture) run(cql string) *edit {
	f.Helper()
	e, err := f.try(cql)
	f.must(err)
	return e
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) encoded(state *meta.State) string {
	parts := []any{state.Schema}
	if keyspace := state.Schema["ks"]; keyspace != nil {
		parts = append(parts, keyspace.Tables)
	}
	text, err := json.Marshal(parts)
	f.must(err)
	return string(text)
}

func (f *fixture) table(name string) *schema.Table { return f.state.Schema.Table("ks", name) }

func TestEvents(t *testing.T) {
	f := newFixture(t)
	for _, c := range [][2]string{
		{"CREATE INDEX i ON t (v)", "UPDATED TABLE t"},
		{"CREATE INDEX IF NOT EXISTS ON t (v)", ""},
		{createView, "CREATED TABLE mv"},
		{"ALTER TABLE t ALTER u MASKED WITH mask_replace({a: 1})", "UPDATED TABLE t"},
		{"ALTER TYPE u ADD l list<int>", "UPDATED TYPE u"},
		{"ALTER TYPE u RENAME a TO b", "UPDATED TYPE u"},
		{"ALTER TYPE u ADD IF NOT EXISTS b int", ""},
		{"ALTER TABLE t RENAME c TO d", "UPDATED TABLE t"},
		{"ALTER TABLE t WITH comment = ''", ""},
		{"ALTER MATERIALIZED VIEW mv WITH comment = 'x'", "UPDATED TABLE mv"},
		{"TRUNCATE t", ""},
		{"DROP MATERIALIZED VIEW mv", "DROPPED TABLE mv"},
		{"DROP INDEX i", "UPDATED TABLE t"},
		{"ALTER TABLE t DROP u", "UPDATED TABLE t"},
		{"DROP TYPE u", "DROPPED TYPE u"},
		{"DROP TABLE t", "DROPPED TABLE t"},
		{"ALTER KEYSPACE ks WITH durable_writes = true", ""},
		{"ALTER KEYSPACE ks WITH durable_writes = false", "UPDATED KEYSPACE "},
		{"DROP KEYSPACE ks", "DROPPED KEYSPACE "},
	} {
		got := ""
		if event := f.run(c[0]).event; event != nil {
			got = string(event.Change) + " " + string(event.Target) + " " + event.Name
		}
		if got != c[1] {
			t.Errorf("%s: announced %q, want %q", c[0], got, c[1])
		}
	}
}

func TestTruncateReplacesOnlyStorage(t *testing.T) {
	f := newFixture(t)
	f.run("CREATE INDEX ON t (v)")
	f.run(createView)
	f.run("CREATE TABLE other (k int PRIMARY KEY)")
	before, id := f.state, f.table("t").ID
	f.run("TRUNCATE t")
	oldest := min(f.table("t").Storage, f.table("t").Indexes[0].Storage, f.table("mv").Storage)
	if oldest <= before.LastStorage {
		t.Errorf("storage %d outlived TRUNCATE", oldest)
	}
	if f.table("other") != before.Schema.Table("ks", "other") || f.table("t").ID != id ||
		f.state.SchemaVersion() != before.SchemaVersion() {
		t.Error("TRUNCATE changed the schema")
	}
}

func TestViewsShareColumnIDs(t *testing.T) {
	f := newFixture(t)
	f.run("ALTER TABLE t DROP v")
	f.run(createView)
	f.run("ALTER TABLE t ADD (s int static, a int, v int)")
	f.run("ALTER TABLE t RENAME c TO d")
	for _, name := range []string{"k", "d", "u", "a", "v"} {
		if column := f.table("mv").Column(name); column == nil || column.ID != f.table("t").Column(name).ID {
			t.Errorf("the view has %+v for %s", column, name)
		}
	}
	if filter := f.table("mv").View.Filter; len(filter) != 1 || filter[0].Column != f.table("t").Column("d").ID {
		t.Errorf("the filter is %+v", filter)
	}
}

func TestExpansionKeepsExistingFactors(t *testing.T) {
	f := newFixture(t)
	f.run("ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1}")
	if got := f.state.Schema["ks"].Replication.Datacenters; got["east"] != 2 || got["west"] != 1 {
		t.Errorf("the factors are %v", got)
	}
}

func TestSwitchedOffFeaturesNameTheirSetting(t *testing.T) {
	for cql, setting := range map[string]string{
		createView: "materialized_views_enabled",
		"ALTER TABLE t ADD w int MASKED WITH DEFAULT": "dynamic_data_masking_enabled",
	} {
		warnings := newFixture(t).run(cql).warnings
		if !slices.ContainsFunc(warnings, func(warning string) bool { return strings.Contains(warning, setting) }) {
			t.Errorf("%s: warned %q", cql, warnings)
		}
	}
}

// Cassandra answers these with an internal error, or takes them and is harmed.
func TestRefusesWhatCassandraMishandles(t *testing.T) {
	f := newFixture(t)
	f.run(createView)
	f.run("CREATE TABLE dense (k int, c int, v int, PRIMARY KEY (k, c)) WITH COMPACT STORAGE")
	for cql, want := range map[string]failure.Kind{
		"CREATE KEYSPACE other WITH replication = {}":                                       failure.Config,
		"CREATE TABLE twin (k int PRIMARY KEY) WITH id = " + f.table("t").ID.String():       failure.Config,
		"CREATE TABLE mv (k int PRIMARY KEY)":                                               failure.AlreadyExists,
		"ALTER TABLE t WITH read_repair = 'x'":                                              failure.Config,
		"ALTER TABLE t WITH crc_check_chance = NaN":                                         failure.Config,
		"ALTER TABLE t RENAME k TO x AND c TO x":                                            failure.Invalid,
		"ALTER TABLE dense DROP v":                                                          failure.Invalid,
		strings.NewReplacer("mv", "other", "k IS NOT NULL", "k = null").Replace(createView): failure.Invalid,
	} {
		if _, err := f.try(cql); err == nil || failure.From(err).Kind != want {
			t.Errorf("%s: got %v", cql, err)
		}
	}
}
