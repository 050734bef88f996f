package system

import (
	"github.com/cassd/cassd/ring"
)

// Pool is a kind of work, under the name of the thread pool that does it in Cassandra.
type Pool struct {
	Name                       string
	Active, Pending, Completed int64
}

// Pools returns the work that a node counts, given its unfinished requests and the number of those that have ended. A read
// or a write of the store is a part of its request, so only those that have ended are counted.
func Pools(r *ring.Ring, queries []Query, answered int64) []Pool {
	requests := Pool{Name: "Native-Transport-Requests", Completed: answered}
	for _, query := range queries {
		if query.Running > 0 {
			requests.Active++
		} else {
			requests.Pending++
		}
	}
	reads, writes := Pool{Name: "ReadStage"}, Pool{Name: "MutationStage"}
	for _, keyspace := range r.State().Schema {
		for _, table := range keyspace.Tables {
			if usage := r.Usage(table); usage != nil {
				reads.Completed += usage.ReadNanos.Read().Count
				writes.Completed += usage.WriteNanos.Read().Count
			}
		}
	}
	store := r.Store().Statistics()
	return []Pool{
		{Name: "CompactionExecutor", Active: store.RunningCompactions, Completed: store.Compactions},
		{Name: "MemtableFlushWriter", Active: store.RunningFlushes, Completed: store.Flushes},
		writes, requests, reads,
	}
}

// threadPools shows no blocked tasks: a client that sends too much is not read from, so nothing waits for room in a queue.
func (s *scan) threadPools() {
	var answered int64
	if s.Answered != nil {
		answered = s.Answered()
	}
	for _, pool := range Pools(s.Ring, ask(s.Queries), answered) {
		s.add(row{
			"name": text(pool.Name), "active_tasks": integer(int(pool.Active)), "pending_tasks": integer(int(pool.Pending)),
			"completed_tasks": bigint(pool.Completed), "blocked_tasks": bigint(0), "blocked_tasks_all_time": bigint(0),
		})
	}
}
