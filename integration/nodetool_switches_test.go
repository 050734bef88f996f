package integration

import (
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/cassd/cassd/server/node"
)

// condition sums up what a probe can learn of the node.
func (m managed) condition() string {
	m.Helper()
	response, err := http.Get("http://" + m.AdminAddr() + "/healthz")
	must(m, err)
	must(m, response.Body.Close())
	port := "closed"
	if socket, err := net.Dial("tcp", m.Addr()); err == nil {
		port = "open"
		must(m, socket.Close())
	}
	info := strings.Split(m.nodetool("info"), "\n")
	return strings.Join(strings.Fields(strings.Join([]string{
		port, response.Status[:3], "binary", m.nodetool("statusbinary"), "gossip", m.nodetool("statusgossip"), info[1], info[2],
	}, " ")), " ")
}

const (
	allOn     = "open 200 binary running gossip running Gossip active : true Native Transport active: true"
	binaryOff = "closed 503 binary not running gossip running Gossip active : true Native Transport active: false"
	gossipOff = "open 503 binary running gossip not running Gossip active : false Native Transport active: true"
	allOff    = "closed 503 binary not running gossip not running Gossip active : false Native Transport active: false"
)

func TestProbesFollowTheSwitches(t *testing.T) {
	m := startManaged(t, node.Config{StartsSuspended: true})
	same(t, m.condition(), binaryOff)
	m.nodetool("enablebinary")
	execute(t, openKeyspace(t, m.Addr()), "CREATE TABLE t (k int PRIMARY KEY)")
	for _, step := range [][2]string{
		{"enablebinary", allOn}, {"disablebinary", binaryOff}, {"disablebinary", binaryOff}, {"disablegossip", allOff},
		{"enablebinary", gossipOff}, {"enablegossip", allOn},
	} {
		m.nodetool(step[0])
		same(t, m.condition(), step[1])
	}
	same(t, countRows(t, m.session(), "ks.t"), 0)
	m.nodetool("disablebinary")
	m.expect("clientstats", "Total connected clients: 0\n")
	m.expect("netstats", "Mode: NORMAL\n")
	m.nodetool("drain")
	m.refuses("enablebinary", 1, "the node was drained")
	m.refuses("stopdaemon", 1, "not supported")
	same(t, m.condition(), allOff)
}

func TestThePortForTLSFollowsTheSwitch(t *testing.T) {
	secure := freeRingAddress(t)
	m := startManaged(t, node.Config{TLSConfig: new(tls.Config), TLSListen: secure})
	for _, command := range []string{"disablebinary", "enablebinary"} {
		m.nodetool(command)
		socket, err := net.Dial("tcp", secure)
		same(t, err == nil, command == "enablebinary")
		if err == nil {
			must(t, socket.Close())
		}
	}
	m.refuses("reloadssl", 1, "only when it starts")
}

func TestANodeWithoutClientsIsStillAReplica(t *testing.T) {
	t.Parallel()
	r := startManagedRing(t, node.Config{StartsSuspended: true}, node.Config{})
	first, second := r.nodes[0], r.nodes[1]
	second.await("gossipinfo", `(?s)^/127.0.2.1\n.*RPC_READY:\d+:false.*/127.0.2.2\n.*RPC_READY:\d+:true`)
	fillReplicated(t, second.session(), "{'class': 'SimpleStrategy', 'replication_factor': 2}", 3)
	same(t, first.storedPartitions(), 3)
	first.nodetool("enablebinary")
	same(t, strings.Count(second.nodetool("gossipinfo"), ":true"), 2)
	same(t, countRows(t, first.session(), "ks.t"), 3)
	second.expect("describering ks", "endpoints:[127.0.2.1, 127.0.2.2]", "endpoints:[127.0.2.2, 127.0.2.1]")
	second.await("failuredetector", `\n/127.0.2.1, +0\.\d{8}\n$`)
	second.expect("getseeds", ": /127.0.2.1:7000\n")
}

func TestHintsForANodeWhoseGossipIsOff(t *testing.T) {
	t.Parallel()
	r := startManagedRing(t, node.Config{}, node.Config{}, node.Config{})
	quiet, busy := r.nodes[0], r.nodes[1]
	fillReplicated(t, busy.session(), "{'class': 'SimpleStrategy', 'replication_factor': 3}", 0)
	miss := func(key string) {
		quiet.nodetool("disablegossip")
		busy.expect("status", "DN  127.0.2.1 ")
		must(t, busy.RunCQL(t.Context(), "write", "INSERT INTO ks.t (k) VALUES ("+key+")"))
	}
	rejoin := func() {
		quiet.nodetool("enablegossip")
		busy.expect("status", "UN  127.0.2.1 ")
	}

	busy.nodetool("pausehandoff")
	miss("1")
	busy.expect("gossipinfo", ":shutdown,true")
	quiet.refuses("decommission -f", 1, "gossip is disabled")
	same(t, countRows(t, quiet.session(), "ks.t") > 0, true) // it still coordinates, at ALL, and so repairs itself
	must(t, busy.RunCQL(t.Context(), "more", "CREATE TABLE ks.other (k int PRIMARY KEY); INSERT INTO ks.t (k) VALUES (2)"))
	rejoin()
	busy.await("listpendinghints", ` 127.0.2.1 .* UP `)
	same(t, quiet.storedPartitions(), 1)
	busy.nodetool("resumehandoff")
	busy.await("listpendinghints", "does not have any")
	same(t, quiet.storedPartitions(), 2)

	miss("3")
	busy.await("listpendinghints", ` 127.0.2.1 .* DOWN `)
	busy.nodetool("truncatehints 127.0.2.1")
	busy.expect("netstats", "Tables that need nodetool repair on 127.0.2.1")
	busy.nodetool("disablehintsfordc datacenter1")
	miss("4")
	busy.nodetool("enablehintsfordc datacenter1")
	busy.nodetool("disablehandoff")
	miss("5")
	busy.expect("listpendinghints", "does not have any")
	rejoin()
	same(t, quiet.storedPartitions(), 2)
	quiet.nodetool("repair ks")
	same(t, quiet.storedPartitions(), 5)
	same(t, quiet.condition(), allOn)
}
