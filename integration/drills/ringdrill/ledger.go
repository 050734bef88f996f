package main

import (
	"math/rand/v2"
	"slices"
	"sync"
)

const (
	rowsPerPartition = 4
	paddingBytes     = 400
	counterCount     = 1000
	// registerCount is small enough for conditional writes to contend.
	registerCount = 100
)

// version is the value of a row. No two writes have the same.
type version int64

const absent version = 0

// padding is incompressible and depends on the version alone, so that a reader can check it.
func (v version) padding() []byte {
	random, padding := rand.NewPCG(uint64(v), 0), make([]byte, paddingBytes)
	for i := range padding {
		padding[i] = byte(random.Uint64())
	}
	return padding
}

// history is what a row may hold: its last acknowledged version, or a later one whose write failed.
type history struct {
	possible []version
	// isTouched says that it has been written since the fill, which reached every replica.
	isTouched bool
}

func (h *history) note(v version, err error) {
	h.isTouched = true
	if err == nil {
		h.possible = h.possible[:0]
	}
	h.possible = append(h.possible, v)
}

func (h *history) allows(v version) bool { return slices.Contains(h.possible, v) }

// partition is locked for the length of a request, which gives its requests an order.
type partition struct {
	sync.Mutex
	rows [rowsPerPartition]history
}

// sum is a number that requests add one to.
type sum struct {
	sync.Mutex
	acknowledged, uncertain int64
	// highest is the largest value that a conditional write is known to have set.
	highest int64
	set     map[int64]bool
}

func (s *sum) note(err error) {
	s.Lock()
	defer s.Unlock()
	if err == nil {
		s.acknowledged++
	} else {
		s.uncertain++
	}
}

// claim reports false if another conditional write has set the same value.
func (s *sum) claim(value int64) bool {
	s.Lock()
	defer s.Unlock()
	if s.set == nil {
		s.set = map[int64]bool{}
	}
	isFirst := !s.set[value]
	s.set[value], s.highest = true, max(s.highest, value)
	return isFirst
}

func (s *sum) floor() int64 {
	s.Lock()
	defer s.Unlock()
	return max(s.acknowledged, s.highest)
}

// allows is for when no request is in flight.
func (s *sum) allows(value int64) bool {
	return s.floor() <= value && value <= s.acknowledged+s.uncertain
}
