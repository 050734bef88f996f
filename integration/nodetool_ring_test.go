package integration

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/ring/rpc/simulated"
	"github.com/cassd/cassd/server/node"
)

// managedRing is nodes on a simulated network, where the one at index i is known as 127.0.2.(i+1).
type managedRing struct {
	t     *testing.T
	world *simulated.World
	nodes []managed
}

func managedAddress(i int) string { return fmt.Sprintf("127.0.2.%d:7000", i+1) }

func startManagedRing(t *testing.T, configs ...node.Config) *managedRing {
	r := &managedRing{t: t, world: simulated.NewWorld(1)}
	for _, config := range configs {
		r.add(config)
	}
	return r
}

func (r *managedRing) add(config node.Config) managed {
	address := managedAddress(len(r.nodes))
	config.Ring = node.RingConfig{
		Seeds: []string{managedAddress(0)}, Network: r.world.Host(address), Address: netip.MustParseAddrPort(address),
	}
	r.nodes = append(r.nodes, startManaged(r.t, config))
	return r.nodes[len(r.nodes)-1]
}

// session sends every statement to this node, at ALL.
func (m managed) session() *gocql.Session { return m.sessionIn("") }

func (m managed) sessionIn(keyspace string) *gocql.Session {
	return connect(m.T, m.Addr(), func(c *gocql.ClusterConfig) {
		c.Keyspace = keyspace
		c.Consistency, c.DisableInitialHostLookup, c.Events.DisableTopologyEvents = gocql.All, true, true
		c.HostFilter = gocql.HostFilterFunc(func(host *gocql.HostInfo) bool { return host.ConnectAddressAndPort() == m.Addr() })
	})
}

// await repeats a command until what it prints matches a pattern.
func (m managed) await(commandLine, pattern string) {
	m.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if output := m.nodetool(commandLine); regexp.MustCompile(pattern).MatchString(output) {
			return
		} else if time.Now().After(deadline) {
			m.Fatalf("%s never matched %q:\n%s", commandLine, pattern, output)
		}
	}
}

func (m managed) refuses(commandLine string, exit int, phrase string) {
	m.Helper()
	if got := m.try(commandLine); got.Exit != exit || !strings.Contains(got.Stdout+got.Stderr, phrase) {
		m.Errorf("%s: want status %d and %q, got %+v", commandLine, exit, phrase, got)
	}
}

func (m managed) hostID() string { return strings.Fields(m.nodetool("info"))[2] }

func (m managed) storedPartitions() int {
	return int(m.figure("tablestats ks.t", "partitions (estimate)"))
}

func fillReplicated(t *testing.T, session *gocql.Session, replication string, rows int) {
	execute(t, session, "CREATE KEYSPACE ks WITH replication = "+replication)
	execute(t, session, "CREATE TABLE ks.t (k int PRIMARY KEY)")
	for k := range rows {
		execute(t, session, "INSERT INTO ks.t (k) VALUES (?)", k)
	}
}

func TestNodetoolGrowsAndShrinksARing(t *testing.T) {
	t.Parallel()
	r := startManagedRing(t, node.Config{}, node.Config{})
	first, session := r.nodes[0], r.nodes[0].session()
	fillReplicated(t, session, "{'class': 'SimpleStrategy', 'replication_factor': 2}", 60)
	first.refuses("decommission", 1, "Unsupported operation: Not enough live nodes to maintain replication factor in keyspace ks")

	added := r.add(node.Config{})
	first.await("netstats", "^Mode: NORMAL\nNot sending any streams.\nRead Repair")
	same(t, first.storedPartitions(), 60)
	stored := 0
	for _, m := range r.nodes {
		m.await("netstats", "Not sending")
		m.nodetool("cleanup -j 2 ks")
		m.nodetool("compact")
		stored += m.storedPartitions()
	}
	same(t, stored, 2*60)
	first.refuses("removenode "+added.hostID(), 2, "is alive and owns this ID")
	first.refuses("removenode "+first.hostID(), 2, "Cannot remove self")

	added.nodetool("decommission")
	added.expect("netstats", "Mode: DECOMMISSIONED\n")
	added.expect("info", "Bootstrap state        : DECOMMISSIONED")
	added.expect("decommission", "already decommissioned")
	added.await("statusgossip", "not running")
	_, health := added.get("/healthz")
	same(t, health, "this node has left its ring\n")
	first.await("status", `Rack *\n(UN  127.0.2.[12] .* 100.0% .*\n){2}\n$`)
	same(t, first.storedPartitions(), 60)
}

func TestNodetoolRepairsAndRebuilds(t *testing.T) {
	t.Parallel()
	east := node.Config{Datacenter: "east"}
	east.Hints.Disabled = true
	r := startManagedRing(t, east, east, node.Config{Datacenter: "west"})
	first, west, session := r.nodes[0], r.nodes[2], r.nodes[0].session()
	fillReplicated(t, session, "{'class': 'NetworkTopologyStrategy', 'east': 2}", 20)
	execute(t, session, "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'east': 2, 'west': 1}")
	west.nodetool("rebuild east")
	same(t, west.storedPartitions(), 20)

	// Without hints, only these commands can mend a missed write.
	miss := func(k int) {
		r.world.Sever(managedAddress(0), managedAddress(2))
		first.await("status", `DN  127.0.2.3 `)
		must(t, session.Query("INSERT INTO ks.t (k) VALUES (?)", k).Consistency(gocql.LocalQuorum).Exec())
		first.expect("netstats", "Tables that need nodetool repair on 127.0.2.3, since hints were skipped: 1")
		first.refuses("repair", 2, "Endpoint not alive")
		first.expect("repair -local -pr ks t", "Repair completed successfully: 0 of")
		first.expect("repair -hosts 127.0.2.1,127.0.2.2", "Repair completed successfully: 0 of")
		first.expect("repair -force", "Repair completed successfully: 0 of")
		r.world.Heal()
		first.await("status", `UN  127.0.2.3 `)
		west.await("status", `UN  127.0.2.1 `)
	}
	miss(20)
	first.expect("repair --full -dc east -dc west", "Repair completed successfully: 1 of")
	same(t, west.storedPartitions(), 21)
	miss(21)
	first.nodetool("rebuild")
	same(t, west.storedPartitions(), 21)
	west.nodetool("rebuild -ks ks east")
	same(t, west.storedPartitions(), 22)
	first.refuses("repair -dc west", 2, "the local data center must be part of the repair")
	first.refuses("repair -hosts 127.0.2.2 -hosts 127.0.2.3", 2, "The current host must be part of the repair")
	first.refuses("repair -hosts 127.0.2.1", 2, "do not share range")

	var token int64
	must(t, session.Query("SELECT token(k) FROM ks.t WHERE k = 0").Scan(&token))
	execute(t, session, "TRUNCATE ks.t")
	miss(0)
	only := fmt.Sprintf("repair -st %d -et %d", token-1, token)
	first.expect(fmt.Sprintf("repair -st %d -et %d", token, token-1), "successfully: 0 of")
	first.expect(only+" --pull -hosts 127.0.2.1,127.0.2.3", "successfully: ")
	same(t, west.storedPartitions(), 0)
	first.expect("netstats", "Tables that need nodetool repair on 127.0.2.3")
	first.expect(only, "successfully: 1 of 1 ranges")
	same(t, west.storedPartitions(), 1)
}

func TestNodetoolFollowsARemoval(t *testing.T) {
	t.Parallel()
	r := startManagedRing(t, make([]node.Config, 5)...)
	first, session := r.nodes[0], r.nodes[0].session()
	fillReplicated(t, session, "{'class': 'SimpleStrategy', 'replication_factor': 5}", 5)
	first.expect("removenode status", "RemovalStatus: No token removals in process.\n")
	dead := r.nodes[4].hostID()
	for i := range 3 {
		r.world.Sever(managedAddress(i), managedAddress(3))
	}
	must(t, r.nodes[4].Close())
	first.await("status", `DN  127.0.2.4 .*\nDN  127.0.2.5 `)
	must(t, session.Query("INSERT INTO ks.t (k) VALUES (9)").Consistency(gocql.Quorum).Exec())
	first.await("netstats", `Hints pending for 127.0.2.4: \d+ bytes`)
	_, metrics := first.get("/metrics")
	const gauges = `(?s)\ncassd_ring_hint_bytes [1-9].*\ncassd_ring_members_down 2\n.*\ncassd_ring_members_up 3\n.*\ncassd_ring_moving 0\n`
	same(t, regexp.MustCompile(gauges).MatchString(metrics), true)

	// The removal cannot end until the node that is cut off returns, which it does once the tool has said so.
	host, port, _ := net.SplitHostPort(first.AdminAddr())
	outcome := nodetool.Follow(t.Context(), []string{"-h", host, "-p", port, "removenode", dead}, "", func(line string) {
		if strings.Contains(line, "Move: removing 127.0.2.5; Step 1 of 2") && strings.Contains(line, "127.0.2.4 (down)") {
			first.expect("status", "DL  127.0.2.5 ")
			first.expect("removenode status", "Waiting for replication confirmation from [", "127.0.2.4 (down)]")
			r.world.Heal()
		}
	})
	same(t, outcome, nodetool.Outcome{})
	first.await("status", `Rack *\n(UN .*\n){4}\n$`)
}

func TestViewBuildStatusHasEveryMember(t *testing.T) {
	t.Parallel()
	r := startManagedRing(t, make([]node.Config, 3)...)
	session := r.nodes[0].session()
	fillReplicated(t, session, "{'class': 'SimpleStrategy', 'replication_factor': 2}", 5)
	must(t, r.nodes[2].Close())
	r.nodes[0].await("status", "DN ")
	execute(t, session, "CREATE MATERIALIZED VIEW ks.v AS SELECT * FROM ks.t WHERE k IS NOT NULL PRIMARY KEY (k)")
	var statuses string
	for deadline := time.Now().Add(patience); statuses != "STARTED,SUCCESS,SUCCESS"; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("with one node of three down, the statuses stay", statuses)
		}
		statuses = strings.Join(sortedTexts(t, session, "SELECT status FROM system_distributed.view_build_status"), ",")
	}
}
