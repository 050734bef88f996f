// Package activity keeps the latest statements for the console. It is always on, so it must cost a busy server next to
// nothing: an entry is copied into a slot that is used again, and a statement beyond its connection's Budget is dropped
// without a lock or a write to shared memory.
// It is a part of the server, not a supported API.
package activity

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/measure"
)

const (
	// PerSecond is a connection's budget, all of which it may spend at once.
	PerSecond = 50
	interval  = measure.Instant(time.Second / PerSecond)

	// Statements on system tables are kept apart, so that a driver that connects does not push out its application's.
	maxEntries       = 200
	maxSystemEntries = 50
	maxTextBytes     = 512
)

// Entry is one statement or batch that has ended. It holds no bound value.
type Entry struct {
	// Number rises with each entry of a Log.
	Number uint64
	Ended  measure.Instant
	Took   time.Duration
	// Client is the zero value for the console itself.
	Client netip.AddrPort
	// RoleID tells the role from its namesakes. It is "" unless the logins are this node's own.
	Role, RoleID string
	// Text is "" for a refused request that might hold a password. A Log keeps only the start of a long one.
	Text                         string
	WasRun, IsPrepared, IsSystem bool
	// BatchSize is the number of statements in a BATCH message, of which Text is the first.
	BatchSize int
	Returned  int
	Work      request.Work
	// Error names the kind of failure, if there was one. Its message is left out, since it may quote values.
	Error string
}

// Describe fills in what was run, and what came of it.
func (e *Entry) Describe(statement *cql.Statement, r *request.Request) {
	e.Text, e.IsPrepared, e.IsSystem = statement.PublicText(), statement.ID != nil, statement.SystemKeyspace() != ""
	e.WasRun, e.Returned, e.Work = true, r.Result.RowCount, r.Work
}

// DescribeRefusal fills in a text that could not be planned, but only if it parsed as a read or a write. In any other,
// nothing knows where a password might be, and nor does it in one that names the column of their hashes.
func (e *Entry) DescribeRefusal(text string, err error) {
	if failure.From(err).Kind != failure.Invalid || strings.Contains(strings.ToLower(text), "salted_hash") {
		return
	}
	text = strings.TrimSpace(text)
	for _, verb := range [...]string{"SELECT", "INSERT", "UPDATE", "DELETE", "BEGIN"} {
		if len(text) > len(verb) && strings.EqualFold(text[:len(verb)], verb) {
			e.Text = text
		}
	}
}

// Log holds the latest entries. The zero value is ready, takes no memory before its first entry, and is safe for
// concurrent use.
type Log struct {
	mutex               sync.Mutex
	application, system circle
	count               atomic.Uint64 // raised under mutex
	// lastGap is the number of the last entry after which a statement was left out.
	lastGap atomic.Uint64
}

// slot holds the start of its entry's text, and not the text itself, which may be megabytes long.
type slot struct {
	entry      Entry
	text       [maxTextBytes]byte
	textLength int
}

func (s *slot) read() Entry {
	entry := s.entry
	entry.Text = string(s.text[:min(s.textLength, maxTextBytes)])
	if s.textLength > maxTextBytes {
		entry.Text = strings.ToValidUTF8(entry.Text, "") + "…"
	}
	return entry
}

// circle allocates its slots once, for its first entry.
type circle struct {
	slots []slot
	added int
}

func (c *circle) add(entry *Entry, size int) {
	if c.slots == nil {
		c.slots = make([]slot, size)
	}
	s := &c.slots[c.added%size]
	s.entry, s.textLength = *entry, len(entry.Text)
	copy(s.text[:], entry.Text)
	s.entry.Text = ""
	c.added++
}

func (c *circle) appendTo(entries []Entry) []Entry {
	for i := range min(c.added, len(c.slots)) {
		entries = append(entries, c.slots[i].read())
	}
	return entries
}

// Add keeps a copy of the entry, with the kind of its error, which may be nil.
func (l *Log) Add(entry *Entry, err error) {
	if err != nil {
		entry.Error, entry.Returned = failure.From(err).Kind.String(), 0
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	entry.Number = l.count.Add(1)
	if entry.IsSystem {
		l.system.add(entry, maxSystemEntries)
	} else {
		l.application.add(entry, maxEntries)
	}
}

// Latest returns the entries, newest first, and whether statements among or after them were left out.
func (l *Log) Latest() (entries []Entry, isSample bool) {
	l.mutex.Lock()
	entries = l.system.appendTo(l.application.appendTo(nil))
	first := uint64(1)
	if kept := &l.application; kept.added >= maxEntries {
		first = kept.slots[kept.added%maxEntries].entry.Number
	}
	l.mutex.Unlock()
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(b.Number, a.Number) })
	return entries, l.lastGap.Load() >= first
}

// Budget is what one connection may still add to a Log. The zero value is a full one. It is safe for concurrent use.
type Budget struct {
	// refilled is when the budget will be full again. Each entry puts that off by one interval.
	refilled atomic.Int64
	// overrun says that the Log has been told of the present gap, so that a busy connection writes nothing shared.
	overrun atomic.Bool
}

// Admits reports whether a statement that ended now is to be added, and if so charges the budget for it.
func (l *Log) Admits(budget *Budget, now measure.Instant) bool {
	old := budget.refilled.Load()
	next := max(measure.Instant(old), now) + interval
	if next-now <= PerSecond*interval && budget.refilled.CompareAndSwap(old, int64(next)) {
		budget.overrun.Store(false)
		return true
	}
	if !budget.overrun.Load() {
		budget.overrun.Store(true)
		l.lastGap.Store(l.count.Load())
	}
	return false
}
