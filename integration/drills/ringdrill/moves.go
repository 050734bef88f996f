package main

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// move is a change of who holds what, made under load.
type move struct {
	*ring
	*traffic
	// members and replication are what the ring should have in the end.
	members     []*node
	replication factors
	began       time.Time
}

// beginMove starts a ring, fills it, and leaves it under load.
func beginMove(r *ring, nodes, replicas int) *move {
	m := &move{ring: r, members: r.add(nodes, "dc1"), replication: factors{"dc1": replicas}}
	r.start(m.members...)
	m.traffic = newTraffic(r, "drill", r.around(m.members[1]), m.replication, r.partitions)
	m.traffic.start()
	r.undisturbed("before", m.traffic)
	m.began = time.Now()
	return m
}

func (m *move) enlist(count int, datacenter string, flags ...string) []*node {
	added := m.add(count, datacenter, flags...)
	m.members = append(m.members, added...)
	return added
}

func (m *move) dismiss(gone *node) {
	m.members = slices.DeleteFunc(slices.Clone(m.members), func(n *node) bool { return n == gone })
}

// inBackground starts a job that the drill may cut off by killing its node.
func inBackground(job func() error) <-chan error {
	outcome := make(chan error, 1)
	go func() { outcome <- job() }()
	return outcome
}

func (m *move) command(n *node, arguments ...string) <-chan error {
	return inBackground(func() error { _, err := n.Tool(m.ctx, "nodetool", arguments...); return err })
}

// awaitMidway returns a node's progress once it is within the large table, which by its name has the last third of the ranges.
func (m *move) awaitMidway(worker *node, hasFinished func() bool) (progress string) {
	progressLine := regexp.MustCompile(regexp.QuoteMeta(worker.Host) + ` is [a-z ]+: ((\d+) of (\d+) ranges, (\d+) bytes)`)
	m.await(worker.Host+" to be midway", func() bool {
		require(worker.IsRunning(), "%s has stopped", worker.Host)
		require(!hasFinished(), tooQuick, worker.Host)
		witness := worker
		if worker.Logged("Admin port open") == 0 { // it is joining, and others know its progress as of its last ping
			witness = m.nodes[1]
		}
		output, err := witness.Tool(m.ctx, "nodetool", "netstats")
		check(err)
		match := progressLine.FindStringSubmatch(output)
		if match == nil {
			return false
		}
		done, _ := strconv.Atoi(match[2])
		total, _ := strconv.Atoi(match[3])
		copied, _ := strconv.Atoi(match[4])
		progress = match[1]
		return done < total && (3*done > 2*total || copied > m.options.partitions*rowsPerPartition*paddingBytes/4)
	})
	return progress
}

const (
	receivedAll = "Received this node's new ranges"
	tooQuick    = "%s finished before it could be caught midway: raise -partitions"
)

// interrupt kills a node while one, perhaps the same, is receiving data, and starts it again after a while.
func (m *move) interrupt(receiver, victim *node) {
	received := receiver.Logged(receivedAll)
	hasFinished := func() bool { return receiver.Logged(receivedAll) > received }
	progress := m.awaitMidway(receiver, hasFinished)
	victim.Kill()
	require(!hasFinished(), tooQuick, receiver.Host)
	report("killed %s when %s had received %s", victim.Host, receiver.Host, progress)
	m.pause(time.Second)
	m.launch(victim)
}

var statusLine = regexp.MustCompile(`(?m)^([UD][NLJM]) +(\S+)`)

// awaitRest returns when every member lists just the members, all up and normal, and knows of no move.
func (m *move) awaitRest() {
	m.awaitServing(m.members...)
	var want []string
	for _, n := range m.members {
		want = append(want, "UN "+n.Host)
	}
	slices.Sort(want)
	for _, n := range m.members {
		m.await(n.Host+" to see the move finished", func() bool {
			status, err := n.Tool(m.ctx, "nodetool", "status")
			check(err)
			var listed []string
			for _, match := range statusLine.FindAllStringSubmatch(status, -1) {
				listed = append(listed, match[1]+" "+match[2])
			}
			slices.Sort(listed)
			activity, err := n.Tool(m.ctx, "nodetool", "netstats")
			check(err)
			return slices.Equal(listed, want) && strings.Contains(activity, "Not sending any streams.")
		})
	}
}

// driverLag is how long gocql takes to act on an event. It then closes connections, with the requests on them.
const driverLag = 3 * time.Second

func (m *move) finish() {
	m.awaitRest()
	report("finished after %s", since(m.began))
	m.pause(driverLag)
	m.endPhase("during")
	m.undisturbed("after", m.traffic)
	m.stop()
	m.verifyCopies(m.members, m.replication)
	m.verify()
}

func join(r *ring) {
	m := beginMove(r, 3, 3)
	newcomer := m.enlist(1, "dc1")[0]
	r.launch(newcomer)
	m.interrupt(newcomer, newcomer)
	m.finish()
}

// decommission kills the founder while another node is taking its ranges.
func decommission(r *ring) {
	m := beginMove(r, 4, 3)
	leaver, receiver := r.nodes[0], r.nodes[2]
	outcome := m.command(leaver, "decommission")
	m.interrupt(receiver, leaver)
	require(<-outcome != nil, "nodetool decommission reported success for a node that was killed midway")
	m.dismiss(leaver)
	m.finish()
	require(leaver.Logged("has left its ring") > 0, "%s does not know that it has left", leaver.Host)
}

// removeNode kills the node that was given the command, which also receives some of the dead founder's ranges.
func removeNode(r *ring) {
	m := beginMove(r, 5, 3)
	dead, remover := r.nodes[0], r.nodes[2]
	id := r.hostID(dead)
	m.lose(dead)
	m.command(remover, "removenode", id)
	m.interrupt(remover, remover)
	m.finish()
}

// lose kills a node for good, and lets it miss some writes.
func (m *move) lose(dead *node) {
	dead.Kill()
	check(os.RemoveAll(dead.Dir))
	m.dismiss(dead)
	m.pause(m.calm)
	m.endPhase("one node lost")
	m.began = time.Now()
}

func replace(r *ring) {
	m := beginMove(r, 4, 3)
	m.lose(r.nodes[0])
	successor := m.enlist(1, "dc1", "--replace", r.nodes[0].Host)[0]
	r.launch(successor)
	m.interrupt(successor, successor)
	m.finish()
}

// wipe has the first seed come back empty, at its old address.
func wipe(r *ring) {
	m := beginMove(r, 3, 3)
	founder := r.nodes[0]
	m.lose(founder)
	m.members = append(m.members, founder)
	r.launch(founder)
	m.interrupt(founder, founder)
	m.finish()
}

func cleanup(r *ring) {
	m := beginMove(r, 3, 3)
	r.start(m.enlist(2, "dc1")...)
	m.awaitRest()
	m.endPhase("as two nodes joined")
	worker := r.nodes[0]
	before := m.foreignPartitions(worker)
	m.began = time.Now()
	outcome := m.command(worker, "cleanup", m.keyspace, "counters", "registers", "rows") // in the order of a move
	progress := m.awaitMidway(worker, func() bool {
		select {
		case err := <-outcome:
			check(err)
			return true
		default:
			return false
		}
	})
	worker.Kill()
	require(<-outcome != nil, tooQuick, worker.Host)
	r.start(worker)
	left := m.foreignPartitions(worker)
	require(left > 0, tooQuick, worker.Host)
	report("killed %s when it had cleaned %s; of %d partitions that were not its own, %d were left", worker.Host, progress, before, left)
	for _, n := range m.members {
		check(<-m.command(n, "cleanup"))
	}
	m.finish()
	for _, n := range m.members {
		left := m.foreignPartitions(n)
		require(left == 0, "%s still stores %d partitions that are not its own", n.Host, left)
	}
	report("no node stores a partition that is not its own")
}

// foreignPartitions counts those that a node stores, and is not a replica of.
func (m *move) foreignPartitions(n *node) (count int) {
	dump, err := n.Tool(m.ctx, "dump", m.keyspace+".rows")
	check(err)
	var stored []struct{ Partition struct{ Key []json.Number } }
	check(json.Unmarshal([]byte(dump), &stored))
	require(len(stored) > 0, "%s stores nothing", n.Host)
	replicasOf := m.placement(m.members, m.replication)
	for _, entry := range stored {
		k, err := strconv.Atoi(entry.Partition.Key[0].String())
		check(err)
		if !slices.Contains(replicasOf(k), n) {
			count++
		}
	}
	return count
}

func moreReplicas(r *ring) { beginMove(r, 5, 3).changeReplication(factors{"dc1": 5}, r.nodes[2]) }

func fewerReplicas(r *ring) { beginMove(r, 5, 5).changeReplication(factors{"dc1": 3}, r.nodes[2]) }

func addDatacenter(r *ring) {
	m := beginMove(r, 3, 3)
	added := m.enlist(3, "dc2")
	r.start(added...)
	m.awaitRest()
	m.changeReplication(factors{"dc1": 3, "dc2": 3}, added[0])
}

func (m *move) changeReplication(replication factors, receiver *node) {
	m.replication, m.began = replication, time.Now()
	session := m.through(m.members[0])
	outcome := inBackground(session.Query(m.inKeyspace("ALTER KEYSPACE @ WITH replication = " + replication.String())).Exec)
	m.interrupt(receiver, receiver)
	check(<-outcome)
	m.finish()
}
