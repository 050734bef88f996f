// Package faults keeps the errors and delays that a test has asked for, and decides which requests get them. It knows
// statements only by their text, so it serves whatever stands behind the protocol.
// It is a part of the server, not a supported API.
package faults

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/internal/failure"
)

const (
	maxFaults       = 100
	maxPatternBytes = 4 << 10
	maxDelay        = time.Hour
	// maxHeld bounds the requests that wait out a delay, which go on waiting after their clients have given up.
	maxHeld = 10_000
)

// Fault says which statements are to go wrong, and how.
type Fault struct {
	Name    string
	Pattern string
	Error   string // one of ErrorNames, or "" for a delay alone
	Delay   time.Duration
	Times   int // zero means every time
	// Applied runs the statement before the delay and the error.
	Applied bool
	Counts
}

func (f *Fault) check() error {
	switch {
	case f.Pattern == "":
		return failure.Invalidf("Fault '%s' needs a pattern; '.*' matches every statement", f.Name)
	case len(f.Pattern) > maxPatternBytes:
		return failure.Invalidf("The pattern of fault '%s' is longer than %d bytes", f.Name, maxPatternBytes)
	case f.Error == "" && f.Delay == 0:
		return failure.Invalidf("Fault '%s' needs an error, a delay or both", f.Name)
	case f.Error != "" && !slices.Contains(ErrorNames(), f.Error):
		return failure.Invalidf("Fault '%s' has the unknown error '%s': expected one of %s",
			f.Name, f.Error, strings.Join(ErrorNames(), ", "))
	case f.Delay < 0 || f.Delay > maxDelay:
		return failure.Invalidf("The delay of fault '%s' must be from 0s to %s", f.Name, maxDelay)
	case f.Times < 0:
		return failure.Invalidf("Fault '%s' cannot strike %d times", f.Name, f.Times)
	case f.Error == unprepared && f.Times == 0:
		return failure.Invalidf("Fault '%s' needs times: a driver would prepare the statement again for ever", f.Name)
	}
	return f.checkCounts()
}

// Armed is a fault in a Set.
type Armed struct {
	Fault
	pattern               *regexp.Regexp
	namesSystem, namesUSE bool
	hits                  atomic.Int64
	removed               chan struct{}
}

var useKeyword = regexp.MustCompile(`(?i)(^|[^a-z_]|\\b)use([^a-z_]|$)`)

func arm(fault Fault) (*Armed, error) {
	if err := fault.check(); err != nil {
		return nil, err
	}
	if _, err := regexp.Compile(fault.Pattern); err != nil {
		return nil, failure.Invalidf("Fault '%s' has a bad pattern: %v", fault.Name, err)
	}
	// Statements are often written over several lines, so a dot matches a line break too.
	pattern, err := regexp.Compile("(?s)" + fault.Pattern)
	return &Armed{
		Fault: fault, pattern: pattern, removed: make(chan struct{}),
		namesSystem: strings.Contains(strings.ToLower(fault.Pattern), "system"), namesUSE: useKeyword.MatchString(fault.Pattern),
	}, err
}

// Hits returns how many requests the fault has struck.
func (a *Armed) Hits() int64 { return a.hits.Load() }

// Class tells an application's statements from those that a driver sends to stay connected.
type Class uint8

// The classes of statement.
const (
	Ordinary Class = iota
	System         // on a system keyspace: only a pattern with the word "system" matches
	Use            // only a pattern with the word "USE" matches
	Control        // on the test controls: nothing matches, so a fault can always be removed
)

// Statement is a QUERY, an EXECUTE or one statement of a BATCH.
type Statement struct {
	Text       string
	Class      Class
	PreparedID []byte // nil if the client sent the text
}

func (a *Armed) matches(s Statement) bool {
	exempt := s.Class == Control || s.Class == System && !a.namesSystem || s.Class == Use && !a.namesUSE ||
		a.Error == unprepared && s.PreparedID == nil
	return !exempt && a.pattern.MatchString(s.Text)
}

// take counts a hit, unless the fault has had all of them.
func (a *Armed) take() bool {
	for hits := a.hits.Load(); a.Times == 0 || hits < int64(a.Times); hits = a.hits.Load() {
		if a.hits.CompareAndSwap(hits, hits+1) {
			return true
		}
	}
	return false
}

// Set is the faults in force. The zero value has none. It is safe for concurrent use, and matching takes no lock.
type Set struct {
	editing sync.Mutex
	armed   atomic.Pointer[[]*Armed] // immutable, and in the order of their names; nil if there are none
	held    atomic.Int32

	applying sync.RWMutex // shared by the struck requests that are running, and taken by a restore
	restored atomic.Pointer[chan struct{}]
}

// IsEmpty is all that a request costs when no fault is set. A nil Set is empty.
func (s *Set) IsEmpty() bool { return s == nil || s.armed.Load() == nil }

// All returns the faults in the order of their names, spent ones too. The caller must not edit the list.
func (s *Set) All() []*Armed {
	if armed := s.armed.Load(); armed != nil {
		return *armed
	}
	return nil
}

// Put arms a fault afresh, with the settings that edit leaves. It is given the present ones, or none but the name.
func (s *Set) Put(name string, edit func(*Fault) error) (*Armed, error) {
	s.editing.Lock()
	defer s.editing.Unlock()
	all, fault := s.All(), Fault{Name: name}
	at, exists := slices.BinarySearchFunc(all, name, func(a *Armed, name string) int { return strings.Compare(a.Name, name) })
	end := at
	if exists {
		fault, end = all[at].Fault, at+1
	} else if len(all) >= maxFaults {
		return nil, failure.Invalidf("There are %d faults, which is the most allowed: delete one first", maxFaults)
	}
	if err := edit(&fault); err != nil {
		return nil, err
	}
	armed, err := arm(fault)
	if err == nil {
		s.replace(slices.Concat(all[:at], []*Armed{armed}, all[end:]))
	}
	return armed, err
}

// Remove ends a fault, if there is one of that name.
func (s *Set) Remove(name string) {
	s.editing.Lock()
	defer s.editing.Unlock()
	s.replace(slices.DeleteFunc(slices.Clone(s.All()), func(a *Armed) bool { return a.Name == name }))
}

// Clear ends every fault.
func (s *Set) Clear() {
	s.editing.Lock()
	defer s.editing.Unlock()
	s.replace(nil)
}

// replace also lets go the requests that are held by the faults which it leaves out.
func (s *Set) replace(next []*Armed) {
	old := s.All()
	if len(next) == 0 {
		s.armed.Store(nil)
	} else {
		s.armed.Store(&next)
	}
	for _, armed := range old {
		if !slices.Contains(next, armed) {
			close(armed.removed)
		}
	}
}

// Strike returns the first fault, by name, that matches one of a request's statements and is not spent, or nil.
func (s *Set) Strike(statements []Statement) *Hit {
	for _, armed := range s.All() {
		if i := slices.IndexFunc(statements, armed.matches); i >= 0 && armed.take() {
			return &Hit{Armed: armed, set: s, preparedID: statements[i].PreparedID, restored: s.nextRestore()}
		}
	}
	return nil
}
