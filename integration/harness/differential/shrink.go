package differential

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cassd/cassd/integration/harness/probe"
)

// Shrink returns the same kind of difference from as few and as plain statements as it can find in that many runs.
func (c *Comparison) Shrink(found *Difference, keyspace string, runs int) (*Difference, error) {
	s := shrinker{Comparison: c, best: found, keyspace: keyspace, runs: runs}
	// Most differences need no data, and no difference needs the reads before it.
	s.try(s.without(func(_ int, step *Step) bool { return !step.isSchema() }))
	s.try(s.without(func(_ int, step *Step) bool { return step.isSelect() }))
	for size := len(s.best.Case.Steps) / 2; size > 0; size /= 2 {
		for end := len(s.best.Case.Steps) - 1; end > 0; end = min(end-size, len(s.best.Case.Steps)-1) {
			s.try(s.without(func(i int, step *Step) bool { return end-size <= i && i < end && !step.isCreation() }))
		}
	}
	plain := slices.Clone(s.best.Case.Steps)
	for i := range plain {
		plain[i].Call = probe.Call{Text: plain[i].Inlined, Level: plain[i].Level}
	}
	if !s.try(plain) {
		s.try(append(plain[:len(plain)-1], *s.best.Step()))
	}
	return s.best, s.err
}

func (s *Step) isCreation() bool { return s.Kind == "create table" || s.Kind == "create type" }

type shrinker struct {
	*Comparison
	best     *Difference
	keyspace string
	runs     int
	err      error
}

// without returns the best steps less those that drop picks, or nil if it picks none. The last step stays.
func (s *shrinker) without(drop func(int, *Step) bool) (kept []Step) {
	steps := s.best.Case.Steps
	for i := range steps {
		if i == len(steps)-1 || !drop(i, &steps[i]) {
			kept = append(kept, steps[i])
		}
	}
	if len(kept) == len(steps) {
		return nil
	}
	return kept
}

func (s *shrinker) try(steps []Step) bool {
	if steps == nil || s.runs <= 0 || s.err != nil {
		return false
	}
	s.runs--
	var differences []*Difference
	shorter := *s.best.Case
	shorter.Steps = steps
	differences, s.err = s.run(&shorter, s.keyspace, new(Tally))
	for _, candidate := range differences {
		if len(candidate.Case.Steps) == len(steps) && candidate.Signature() == s.best.Signature() {
			s.best = candidate
			return true
		}
	}
	return false
}

var words = regexp.MustCompile(`[A-Za-z]{3,} `)

// Signature is the same for differences that probably have one cause.
func (d *Difference) Signature() string {
	want, got := d.disagreement()
	gist := func(answer, lines Answer) string {
		if answer.failed() {
			return answer[0][:len(invalid)] + " " + strings.Join(words.FindAllString(answer[0], 5)[1:], "")
		}
		if d.Want.failed() || d.Got.failed() {
			return "success"
		}
		role, _, _ := strings.Cut(append(lines, "row")[0], ":")
		return role
	}
	return gist(d.Want, want) + " / " + gist(d.Got, got)
}

// disagreement returns each answer from the first line that differs.
func (d *Difference) disagreement() (want, got Answer) {
	for want, got = d.Want.essence(), d.Got.essence(); len(want) > 0 && len(got) > 0 && want[0] == got[0]; {
		want, got = want[1:], got[1:]
	}
	return want, got
}

// String is a script that shows the difference.
func (d *Difference) String() string { return d.Case.script(false) + d.Answers() }

// Answers shows both answers as comments, from where they part.
func (d *Difference) Answers() string {
	const shownLines = 4
	want, got := d.disagreement()
	show := func(side string, answer, lines Answer) string {
		if answer.failed() {
			lines = answer
		}
		shown := fmt.Appendf(nil, "# %s has %d rows\n", side, len(answer.rows()))
		for _, line := range lines[:min(len(lines), shownLines)] {
			shown = fmt.Appendf(shown, "#   %.600s\n", line)
		}
		return string(shown)
	}
	script := show("The reference", d.Want, want) + show("The subject", d.Got, got)
	if d.Unpaged.agreesWith(d.Got) {
		script += "# Unpaged, the reference agrees.\n"
	}
	return script
}
