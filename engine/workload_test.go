package engine_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring"
)

// site is a whole node but for its sockets, on a file system of the test's choosing.
type site struct {
	*ring.Ring
	clock   *clock.Clock
	session *cql.Session
}

// openSite has the least cache, so that a few writes cause flushes and compactions.
func openSite(files vfs.FS, now *clock.Clock, syncEveryCommit bool) (*site, error) {
	store := engine.Config{
		Dir: "store", CacheBytes: 1 << 20, SyncEveryCommit: syncEveryCommit, Clock: now, Logger: slog.New(slog.DiscardHandler),
	}
	r, err := ring.Open(context.Background(), ring.Config{Store: store.On(files), Datacenter: "dc", Rack: "rack", TokenCount: 1})
	if err != nil {
		return nil, err
	}
	return &site{Ring: r, clock: now, session: cql.New(cql.Config{Backend: backend.Ring(r), Clock: now}).NewSession()}, nil
}

// rows runs a statement, and returns a line for each row, in sorted order.
func (s *site) rows(format string, args ...any) (lines []string, err error) {
	statement, err := s.session.Plan(fmt.Appendf(nil, format, args...), "ks")
	if err != nil {
		return nil, err
	}
	r := request.Request{Context: context.Background(), Options: protocol.Options{Consistency: protocol.One}}
	if err := s.session.Execute(statement, &r); err != nil {
		return nil, err
	}
	cells := r.Result.Cells
	for range r.Result.RowCount {
		var line []byte
		for range r.Result.Columns {
			end := 4 + max(int(int32(binary.BigEndian.Uint32(cells))), 0)
			line, cells = append(line, cells[:end]...), cells[end:]
		}
		lines = append(lines, string(line))
	}
	slices.Sort(lines)
	return lines, nil
}

func (s *site) run(format string, args ...any) error {
	_, err := s.rows(format, args...)
	return err
}

func (s *site) tables() map[string]*schema.Table {
	if keyspace := s.State().Schema["ks"]; keyspace != nil {
		return keyspace.Tables
	}
	return nil
}

// contents is all that a client can see: the schema, the checkpoints and every row. A view is compared with its base table
// instead, since a disk that fails can leave it unbuilt, and so unreadable, until the next start.
func (s *site) contents() (string, error) {
	data, err := s.data()
	return fmt.Sprint(s.State().Epoch, slices.Sorted(maps.Keys(s.State().Checkpoints)), data), err
}

// data is the part of the contents that a checkpoint holds.
func (s *site) data() (string, error) {
	var all strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.tables())) {
		var rows []string
		var err error
		table := s.tables()[name]
		if table.View == nil {
			rows, err = s.rows("SELECT * FROM %s", name)
		} else if s.Cluster().Health() == nil || s.Store().IsBuilt(table.Storage) {
			err = s.compareDerived(name, table.View.Base)
		}
		if err != nil {
			return "", err
		}
		fmt.Fprint(&all, name, len(table.Columns), len(table.Indexes), len(rows), rows)
	}
	return all.String(), nil
}

const distinctValues = 4

// checkDerived compares each index and view with a filter on a column that always has the same value as the indexed one.
func (s *site) checkDerived(t *testing.T) {
	t.Helper()
	for name, table := range s.tables() {
		base, derived := name, table.Storage
		switch {
		case table.View != nil:
			base = table.View.Base
		case len(table.Indexes) > 0:
			derived = table.Indexes[0].Storage
		default:
			continue
		}
		if !s.Store().IsBuilt(derived) {
			t.Fatalf("what is derived from %s is not built", base)
		}
		must(t, s.compareDerived(name, base))
	}
}

func (s *site) compareDerived(name, base string) error {
	for v := range distinctValues {
		got, err := s.rows("SELECT k, c, twin FROM %s WHERE v = %d", name, v)
		if err != nil {
			return err
		}
		want, err := s.rows("SELECT k, c, twin FROM %s WHERE twin = %d ALLOW FILTERING", base, v)
		if err != nil {
			return err
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s has %q for %d, and its base has %q", name, got, v, want)
		}
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// step is one atomic change.
type step struct {
	kind string
	run  func(*site) error
}

func statement(kind, format string, args ...any) step {
	return step{kind, func(s *site) error { return s.run(format, args...) }}
}

var stepKinds = []string{"write", "batch", "delete", "schema", "truncate", "build", "checkpoint", "restore", "purge"}

func createTable(name string) step {
	return statement("schema", "CREATE TABLE %s (k int, c int, v int, twin int, filler blob, PRIMARY KEY (k, c)) "+
		"WITH gc_grace_seconds = 1", name)
}

func insertion(random *rand.Rand, table string) string {
	filler := make([]byte, 8*random.IntN(1500))
	for i := 0; i < len(filler); i += 8 {
		binary.BigEndian.PutUint64(filler[i:], random.Uint64())
	}
	return fmt.Sprintf("INSERT INTO %s (k, c, v, twin, filler) VALUES (%d, %d, %d, %[4]d, 0x%x);",
		table, random.IntN(4), random.IntN(6), random.IntN(distinctValues), filler)
}

// nextStep returns a random step that is valid on the site as it stands.
func (s *site) nextStep(random *rand.Rand) step {
	name := []string{"a", "b"}[random.IntN(2)]
	table, hasView := s.tables()[name], s.tables()[name+"_by_v"] != nil
	switch draw := random.IntN(24); {
	case s.State().Schema["ks"] == nil:
		return statement("schema", "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}")
	case s.tables()["a"] == nil:
		return createTable("a")
	case s.tables()["b"] == nil:
		return createTable("b")
	case draw < 9:
		return statement("write", "%s", insertion(random, name))
	case draw < 12:
		return statement("batch", "BEGIN BATCH %s %s APPLY BATCH", insertion(random, "a"), insertion(random, "b"))
	case draw < 15:
		return statement("delete", "DELETE FROM %s WHERE k = %d %s", name, random.IntN(4),
			[]string{"", "AND c = 1", "AND c > 2"}[random.IntN(3)])
	case draw == 15:
		return statement("truncate", "TRUNCATE %s", name)
	case draw == 16 && len(table.Indexes) == 0:
		return statement("build", "CREATE INDEX %s_v ON %[1]s (v) %s", name, []string{"", "USING 'sai'"}[random.IntN(2)])
	case draw == 16:
		return statement("schema", "DROP INDEX %s_v", name)
	case draw == 17 && !hasView:
		return statement("build", "CREATE MATERIALIZED VIEW %s_by_v AS SELECT k, c, v, twin FROM %[1]s "+
			"WHERE v IS NOT NULL AND k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (v, k, c)", name)
	case draw == 17:
		return statement("schema", "DROP MATERIALIZED VIEW %s_by_v", name)
	case draw == 18 && !hasView:
		return statement("schema", "DROP TABLE %s", name)
	case draw <= 19:
		return statement("schema", "ALTER TABLE %s ADD extra%d int", name, len(table.Columns))
	case draw <= 21 && s.State().Checkpoints["saved"] != nil:
		return step{"restore", func(s *site) error { return s.RestoreCheckpoint(context.Background(), "saved") }}
	case draw <= 21:
		return step{"checkpoint", func(s *site) error { return s.SaveCheckpoint(context.Background(), "saved") }}
	default:
		return step{"purge", (*site).purge}
	}
}

func (s *site) purge() error {
	s.clock.Advance(3 * time.Second)
	for _, table := range s.tables() {
		if err := s.Store().Compact(context.Background(), table); err != nil {
			return err
		}
	}
	return nil
}
