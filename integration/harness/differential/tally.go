package differential

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Tally counts what the reference did with the statements, so that agreement on errors cannot pass for coverage.
type Tally struct {
	mutex sync.Mutex

	Statements, Succeeded int
	Selects, WithRows     int
	// Covered counts the successful statements of each kind, and those with each tag.
	Covered map[string]int
	// Violated counts the warnings and the refusals of each guardrail.
	Violated map[string]int
	// Allowed counts the differences that each of Cassandra's bugs explains.
	Allowed map[string]int
}

func (t *Tally) count(step *Step, answer Answer) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.Statements++
	if step.isSelect() {
		t.Selects++
	}
	for _, name := range answer.guardrails() {
		increment(&t.Violated, name)
	}
	if answer.failed() {
		return
	}
	t.Succeeded++
	if step.isSelect() && len(answer.rows()) > 0 {
		t.WithRows++
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append([]string{step.Kind}, step.Tags...)))) {
		increment(&t.Covered, name)
	}
}

func (t *Tally) allow(bug string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	increment(&t.Allowed, bug)
}

func increment(counts *map[string]int, name string) {
	if *counts == nil {
		*counts = map[string]int{}
	}
	(*counts)[name]++
}

// Count returns the number of statements so far.
func (t *Tally) Count() int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.Statements
}

func (t *Tally) String() string {
	share := func(part, whole int) string {
		return fmt.Sprintf("%d (%.1f%%)", part, 100*float64(part)/float64(max(whole, 1)))
	}
	list := func(counts map[string]int) string {
		var entries []string
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			entries = append(entries, fmt.Sprintf("%s %d", name, counts[name]))
		}
		return strings.Join(entries, ", ")
	}
	return fmt.Sprintf("%d statements, %s succeeded; %d SELECTs, %s returned rows, %s were served by an index or a view\n"+
		"succeeded: %s\nguardrails: %s\nCassandra's bugs: %s", t.Statements, share(t.Succeeded, t.Statements), t.Selects,
		share(t.WithRows, t.Selects), share(t.Covered[tagDerived], t.Selects), list(t.Covered), list(t.Violated), list(t.Allowed))
}
