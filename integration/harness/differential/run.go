package differential

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Side is a server under comparison.
type Side struct {
	Address string
	// PageSize, unless it is zero, replaces that of every paged statement.
	PageSize int
	// Restart, if set, is called halfway through each case, and returns the server's new address.
	Restart func() string
}

// Difference is a step that the two sides answered differently.
type Difference struct {
	Case      *Case // up to and including that step
	Want, Got Answer
	// Unpaged is the reference's answer to the same SELECT in one page, if it was paged.
	Unpaged Answer
}

// Step is the one that was answered differently.
func (d *Difference) Step() *Step { return &d.Case.Steps[len(d.Case.Steps)-1] }

// diverges reports whether the servers may now hold different data.
func (d *Difference) diverges() bool {
	if step := d.Step(); step.isSelect() || step.Kind == "describe" {
		return false
	}
	return d.Want.applied() != d.Got.applied() || d.Want.is(writeTimeout) || d.Want.is(writeFailure)
}

// Comparison runs cases on two servers. Run is safe for concurrent use with different keyspaces.
type Comparison struct {
	Reference, Subject *Side
	Tally              Tally
}

// Run runs a case in a fresh keyspace of that name, and returns its differences. It stops at the first after which the
// servers may hold different data. The steps that it ran keep the reference's answers.
func (c *Comparison) Run(test *Case, keyspace string) ([]*Difference, error) {
	return c.run(test, keyspace, &c.Tally)
}

func (c *Comparison) run(test *Case, keyspace string, tally *Tally) (differences []*Difference, err error) {
	test.Keyspace = keyspace
	sides := newSessions(test, keyspace, c.Reference, c.Subject)
	defer func() { err = errors.Join(err, both(sides, (*session).close)) }()
	if err := both(sides, (*session).open); err != nil {
		return nil, err
	}
	for i := range test.Steps {
		step := &test.Steps[i]
		if err := both(sides, func(s *session) error { return s.do(step, i == len(test.Steps)/2) }); err != nil {
			return differences, fmt.Errorf("seed %d: %s: %w", test.Seed, step.Text, err)
		}
		want, got := sides[0].answer, sides[1].answer
		step.recorded = want
		tally.count(step, want)
		if want.agreesWith(got) {
			continue
		}
		if err := investigate(step, sides[0], sides[1]); err != nil {
			return differences, err
		}
		difference := &Difference{Case: test.upTo(i), Want: want, Got: got, Unpaged: step.unpaged}
		if bug := difference.CassandraBug(); bug != "" {
			tally.allow(bug)
		} else {
			differences = append(differences, difference)
		}
		if difference.diverges() {
			break
		}
	}
	return differences, nil
}

// investigate notes in a step the ways in which the reference contradicts itself.
func investigate(step *Step, reference, subject *session) (err error) {
	step.unpaged, err = reference.askUnpaged(step)
	if err != nil || step.audit == nil {
		return err
	}
	drifted, err := step.audit.hasDrifted(reference, subject)
	if drifted {
		step.Hazards = append(slices.Clip(step.Hazards), viewDrift)
	}
	return err
}

func both(sides []*session, act func(*session) error) error {
	var group sync.WaitGroup
	var first error
	group.Go(func() { first = act(sides[0]) })
	second := act(sides[1])
	group.Wait()
	return errors.Join(first, second)
}
