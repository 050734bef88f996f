package cqlsh

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/cassd/cassd/compat/cqlsh/internal/bulk"
)

func parseCopy(a *arguments) (bulk.Statement, error) {
	c := bulk.Statement{Table: a.name(), Options: map[string]string{}}
	if a.take(".") {
		c.Keyspace, c.Table = c.Table, a.name()
	}
	if a.take("(") {
		for more := true; more; more = a.take(",") {
			c.Columns = append(c.Columns, a.name())
		}
		a.expect(a.take(")"))
	}
	c.From = a.take("from")
	a.expect(c.From || a.take("to"))
	if isStream := c.From && a.take("stdin") || !c.From && a.take("stdout"); !isStream {
		c.Path = a.string()
		a.expect(c.Path != "")
	}
	for more := a.take("with"); more; more = a.take("and") {
		name := a.name()
		a.expect(a.take("="))
		c.Options[name], _ = unquote(a.next())
	}
	return c, a.end()
}

func (s *shell) copy(ctx context.Context, a *arguments) error {
	statement, err := parseCopy(a)
	if err != nil {
		return err
	}
	rows := streamRows{shell: s}
	if statement.From && statement.Path == "" {
		defer rows.skipRest()
	}
	if statement.Keyspace == "" {
		statement.Keyspace = s.session.Keyspace()
		if statement.Keyspace == "" {
			return errors.New("Not in any keyspace.")
		}
	}
	// The job prints from other goroutines while this one reads on, so it gets a copy of the place in the input.
	reporter := *s
	job := bulk.Job{
		Statement: statement, Session: s.session, Consistency: s.consistency,
		Settings: s.options.settings, TimestampFormat: s.options.style.TimestampFormat,
		Input: rows.next, InputLines: s.input.count, Warn: s.warn, Fail: reporter.fail,
		Output: s.console.Out, OutputEncoding: s.encoding, InputIsTyped: s.console.IsTerminal,
		Print: func(text string) error {
			s.print(text)
			return s.flush()
		},
	}
	if s.editor != nil {
		job.InputLines = 0
	}
	if err := s.flush(); err != nil {
		return err
	}
	err = job.Run(ctx)
	s.failed = s.failed || reporter.failed
	return err
}

// streamRows are the lines after COPY FROM STDIN, up to one that holds only a point. Stock cqlsh's help puts a
// backslash before it, and its code does not.
type streamRows struct {
	shell *shell
	ended bool
}

func (r *streamRows) next() (line string, err error) {
	if r.ended {
		return "", io.EOF
	}
	if editor := r.shell.editor; editor == nil {
		line, err = r.shell.input.next()
	} else {
		editor.inRows = true
		line, err = editor.readLine("[copy] ")
		editor.inRows = false
	}
	if err == nil && strings.TrimPrefix(strings.TrimSpace(line), `\`) == "." {
		line, err = "", io.EOF
	}
	r.ended = err != nil
	return line, err
}

// skipRest keeps the rows that a script's COPY did not read from being run as statements.
func (r *streamRows) skipRest() {
	for r.shell.editor == nil && !r.ended {
		_, _ = r.next() // The script meets a lasting error again.
	}
}
