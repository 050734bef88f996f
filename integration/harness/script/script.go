// Package script reads, plays and records CQL scripts that hold Cassandra's answers. docs/internals/testing.md gives the format.
// It is a part of the tests, not a supported API.
package script

import (
	"fmt"
	"strings"
	"time"
)

// Step is a statement with its answer, a pause, a comment or a blank line.
type Step struct {
	Line   int
	Source []string
	Answer []string
	Pause  time.Duration
}

// IsStatement reports whether the step is sent to the server.
func (s *Step) IsStatement() bool { return s.comparesRows() || strings.HasPrefix(s.Source[0], "~") }

func (s *Step) comparesRows() bool { return strings.HasPrefix(s.Source[0], ">") }

func (s *Step) isUnfinished() bool {
	return s.IsStatement() && !strings.HasSuffix(strings.TrimSpace(s.Source[len(s.Source)-1]), ";")
}

// Text returns the statement without the marks that start its lines.
func (s *Step) Text() string {
	lines := make([]string, len(s.Source))
	for i, line := range s.Source {
		lines[i] = line[min(len("> "), len(line)):]
	}
	return strings.Join(lines, "\n")
}

// Parse splits a script into steps.
func Parse(text string) ([]*Step, error) {
	var steps []*Step
	last, number := &Step{Source: []string{""}}, 0
	for line := range strings.Lines(text) {
		line, number = strings.TrimRight(line, "\r\n"), number+1
		switch {
		case last.isUnfinished():
			last.Source = append(last.Source, line)
		case line == "" || strings.ContainsAny(line[:1], "#>~@"):
			last = &Step{Line: number, Source: []string{line}}
			steps = append(steps, last)
			if strings.HasPrefix(line, "@") {
				var err error
				last.Pause, err = time.ParseDuration(strings.TrimPrefix(line, "@sleep ") + "s")
				if err != nil {
					return nil, fmt.Errorf("line %d: %q is not @sleep SECONDS", number, line)
				}
			}
		case last.IsStatement():
			last.Answer = append(last.Answer, line)
		default:
			return nil, fmt.Errorf("line %d: %q follows no statement", number, line)
		}
	}
	if last.isUnfinished() {
		return nil, fmt.Errorf("line %d: the statement does not end in a semicolon", last.Line)
	}
	return steps, nil
}

// Format is the reverse of Parse.
func Format(steps []*Step) string {
	var text strings.Builder
	for _, step := range steps {
		for _, lines := range [][]string{step.Source, step.Answer} {
			for _, line := range lines {
				text.WriteString(line + "\n")
			}
		}
	}
	return text.String()
}

// Essence returns an answer without its warnings, and with only the code of an error.
func Essence(answer []string) []string {
	var lines []string
	for _, line := range answer {
		if strings.HasPrefix(line, "error 0x") {
			line, _, _ = strings.Cut(line, ":")
		}
		if !strings.HasPrefix(line, "warning:") {
			lines = append(lines, line)
		}
	}
	return lines
}
