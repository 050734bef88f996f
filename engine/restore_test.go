package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/ring/meta"
)

const smallKeys = 5

// seen is the data, and then each row of the table "single" read by key, so often that the row cache holds it.
func (s *site) seen(t *testing.T) string {
	all, err := s.data()
	must(t, err)
	for i := range 3 * smallKeys {
		rows, err := s.rows("SELECT * FROM single WHERE k = %d", i/3)
		must(t, err)
		all += fmt.Sprint(rows)
	}
	return all
}

// otherStep makes the changes that nextStep does not.
func otherStep(random *rand.Rand) step {
	k, n := random.IntN(smallKeys), random.IntN(1000)
	steps := []step{
		statement("", "UPDATE single SET v = %d WHERE k = %d", n, k),
		statement("", "UPDATE single USING TTL 1000 SET m[%d] = 1 WHERE k = %d", n, k),
		statement("", "DELETE FROM single WHERE k = %d", k),
		statement("", "UPDATE counts SET n = n + %d WHERE k = %d", n, k),
		statement("", "UPDATE wide SET s = %d WHERE k = %d", n, k),
		statement("", "DELETE FROM wide WHERE k = %d AND c > %d AND c < %d", k, n%200, n%200+20),
		statement("", "TRUNCATE wide"),
		{"", func(s *site) error {
			s.clock.Advance(2000 * time.Second)
			return s.purge()
		}},
		{"", func(s *site) error {
			if s.tables()["wide"].Column("v") == nil {
				return s.run("ALTER TABLE wide ADD v int")
			}
			return s.run("ALTER TABLE wide DROP v")
		}},
		{"", func(s *site) (err error) {
			for c := 0; c < n/4 && err == nil && s.tables()["wide"].Column("v") != nil; c++ {
				err = s.run("INSERT INTO wide (k, c, v) VALUES (%d, %d, %d)", k, c, n)
			}
			return err
		}},
	}
	return steps[random.IntN(len(steps))]
}

func TestARestoreGivesWhatAFullCopyWould(t *testing.T) {
	kept, copied := 0, 0
	for seed := range uint64(12) {
		random, disk := rand.New(rand.NewPCG(seed, 2)), vfs.NewMem()
		s, err := openSite(disk, new(clock.Clock), true)
		must(t, err)
		must(t, s.nextStep(random).run(s))
		must(t, s.run("CREATE TABLE single (k int PRIMARY KEY, v int, m map<int, int>) WITH gc_grace_seconds = 1"))
		must(t, s.run("CREATE TABLE counts (k int PRIMARY KEY, n counter)"))
		must(t, s.run("CREATE TABLE wide (k int, c int, s int static, v int, PRIMARY KEY (k, c)) WITH gc_grace_seconds = 1"))
		saved := map[string]string{}
		for i := range 200 {
			switch name, draw := fmt.Sprint(random.IntN(3)), random.IntN(40); {
			case draw < 15:
				must(t, s.nextStep(random).run(s))
			case draw < 29:
				must(t, otherStep(random).run(s))
			case draw == 29:
				must(t, s.Close())
				s, err = openSite(disk, s.clock, true)
				must(t, err)
			case draw == 30:
				must(t, s.DropCheckpoint(name))
				delete(saved, name)
			case draw < 33 || saved[name] == "":
				must(t, s.SaveCheckpoint(t.Context(), name))
				saved[name] = s.seen(t)
			default:
				s.seen(t)
				last := s.State().LastStorage
				must(t, s.RestoreCheckpoint(t.Context(), name))
				if s.seen(t) != saved[name] {
					t.Fatalf("seed %d, step %d: the restore does not show what was saved", seed, i)
				}
				copies := meta.StorageOf(s.State().Checkpoints[name].Schema)
				for at, id := range meta.StorageOf(s.State().Schema) {
					got, err := s.Store().(*engine.Store).Stored(id)
					must(t, err)
					want, err := s.Store().(*engine.Store).Stored(copies[at])
					must(t, err)
					if !maps.Equal(got, want) {
						t.Fatalf("seed %d, step %d: storage %d differs from its copy", seed, i, id)
					}
					if id <= last {
						kept++
					} else {
						copied++
					}
				}
			}
		}
		must(t, s.Close())
	}
	if copied == 0 || kept < 2*copied {
		t.Errorf("%d tables and indexes were reverted, and %d copied", kept, copied)
	}
}

func TestARestoreSparesTheTablesThatAreEqualUnlessItMovesTheClock(t *testing.T) {
	s, err := openSite(vfs.NewMem(), new(clock.Clock), false)
	must(t, err)
	defer func() { must(t, s.Close()) }()
	must(t, s.nextStep(rand.New(rand.NewPCG(0, 2))).run(s))
	must(t, s.run("CREATE TABLE idle (k int PRIMARY KEY, v int)"))
	must(t, s.run("CREATE INDEX ON idle (v)"))
	must(t, s.run("CREATE TABLE busy (k int PRIMARY KEY)"))
	must(t, s.SaveCheckpoint(t.Context(), "saved"))
	before := s.tables()
	must(t, s.run("INSERT INTO busy (k) VALUES (1)"))
	must(t, s.RestoreCheckpoint(t.Context(), "saved"))
	if now := s.tables(); now["idle"] != before["idle"] || now["busy"] == before["busy"] {
		t.Error("only the table that was written should have a new definition")
	}
	s.clock.Advance(time.Hour)
	must(t, s.RestoreCheckpoint(t.Context(), "saved"))
	if s.tables()["idle"] == before["idle"] {
		t.Error("a request could go on by the clock from before the restore")
	}
}
