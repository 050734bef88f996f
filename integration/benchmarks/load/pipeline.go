package main

import (
	"log"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const maxFill = time.Hour

// A request appends one EXECUTE body and returns the test for its answer, or nil when it has no more to send.
type request func(body []byte, random *rand.Rand) ([]byte, func(answer []byte) bool)

// pipeline opens a connection for each of the targets, and keeps depth requests in flight on each until the time is up or
// next has no more.
func pipeline(targets []string, depth int, next request) runner {
	return func(limit time.Duration) (int, []time.Duration) {
		var group sync.WaitGroup
		perConnection := make([][]time.Duration, len(targets))
		deadline := time.Now().Add(limit)
		for i, target := range targets {
			group.Go(func() {
				c := must(dial(target))
				perConnection[i] = drive(c, depth, deadline, next)
				check(c.Close())
			})
		}
		group.Wait()
		latencies := slices.Concat(perConnection...)
		return len(latencies), latencies
	}
}

func drive(c *conn, depth int, deadline time.Time, next request) (latencies []time.Duration) {
	random := rand.New(rand.NewPCG(rand.Uint64(), 0))
	sent, accepts := make([]time.Time, depth), make([]func([]byte) bool, depth)
	var body []byte
	outstanding := 0
	send := func(stream uint16, now time.Time) {
		body, accepts[stream] = next(body[:0], random)
		if accepts[stream] != nil {
			c.queue(requestVersion, stream, opExecute, body)
			sent[stream] = now
			outstanding++
		}
	}
	for stream := range depth {
		send(uint16(stream), time.Now())
	}
	for outstanding > 0 {
		if c.in.Buffered() == 0 && len(c.out) > 0 {
			check(c.flush())
		}
		stream, answer, err := c.receive()
		if err != nil {
			log.Fatalf("%s: %v", c.RemoteAddr(), err)
		}
		outstanding--
		if !accepts[stream](answer) {
			log.Fatalf("%s: wrong answer: %.200x", c.RemoteAddr(), answer)
		}
		now := time.Now()
		latencies = append(latencies, now.Sub(sent[stream]))
		if now.Before(deadline) {
			send(stream, now)
		}
	}
	return latencies
}

// fill writes the rows from 0 up to count.
func fill(targets []string, count uint64, row func(body []byte, i uint64) []byte) {
	var next atomic.Uint64
	pipeline(targets, *inFlight, func(b []byte, _ *rand.Rand) ([]byte, func([]byte) bool) {
		i := next.Add(1) - 1
		if i >= count {
			return b, nil
		}
		return row(b, i), anyAnswer
	})(maxFill)
}

// repeat runs step, which says how many operations it did, back to back until the time is up.
func repeat(step func() int) runner {
	return func(limit time.Duration) (operations int, latencies []time.Duration) {
		for start := time.Now(); time.Since(start) < limit; {
			began := time.Now()
			operations += step()
			latencies = append(latencies, time.Since(began))
		}
		return operations, latencies
	}
}

// thenReadBack follows writes with a short run of reads, which shows that a sample of them is there.
func thenReadBack(writes, reads runner) runner {
	return func(limit time.Duration) (int, []time.Duration) {
		operations, latencies := writes(limit)
		reads(limit / 200)
		return operations, latencies
	}
}
