package main

import (
	"errors"
	"slices"
	"time"

	"github.com/gocql/gocql"
)

const maxCatchUp = 30 * time.Second

// outage kills the founder of a ring of three, and brings it back.
func outage(r *ring) {
	nodes, replication := r.add(3, "dc1"), factors{"dc1": 3}
	founder, began := nodes[0], time.Now()
	r.start(nodes...)
	second := r.through(nodes[1])
	check(second.Query("CREATE KEYSPACE early WITH replication = " + replication.String()).Exec())
	check(second.Query("CREATE TABLE early.t (k int PRIMARY KEY)").Exec())
	writeAll := func(session *gocql.Session) error {
		return session.Query("INSERT INTO early.t (k) VALUES (1)").Consistency(gocql.All).Exec()
	}
	for _, n := range nodes {
		check(writeAll(r.through(n)))
	}
	report("three nodes started at once had a table, and each had served ALL, after %s", since(began))

	t := newTraffic(r, "drill", r.around(nodes[1]), replication, r.partitions)
	t.start()
	r.undisturbed("all up", t)
	founder.Kill()
	began = time.Now()
	r.await("ALL to be Unavailable", func() bool {
		err := writeAll(second)
		require(err != nil, "a write at ALL succeeded with a replica dead")
		refusal, is := errors.AsType[*gocql.RequestErrUnavailable](err)
		return is && refusal.Required == 3 && refusal.Alive == 2
	})
	report("ALL was Unavailable %s after the founder was killed", since(began))
	check(second.Query("CREATE TABLE early.missed (k int PRIMARY KEY)").Exec())
	check(second.Query("INSERT INTO early.missed (k) VALUES (1)").Exec())
	report("a new table had been made and written after %s", since(began))
	r.pause(r.calm)
	t.endPhase("as the founder died")
	r.undisturbed("founder down", t)
	t.stop()

	began = time.Now()
	r.start(founder)
	alone := reader{t, r.through(founder), gocql.One}
	for {
		asked := since(began)
		err := errors.Join(alone.compare(), alone.session.Query("SELECT k FROM early.missed").Consistency(gocql.One).Scan(new(int)))
		if err == nil {
			report("the founder's own copy was whole in a reading from %s to %s after its restart", asked, since(began))
			break
		}
		require(asked < maxCatchUp, "%s after the founder's restart: %w", asked, err)
	}
	// Were its reads not of its own copy, they would fail now.
	nodes[1].Kill()
	nodes[2].Kill()
	check(alone.compare())
	report("it is whole with the other two killed")
}

// datacenters kills one datacenter of three, with the founder, and two of the five nodes in each of the others.
func datacenters(r *ring) {
	replication := factors{"dc1": 5, "dc2": 5, "dc3": 5}
	sites := [][]*node{r.add(5, "dc1"), r.add(5, "dc2"), r.add(5, "dc3")}
	began := time.Now()
	r.start(r.nodes...)
	report("15 nodes started at once were serving after %s", since(began))
	r.pause(r.calm)
	idle := r.memory()
	check(idle.err)
	report("idle: %s", idle)

	peak := r.watchMemory()
	var loads []*traffic
	for _, site := range sites {
		t := newTraffic(r, site[0].datacenter, r.around(site[4]), replication, r.partitions/10)
		t.level, t.serial = gocql.LocalQuorum, gocql.LocalSerial
		loads = append(loads, t)
	}
	for _, t := range loads {
		t.start()
	}
	r.undisturbed("all up", loads...)
	report("peak under load: %s", peak())

	victims := slices.Concat(sites[0], sites[1][:2], sites[2][:2])
	for _, n := range victims {
		n.Kill()
	}
	loads[0].stop()
	r.pause(r.calm)
	for _, t := range loads[1:] {
		t.endPhase("as nine nodes died")
	}
	r.undisturbed("nine nodes down", loads[1:]...)
	for _, t := range loads[1:] {
		t.stop()
		t.verify()
	}

	r.start(victims...)
	for i, t := range loads { // what the lost datacenter had acknowledged may have been nowhere else
		t.session = r.around(sites[i][0])
		t.verify()
	}
}

// undisturbed lets some traffic run for a while, in which no request may fail.
func (r *ring) undisturbed(phase string, loads ...*traffic) {
	r.pause(r.calm)
	for _, t := range loads {
		require(t.endPhase(phase) == 0, "requests failed while nothing was happening")
	}
}
