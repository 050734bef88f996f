package faults

import (
	"math"
	"slices"
	"strings"

	"github.com/cassd/cassd/internal/failure"
)

// Counts is what an error says of the replicas, by which a driver's retry policy decides. Nil stands for the default,
// which is that none of one required replica is alive or has answered.
type Counts struct {
	Received, Required, Alive *int
	DataPresent               bool
}

// The errors that have a field for each of the counts.
var (
	carryAlive       = []string{"unavailable"}
	carryDataPresent = []string{"read_failure", "read_timeout"}
	carryReceived    = slices.Concat(carryDataPresent, []string{"write_failure", "write_timeout", "cas_write_unknown"})
	carryRequired    = slices.Concat(carryReceived, carryAlive)
)

// checkCounts refuses a count that the client would never see, unless it is the default anyway.
func (f *Fault) checkCounts() error {
	for _, count := range []struct {
		name     string
		value    *int
		least    int // which is also the default
		carriers []string
	}{
		{"received", f.Received, 0, carryReceived},
		{"required", f.Required, 1, carryRequired},
		{"alive", f.Alive, 0, carryAlive},
	} {
		value := valueOr(count.value, count.least)
		if value < count.least || value > math.MaxInt32 {
			return failure.Invalidf("Fault '%s' cannot have %d replicas %s: the least is %d, and the most is %d",
				f.Name, value, count.name, count.least, math.MaxInt32)
		}
		if value != count.least && !slices.Contains(count.carriers, f.Error) {
			return f.notCarried(count.name, count.carriers)
		}
	}
	if f.DataPresent && !slices.Contains(carryDataPresent, f.Error) {
		return f.notCarried("data_present", carryDataPresent)
	}
	return nil
}

func (f *Fault) notCarried(column string, carriers []string) error {
	return failure.Invalidf("Fault '%s' sets %s, which only these errors carry: %s", f.Name, column, strings.Join(carriers, ", "))
}

func valueOr(given *int, fallback int) int {
	if given == nil {
		return fallback
	}
	return *given
}
