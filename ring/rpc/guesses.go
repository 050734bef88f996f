package rpc

import (
	"net"
	"sync"
	"time"
)

// An address may guess at a password on the ring port as often as it may on the CQL port.
const (
	maxWrongGuesses = 10
	guessPeriod     = time.Minute
	maxGuessers     = 4096
)

// guesses counts the wrong secrets that each address has shown in the current period.
type guesses struct {
	mutex sync.Mutex
	began time.Time
	wrong map[string]int
}

// allow counts a guess, and reports whether the caller may learn if it was right.
func (g *guesses) allow(from net.Addr, isRight bool, now time.Time) bool {
	host, _, _ := net.SplitHostPort(from.String())
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if now.Sub(g.began) >= guessPeriod {
		g.began, g.wrong = now, map[string]int{}
	}
	if g.wrong[host] >= maxWrongGuesses || len(g.wrong) >= maxGuessers {
		return false
	}
	if !isRight {
		g.wrong[host]++
	}
	return true
}
