package cassdtest

import (
	"cmp"
	"fmt"
	"time"

	"github.com/cassd/cassd/frontend/faults"
)

// Fault says which requests are to go wrong, and how. It needs a Pattern, and an Error or a Delay or both.
type Fault struct {
	// Pattern is a regular expression, which is sought in a statement's text as it was sent or prepared. A batch matches if
	// one of its statements does. Drivers' own requests are spared: a statement on a system keyspace matches only a
	// pattern that contains "system", and USE only one that contains "USE".
	Pattern string
	// Error is "read_timeout", "write_timeout", "unavailable", "overloaded", "read_failure", "write_failure",
	// "cas_write_unknown", "is_bootstrapping", "truncate_error", "server_error", "unprepared", "function_failure",
	// "cdc_write_failure", "invalid", "syntax_error", "unauthorized", "config_error", "already_exists", "bad_credentials",
	// "protocol_error", or "disconnect", which closes the connection with no answer.
	Error string
	// Delay holds the request for up to an hour, or until the fault is removed.
	Delay time.Duration
	// Times is how many requests are struck. Zero means all.
	Times int
	// Applied runs the statement before the delay and the error, as when a write times out but has taken effect.
	Applied bool
	// Received, Required and Alive are the numbers of replicas that the error reports, by which a driver's retry policy
	// decides. "unavailable" has Alive of Required, and the timeouts and failures have Received of Required. A Required of
	// zero means one.
	Received, Required, Alive int
	// DataPresent says, in "read_timeout" and "read_failure", that the replica which was asked for the rows has answered.
	DataPresent bool

	_ struct{} // so that fields can be added
}

// Injection is a fault that has been injected. Its methods are safe for concurrent use.
type Injection struct {
	set   *faults.Set
	armed *faults.Armed
}

// Inject puts a fault in force until the test ends. Of several that match a request, the oldest that is not spent strikes.
// A server holds up to 100.
func (s *Server) Inject(t TB, fault Fault) *Injection {
	t.Helper()
	set := &s.controls(t).Faults
	armed, err := set.Put(fmt.Sprintf("cassdtest-%09d", s.injections.Add(1)), func(f *faults.Fault) error {
		f.Pattern, f.Error, f.Delay, f.Times, f.Applied = fault.Pattern, fault.Error, fault.Delay, fault.Times, fault.Applied
		f.Received, f.Required, f.Alive, f.DataPresent = &fault.Received, new(cmp.Or(fault.Required, 1)), &fault.Alive, fault.DataPresent
		return nil
	})
	check(t, err)
	injection := &Injection{set: set, armed: armed}
	t.Cleanup(injection.Remove)
	return injection
}

// Hits returns how many requests the fault has struck, those that it is still delaying included.
func (i *Injection) Hits() int { return int(i.armed.Hits()) }

// Remove ends the fault early, and lets the requests that it is delaying go on.
func (i *Injection) Remove() { i.set.Remove(i.armed.Name) }
