package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/gocql/gocql"
)

// rounds is how often the servers take turns, so that a disturbance of the machine does not fall on one of them.
const rounds = 3

// workload is a query with one marker, which selects an id and a note.
type workload struct {
	name, statement string
	// draw returns a value for the marker, and the ids of the exact answer.
	draw                    func(*rand.Rand) (any, []int)
	leastRatio, leastRecall float64
}

// judge takes cassd's result, and Cassandra's if there is one.
func (w workload) judge(results []result) (missed error) {
	if recall := results[0].recall(); recall < w.leastRecall {
		missed = fmt.Errorf("%s: recall is %.4f, and the target is %g", w.name, recall, w.leastRecall)
	}
	if len(results) > 1 && results[0].rate() < w.leastRatio*results[1].rate() {
		missed = errors.Join(missed, fmt.Errorf("%s: the target is %g times Cassandra's rate", w.name, w.leastRatio))
	}
	return missed
}

type result struct {
	elapsed       time.Duration
	latencies     []time.Duration
	found, wanted int
}

func (r *result) add(other result) {
	r.elapsed, r.found, r.wanted = r.elapsed+other.elapsed, r.found+other.found, r.wanted+other.wanted
	r.latencies = append(r.latencies, other.latencies...)
}

func (r *result) rate() float64   { return float64(len(r.latencies)) / r.elapsed.Seconds() }
func (r *result) recall() float64 { return float64(r.found) / float64(r.wanted) }

func (r *result) latency(quantile float64) time.Duration {
	slices.Sort(r.latencies)
	return r.latencies[int(quantile*float64(len(r.latencies)))].Round(time.Microsecond)
}

type schedule struct {
	clients       int
	warmUp, round time.Duration
}

// run returns a result for each session. In a round, all of them get the same queries in the same order.
func (s schedule) run(w workload, sessions []*gocql.Session) ([]result, error) {
	results := make([]result, len(sessions))
	w.draw(rand.New(rand.NewPCG(0, 0))) // the first draw may have to work the answers out
	for round := range 1 + rounds {
		for i, session := range sessions {
			length := s.round
			if round == 0 {
				length = s.warmUp
			}
			r, err := s.runClients(w, session, round, length)
			if err != nil {
				return nil, err
			}
			if round > 0 {
				results[i].add(r)
			}
		}
	}
	return results, nil
}

func (s schedule) runClients(w workload, session *gocql.Session, round int, length time.Duration) (result, error) {
	parts, failures := make([]result, s.clients), make([]error, s.clients)
	var clients sync.WaitGroup
	began := time.Now()
	for i := range parts {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(uint64(round), uint64(i)))
			for more := true; more; more = failures[i] == nil && time.Since(began) < length {
				failures[i] = parts[i].ask(w, session, random)
			}
		})
	}
	clients.Wait()
	total := result{elapsed: time.Since(began)}
	for _, part := range parts {
		total.add(part)
	}
	return total, errors.Join(failures...)
}

func (r *result) ask(w workload, session *gocql.Session, random *rand.Rand) error {
	argument, wanted := w.draw(random)
	began := time.Now()
	iter := session.Query(w.statement, argument).Iter()
	var id int
	var note []byte
	got := make([]int, 0, len(wanted))
	for iter.Scan(&id, &note) {
		got = append(got, id)
	}
	if err := iter.Close(); err != nil {
		return err
	}
	r.latencies = append(r.latencies, time.Since(began))
	if len(got) != len(wanted) {
		return fmt.Errorf("%d rows came back, not %d: was the data loaded with the same flags?", len(got), len(wanted))
	}
	r.wanted += len(wanted)
	for _, id := range wanted {
		if slices.Contains(got, id) {
			r.found++
		}
	}
	return nil
}
