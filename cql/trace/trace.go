// Package trace records the steps of the requests that ask for it, and keeps the latest records in memory.
// It is a part of the server, not a supported API.
package trace

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/value"
)

const (
	// maxSteps bounds a trace, apart from its last step and a note of how many were left out.
	maxSteps     = 200
	maxTextBytes = 4 << 10
)

// Trace is the record of one request. One goroutine at a time writes it, and none once it is in a Store.
type Trace struct {
	ID uuid.UUID
	// Request is the kind of request, in Cassandra's words.
	Request string
	// RoleID is that of the role that made it, or "" if there are no logins.
	RoleID      string
	Client      netip.Addr
	Coordinator netip.Addr
	Parameters  map[string]string
	Started     time.Time
	Duration    time.Duration
	Steps       []Step
	// Epoch is that of the ring's state when the trace was stored, which tells whether a TRUNCATE has come since.
	Epoch uint64

	leftOut int
	weight  int
}

// Step is something that had happened when some time had passed since the request began.
type Step struct {
	Activity string
	Elapsed  time.Duration
}

// Begin starts the clock on a request.
func Begin(request, roleID string, client, coordinator netip.Addr) *Trace {
	t := &Trace{
		Request: request, RoleID: roleID, Client: client, Coordinator: coordinator,
		Parameters: map[string]string{}, Started: time.Now(),
	}
	t.ID = uuid.UUID(value.NewTimeUUID(t.ticks(0), nodeOf(uuid.New())))
	return t
}

// Set records a parameter of the request.
func (t *Trace) Set(name, text string) { t.Parameters[name] = clip(text) }

// Stepf records a step. A grant on traces is none on data, so it must hold no password, bound value or stored value.
func (t *Trace) Stepf(format string, args ...any) {
	if len(t.Steps) >= maxSteps {
		t.leftOut++
		return
	}
	t.add(fmt.Sprintf(format, args...))
}

func (t *Trace) add(activity string) {
	t.Steps = append(t.Steps, Step{clip(activity), time.Since(t.Started)})
}

func (t *Trace) end(outcome string) {
	if t.leftOut > 0 {
		t.add(fmt.Sprintf("Left out %d further steps", t.leftOut))
	}
	t.add(outcome)
	t.Duration = time.Since(t.Started)
}

// StepID returns a timeuuid for a step. The IDs are in the steps' order, even if the clock did not move between two.
func (t *Trace) StepID(i int) []byte {
	return value.NewTimeUUID(t.ticks(t.Steps[i].Elapsed)+int64(i), nodeOf(t.ID))
}

func (t *Trace) ticks(elapsed time.Duration) int64 {
	const tick = 100 * time.Nanosecond
	return value.TicksFromMillis(0) + t.Started.Add(elapsed).UnixNano()/int64(tick)
}

func nodeOf(id uuid.UUID) uint64 { return binary.BigEndian.Uint64(id[8:]) }

func clip(text string) string {
	if len(text) > maxTextBytes {
		text = text[:maxTextBytes] + "..."
	}
	return strings.ToValidUTF8(text, "")
}
