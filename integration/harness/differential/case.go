// Package differential finds statements that two servers answer differently. It generates a random schema and
// statements from a seed, runs them on both, and shrinks a difference to a short script.
// It is a part of the tests, not a supported API.
package differential

import (
	"strings"

	"github.com/cassd/cassd/integration/harness/probe"
)

// Case is the statements for one fresh keyspace.
type Case struct {
	Seed     uint64
	Protocol int
	Keyspace string // where it last ran; recorded answers hold the name
	Steps    []Step
	// Guarded has an ordinary role send the steps, to servers that have logins and guardrails.
	Guarded bool
	heading string // a script's first comment
}

// Step is one statement.
type Step struct {
	probe.Call
	// Superuser sends a step of a guarded case.
	Superuser bool
	// Inlined is the text with literals in place of its markers.
	Inlined string
	// Kind names what the statement does, and Tags the other things that it exercises.
	Kind string
	Tags []string
	// Second is how far the case's clock has moved. Only protocol 5 can move it.
	Second int32
	// Hazards names the bugs of Cassandra's that the statement meets the conditions for, where its text cannot tell.
	Hazards []string
	audit   *viewAudit // of the view that it reads, if it does

	// Of a script:
	comment           string
	recorded, unpaged Answer // the reference's
	own               Answer // cassd's, where it is known to differ
}

const (
	kindSelect = "select"
	tagDerived = "index or view"
)

func (s *Step) isSelect() bool { return s.Kind == kindSelect }

func (s *Step) isSchema() bool {
	return strings.HasPrefix(s.Kind, "create") || strings.HasPrefix(s.Kind, "alter") || strings.HasPrefix(s.Kind, "drop")
}

func (c *Case) upTo(step int) *Case {
	return &Case{Seed: c.Seed, Protocol: c.Protocol, Keyspace: c.Keyspace, Guarded: c.Guarded, Steps: c.Steps[:step+1]}
}
