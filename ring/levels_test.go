package ring_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

const (
	levelsSchema = "CREATE TABLE t (k int PRIMARY KEY, v int); CREATE TABLE n (k int PRIMARY KEY, v counter)"

	insert      = "INSERT INTO t (k, v) VALUES (1, 1)"
	selectOne   = "SELECT v FROM t WHERE k = 1"
	increment   = "UPDATE n SET v = v + 1 WHERE k = 1"
	conditional = "UPDATE t SET v = 2 WHERE k = 1 IF EXISTS"
	batchBody   = " BATCH INSERT INTO t (k, v) VALUES (2, 2); INSERT INTO t (k, v) VALUES (3, 3) APPLY BATCH"
)

// brief gives an error's kind, level, counts and write type.
func brief(err error) string {
	if err == nil {
		return "ok"
	}
	e := failure.From(err)
	if e.Replicas.Required == 0 {
		return e.Kind.String()
	}
	counts := e.Replicas
	return fmt.Sprintf("%s %s %d/%d%s", e.Kind, protocol.Consistency(counts.Consistency), counts.Responded, counts.Required,
		map[bool]string{true: " " + counts.WriteType}[counts.WriteType != ""])
}

func (s *site) expect(level protocol.Consistency, statement, want string) {
	s.t.Helper()
	if err := s.try(level, "%s", statement); brief(err) != want {
		s.t.Errorf("%s at %s: got %s (%v), want %s", statement, level, brief(err), err, want)
	}
}

func TestLevelsWithNodesDown(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := c.form("east", "east", "east", "west", "west")
		first, through := nodes[0], nodes[1]
		first.define("'NetworkTopologyStrategy', 'east': 3, 'west': 2", levelsSchema)
		first.crash()
		nodes[4].crash()
		time.Sleep(2 * time.Second)
		for level, want := range map[protocol.Consistency]string{
			protocol.One: "ok", protocol.Three: "ok", protocol.Quorum: "ok", protocol.LocalQuorum: "ok", protocol.LocalOne: "ok",
			protocol.All: "unavailable ALL 3/5", protocol.EachQuorum: "unavailable EACH_QUORUM 0/2",
		} {
			for _, statement := range []string{insert, selectOne, "SELECT * FROM t", increment, conditional, "BEGIN" + batchBody} {
				through.expect(level, statement, want)
			}
		}
		through.expect(protocol.One, "TRUNCATE t", "truncate")
		through.expect(protocol.One, "CREATE TABLE later (k int PRIMARY KEY)", "ok")
		nodes[3].expect(protocol.LocalQuorum, insert, "unavailable LOCAL_QUORUM 1/2")

		nodes[3].crash() // and with it the majority of the voters
		time.Sleep(2 * time.Second)
		through.expect(protocol.LocalQuorum, insert, "ok")
		through.expect(protocol.LocalSerial, selectOne, "ok")
		through.expect(protocol.Serial, selectOne, "unavailable SERIAL 2/3")
		through.expect(protocol.One, "DROP TABLE later", "unavailable QUORUM 2/3")
		through.crash()
		through.start()
		through.member()
		_, err := through.page(protocol.Options{Consistency: protocol.LocalQuorum, SerialConsistency: protocol.LocalSerial}, conditional)
		c.must(err)
	})
}

func TestTimeouts(t *testing.T) {
	for statement, want := range map[string]string{
		insert: "write_timeout ALL 2/3 SIMPLE", selectOne: "read_timeout ALL 2/3", increment: "write_timeout ALL 2/3 COUNTER",
		conditional: "write_timeout ALL 2/3 SIMPLE", "BEGIN" + batchBody: "write_timeout TWO 1/2 BATCH_LOG",
		"BEGIN UNLOGGED" + batchBody: "write_timeout ALL 2/3 UNLOGGED_BATCH",
	} {
		simulate(t, 0, func(c *cluster) {
			nodes := c.form("dc", "dc", "dc")
			nodes[0].define(simple(3), levelsSchema+";"+insert)
			c.rest()
			nodes[1].silence()
			nodes[0].expect(protocol.Quorum, selectOne, "ok")
			nodes[0].expect(protocol.All, statement, want)
			time.Sleep(6 * time.Second)
			nodes[0].expect(protocol.All, statement, "unavailable ALL 2/3")
		})
	}
}

func TestATimeoutAtEachQuorumCountsEveryDatacenter(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := c.form("east", "east", "west")
		nodes[0].define("'NetworkTopologyStrategy', 'east': 2, 'west': 1", levelsSchema)
		nodes[1].silence()
		nodes[0].expect(protocol.EachQuorum, insert, "write_timeout EACH_QUORUM 2/3 SIMPLE")
	})
}

func TestHintsOutlastTheirCoordinator(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), levelsSchema+"; CREATE TABLE brief (k int PRIMARY KEY) WITH gc_grace_seconds = 10")
		nodes[0].run(protocol.All, "INSERT INTO t (k, v) VALUES (9, 9)")
		nodes[2].crash()
		time.Sleep(time.Second)
		for _, statement := range []string{
			insert, increment, conditional, "DELETE FROM t WHERE k = 9", "INSERT INTO brief (k) VALUES (1)",
		} {
			nodes[0].run(protocol.Quorum, "%s", statement)
		}
		nodes[1].crash()
		nodes[0].run(protocol.Any, "INSERT INTO t (k, v) VALUES (4, 4)")
		nodes[0].crash()
		time.Sleep(time.Minute)
		for _, node := range nodes {
			node.start()
		}
		for _, node := range nodes {
			node.member()
		}
		c.rest()
		c.expectEqualReplicas("t")
		c.expectEqualReplicas("n")
		if got := nodes[2].run(protocol.One, "SELECT v FROM t WHERE k IN (1, 4, 9)").ints(); !slices.Equal(got, []int{2, 4}) {
			t.Errorf("the node that was down has %v", got)
		}
		if len(nodes[2].stored("brief")) == 0 {
			t.Error("a write was lost with a hint that was older than gc_grace_seconds")
		}
	})
}

func TestConditionalAppendsKeepTheirOrderUnderSkew(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		fast := c.add("dc")
		fast.skew = 2 * time.Second
		fast.start()
		slow := c.form("dc", "dc")[0]
		fast.member()
		fast.define(simple(3), "CREATE TABLE t (k int PRIMARY KEY, l list<int>); INSERT INTO t (k) VALUES (1)")
		fast.run(protocol.All, "UPDATE t SET l = l + [3] WHERE k = 1 IF EXISTS")
		slow.run(protocol.All, `BEGIN BATCH UPDATE t SET l = l + [4], l = [2] + l WHERE k = 1 IF EXISTS;
			UPDATE t SET l = l + [5], l = [1] + l WHERE k = 1 APPLY BATCH`)
		if got := slow.run(protocol.Serial, "SELECT JSON l FROM t WHERE k = 1")[0][0]; string(got) != `{"l": [1, 2, 3, 4, 5]}` {
			t.Errorf("got %s", got)
		}
	})
}

func TestAConditionalWriteHasOneRandomKey(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		node := c.form("dc", "dc")[0]
		node.define(simple(2), "CREATE TABLE t (k uuid PRIMARY KEY); INSERT INTO t (k) VALUES (uuid()) IF NOT EXISTS")
		if found := node.run(protocol.All, "SELECT k FROM t"); len(found) != 1 {
			t.Errorf("got %d rows", len(found))
		}
	})
}

func TestCountersOutlastTheirLeadersPowerCut(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		c.syncsLazily = true
		leader := c.form("dc", "dc", "dc")[0]
		leader.define(simple(3), levelsSchema)
		for range 3 {
			leader.run(protocol.All, increment)
			leader.crash()
			leader.start()
			leader.member()
		}
		if got := leader.run(protocol.All, "SELECT v FROM n").ints(); !slices.Equal(got, []int{3}) {
			t.Errorf("three increments come to %v", got)
		}
	})
}

func TestReadRepairBlocks(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), levelsSchema)
		nodes[0].isolate()
		nodes[0].run(protocol.One, insert)
		c.must(nodes[0].member().LoseHints())
		c.heal()
		nodes[1].isolate()
		nodes[2].run(protocol.Quorum, selectOne)
		c.heal()
		nodes[0].crash()
		if got := nodes[1].run(protocol.Quorum, selectOne).ints(); !slices.Equal(got, []int{1}) {
			t.Errorf("a later quorum has %v", got)
		}
	})
}

func TestLoggedBatchOutlivesItsCoordinator(t *testing.T) {
	for kind, want := range map[string]int{"": 20, "UNLOGGED": 0} {
		simulate(t, 0, func(c *cluster) {
			nodes := c.form("east", "east", "east", "west")
			coordinator, replica := nodes[0], nodes[3]
			coordinator.define("'NetworkTopologyStrategy', 'west': 1", levelsSchema)
			c.world.Silence(coordinator.address.String(), replica.address.String())
			var inserts strings.Builder
			for k := range 20 {
				fmt.Fprintf(&inserts, "INSERT INTO t (k) VALUES (%d);", k)
			}
			time.AfterFunc(time.Second, coordinator.crash)
			if coordinator.try(protocol.One, "BEGIN %s BATCH %s APPLY BATCH", kind, &inserts) == nil {
				t.Fatal("the batch was acknowledged")
			}
			time.Sleep(10 * time.Second)
			if got := len(replica.stored("t")); got != want {
				t.Errorf("%d rows of the %s batch exist, not %d", got, kind, want)
			}
		})
	}
}
