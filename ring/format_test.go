package ring_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

var writeStores = flag.String("write-stores", "", "add a ring's stores of this `name` to testdata, for a new format version")

// TestReleasedRingsOpen starts each committed ring. Its third node was down for some writes, which the others hold as hints,
// and those two were killed when they had accepted a conditional write and not committed it.
func TestReleasedRingsOpen(t *testing.T) {
	if *writeStores != "" {
		simulate(t, 1, func(c *cluster) { c.addStores(filepath.Join("testdata", *writeStores)) })
	}
	rings, err := filepath.Glob("testdata/format-*")
	if err != nil || len(rings) == 0 {
		t.Fatalf("found no stores: %v", err)
	}
	for _, stores := range rings {
		dir := t.TempDir()
		simulate(t, 1, func(c *cluster) {
			c.must(os.CopyFS(dir, os.DirFS(stores)))
			time.Sleep(time.Hour) // they were written at the start of simulated time
			nodes := c.formIn(dir)
			c.rest()
			expect := func(node *site, level protocol.Consistency, query string, want ...int) {
				t.Helper()
				if got := node.run(level, "%s", query).ints(); !slices.Equal(got, want) {
					t.Errorf("%s: %s gives %v on %s, not %v", stores, query, got, node.address, want)
				}
			}
			expect(nodes[2], protocol.One, "SELECT v FROM plain WHERE k = 1", 1, 30, 40)
			expect(nodes[2], protocol.One, "SELECT c FROM plain WHERE v = 40", 4)
			expect(nodes[2], protocol.One, "SELECT n FROM sum WHERE k = 1", 7)
			for k, want := range []string{"by all", "by two", "accepted"} {
				found := nodes[2].run(protocol.Serial, "SELECT v FROM register WHERE k = %d", k)
				if len(found) != 1 || string(found[0][0]) != want {
					t.Errorf("%s: register %d is %s", stores, k, found)
				}
				found = nodes[k].run(protocol.All, "UPDATE register SET v = 'new' WHERE k = %d IF v = '%s'", k, want)
				if found[0][0][0] != 1 {
					t.Errorf("%s: register %d was not updated", stores, k)
				}
				nodes[k].run(protocol.All, "UPDATE sum SET n = n + 1 WHERE k = 1")
			}
			nodes[1].run(protocol.One, "ALTER TABLE plain ADD later int")
			joiner := c.form("dc")[0]
			c.rest()
			expect(joiner, protocol.All, "SELECT n FROM sum", 10)
			expect(joiner, protocol.All, "SELECT v FROM plain", 1, 30, 40)
			c.until("the Paxos states expire", func() bool { return len(c.paxosStates()) == 0 })
		})
	}
}

// formIn starts three nodes on folders of the real disk.
func (c *cluster) formIn(dir string) (nodes []*site) {
	for n := range 3 {
		node := c.add("dc")
		node.disk, node.folder = nil, filepath.Join(dir, fmt.Sprint("node", n+1))
		node.start()
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		node.member()
	}
	return nodes
}

func (c *cluster) addStores(target string) {
	dir := c.t.TempDir()
	nodes := c.formIn(dir)
	nodes[0].define(simple(3), `CREATE TABLE plain (k int, c int, v int, PRIMARY KEY (k, c)); CREATE INDEX ON plain (v);
		CREATE TABLE register (k int PRIMARY KEY, v text); CREATE TABLE sum (k int PRIMARY KEY, n counter)`)
	for row := 1; row <= 3; row++ {
		nodes[0].run(protocol.All, "INSERT INTO plain (k, c, v) VALUES (1, %[1]d, %[1]d)", row)
		nodes[row-1].run(protocol.All, "UPDATE sum SET n = n + 1 WHERE k = 1")
	}
	nodes[0].run(protocol.All, "INSERT INTO register (k, v) VALUES (0, 'by all') IF NOT EXISTS")
	c.rest()
	nodes[2].crash()
	time.Sleep(time.Second)
	nodes[0].run(protocol.Quorum, "DELETE FROM plain WHERE k = 1 AND c = 2")
	nodes[0].run(protocol.Quorum, "UPDATE plain SET v = 30 WHERE k = 1 AND c = 3")
	nodes[1].run(protocol.Quorum, "INSERT INTO plain (k, c, v) VALUES (1, 4, 40)")
	nodes[1].run(protocol.Quorum, "UPDATE sum SET n = n + 4 WHERE k = 1")
	nodes[1].run(protocol.Quorum, "INSERT INTO register (k, v) VALUES (1, 'by two') IF NOT EXISTS")
	time.Sleep(2 * time.Second)
	c.world.SetWeather(simulated.Weather{Delay: 100 * time.Millisecond})
	go func() {
		_ = nodes[0].try(protocol.Quorum, "INSERT INTO register (k, v) VALUES (2, 'accepted') IF NOT EXISTS")
	}()
	for bytes.Count(bytes.Join(c.paxosStates(), nil), []byte("accepted")) < 2 {
		time.Sleep(100 * time.Microsecond)
		synctest.Wait()
	}
	if len(nodes[0].stored("register")) != 2 {
		c.t.Fatal("the last write has been committed")
	}
	c.must(os.CopyFS(target, os.DirFS(dir)))
}
