package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/integration/harness/process"
)

const (
	patience   = 2 * time.Minute
	pollPeriod = 10 * time.Millisecond
)

type node struct {
	process.Member
	datacenter string
}

// factors gives the replicas in each datacenter.
type factors map[string]int

func (f factors) String() string {
	entries := []string{"'class': 'NetworkTopologyStrategy'"}
	for _, datacenter := range slices.Sorted(maps.Keys(f)) {
		entries = append(entries, fmt.Sprintf("'%s': %d", datacenter, f[datacenter]))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// ring is one drill's processes, and its connections to them.
type ring struct {
	options
	ctx      context.Context
	dir      string
	nodes    []*node // all that there have been, in the order of their addresses
	sessions []*gocql.Session
}

func (r *ring) close() {
	for _, session := range r.sessions {
		session.Close()
	}
	for _, n := range r.nodes {
		n.Kill()
	}
}

func (r *ring) host(place int) string {
	address := r.first
	for range place {
		address = address.Next()
	}
	return address.String()
}

// add makes nodes at the next addresses, and does not start them. The first three addresses are the seeds.
func (r *ring) add(count int, datacenter string, flags ...string) []*node {
	seeds := strings.Join([]string{r.host(0), r.host(1), r.host(2)}, ",")
	for range count {
		host := r.host(len(r.nodes))
		for _, port := range []string{"9042", "7000", "7199"} { // a drill must never reach a server that it did not start
			listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
			check(err)
			check(listener.Close())
		}
		r.nodes = append(r.nodes, &node{datacenter: datacenter, Member: process.Member{
			Binary: r.binary, Host: host, Dir: filepath.Join(r.dir, host),
			Flags: slices.Concat([]string{"--seeds", seeds, "--dc", datacenter}, flags, r.flags),
		}})
	}
	return slices.Clone(r.nodes[len(r.nodes)-count:])
}

func (r *ring) launch(nodes ...*node) {
	for _, n := range nodes {
		check(n.Start(r.ctx))
	}
}

func (r *ring) awaitServing(nodes ...*node) {
	for _, n := range nodes {
		r.await(n.Host+" to serve", func() bool {
			require(n.IsRunning(), "%s has stopped", n.Host)
			return n.Logged("Startup complete") > 0
		})
	}
}

func (r *ring) start(nodes ...*node) {
	r.launch(nodes...)
	r.awaitServing(nodes...)
}

func (r *ring) await(what string, isDone func() bool) {
	for began := time.Now(); !isDone(); r.pause(pollPeriod) {
		require(time.Since(began) < patience, "waited %s for %s", patience, what)
	}
}

func (r *ring) pause(length time.Duration) {
	select {
	case <-time.After(length):
	case <-r.ctx.Done():
		check(r.ctx.Err())
	}
}

func (r *ring) open(host string, configure func(*gocql.ClusterConfig)) *gocql.Session {
	cluster := gocql.NewCluster(host)
	cluster.ProtoVersion, cluster.NumConns, cluster.Consistency = 4, 1, gocql.Quorum
	cluster.Timeout, cluster.ConnectTimeout, cluster.ReconnectInterval = 20*time.Second, 5*time.Second, time.Second
	cluster.Logger = log.New(io.Discard, "", 0)
	configure(cluster)
	session, err := cluster.CreateSession()
	check(err)
	r.sessions = append(r.sessions, session)
	return session
}

// through returns a session whose only coordinator is that node.
func (r *ring) through(n *node) *gocql.Session {
	return r.open(n.Host, func(cluster *gocql.ClusterConfig) { cluster.HostFilter = gocql.WhiteListHostFilter(n.Host) })
}

// around returns a session that takes turns among the nodes of that node's datacenter, replicas or not, as they come and go.
func (r *ring) around(n *node) *gocql.Session {
	return r.open(n.Host, func(cluster *gocql.ClusterConfig) { cluster.HostFilter = gocql.DataCentreHostFilter(n.datacenter) })
}

func (r *ring) hostID(n *node) (id string) {
	check(r.through(n).Query("SELECT host_id FROM system.local").Scan(&id))
	return id
}

// placement returns the function that gives a key's replicas among some nodes. It is worked out here from their
// tokens, so that it does not depend on what is being tested. Each datacenter has one rack.
func (r *ring) placement(nodes []*node, replication factors) func(k int) []*node {
	owners := map[int64]*node{}
	for _, n := range nodes {
		var texts []string
		check(r.through(n).Query("SELECT tokens FROM system.local").Scan(&texts))
		for _, text := range texts {
			token, err := strconv.ParseInt(text, 10, 64)
			check(err)
			owners[token] = n
		}
	}
	tokens := slices.Sorted(maps.Keys(owners))
	return func(k int) (replicas []*node) {
		first, _ := slices.BinarySearch(tokens, int64(mutation.TokenOf(binary.BigEndian.AppendUint32(nil, uint32(k)))))
		wanted := maps.Clone(replication)
		for i := range tokens {
			if n := owners[tokens[(first+i)%len(tokens)]]; wanted[n.datacenter] > 0 && !slices.Contains(replicas, n) {
				replicas = append(replicas, n)
				wanted[n.datacenter]--
			}
		}
		return replicas
	}
}
