package cqlsh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cassd/cassd/compat/cqlsh/internal/driver"
	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/internal/protocol"
)

const defaultPageSize = 100

var errNotUTF8 = errors.New("the statement is not UTF-8; save the file in that encoding")

// input is where statements come from.
type input struct {
	name  string
	lines textfile.Lines
	count int // of the lines read
}

func (i *input) next() (string, error) {
	line, err := i.lines()
	if err == nil {
		i.count++
	}
	return line, err
}

// shell is the state that commands change. A file run by SOURCE gets one of its own.
type shell struct {
	*printer
	options *Options
	console Console
	session *driver.Session

	input     input
	splitter  syntax.Splitter
	gathering gathering
	editor    *editor // nil unless a person is typing
	depth     int     // of SOURCE

	consistency, serial     protocol.Consistency
	paging, tracing, expand bool
	pageSize                int
	capture                 *capture

	failed, done bool
}

func newShell(options *Options, console Console, printer *printer) *shell {
	return &shell{
		printer: printer, options: options, console: console,
		input:       input{name: "<stdin>", lines: textfile.LinesOf(console.In)},
		splitter:    syntax.Splitter{EndsWithLine: EndsWithLine},
		consistency: protocol.One, serial: protocol.Serial, paging: true, pageSize: defaultPageSize,
	}
}

func (s *shell) close() error {
	if s.session != nil {
		s.session.Close()
	}
	return errors.Join(s.stopCapture(), s.flush())
}

// fail prints an error. Stock cqlsh gives the number of the line after the statement's last, and so does this.
func (s *shell) fail(message string) { s.failAt(s.input.count+1, message) }

func (s *shell) failAt(line int, message string) {
	s.failed = true
	if s.editor == nil {
		message = fmt.Sprintf("%s:%d:%s", s.input.name, line, message)
	}
	s.warn(s.style().Paint(render.Red, message))
}

// runText runs --execute's statements, the last of which needs no semicolon. As in stock cqlsh they are read as one piece
// of input, so none runs if any line cannot be lexed.
func (s *shell) runText(text string) {
	var pieces []syntax.Piece
	for i, line := range slices.Collect(strings.Lines(text)) {
		pieces = append(pieces, s.splitter.Feed(line)...)
		if at, found := s.splitter.Stray(); found {
			s.pointAt(line, at, i+1, i+1)
			return
		}
	}
	pieces = append(pieces, s.splitter.Feed("\n;")...)
	s.runPieces(context.Background(), pieces)
	s.finishInput()
}

func (s *shell) runScript(ctx context.Context) {
	for held := 0; !s.done && ctx.Err() == nil; {
		line, err := s.input.next()
		if held += len(line); held > textfile.MaxBytes {
			err = fmt.Errorf("a statement is longer than %d MiB: is a quote left open?", textfile.MaxBytes>>20)
		}
		if errors.Is(err, io.EOF) {
			s.runPieces(ctx, s.feedEnd())
			s.finishInput()
			return
		} else if err != nil {
			s.fail(err.Error())
			return
		}
		s.runPieces(ctx, s.feed(line))
		if !s.splitter.Pending() {
			held = 0
		}
	}
}

// finishInput refuses a statement that has no end: it may have lost a condition with the rest of its file.
func (s *shell) finishInput() {
	if unfinished := s.forgetInput(); unfinished && !s.done {
		s.fail("Incomplete statement at end of file")
	}
}

func (s *shell) runPieces(ctx context.Context, pieces []syntax.Piece) {
	for _, piece := range pieces {
		if s.done || ctx.Err() != nil {
			return
		}
		err := s.runStatement(ctx, piece.Text)
		switch {
		case errors.Is(err, context.Canceled):
			s.print("\n")
		case err != nil:
			s.fail(s.session.Explain(err))
		}
		if s.flush() != nil {
			s.done = true // Nobody is reading. The error is reported on closing.
		}
		if s.capture == nil {
			continue
		}
		if err := s.capture.out.Flush(); err != nil {
			s.fail(errors.Join(errors.New("the capture has stopped"), s.stopCapture()).Error())
		}
	}
}

func (s *shell) runStatement(ctx context.Context, text string) error {
	if !utf8.ValidString(text) {
		return errNotUTF8
	}
	first := syntax.FirstLexeme(text).Text
	command := findCommand(first)
	if command == nil {
		return s.runCQL(ctx, text)
	}
	err := command(s, ctx, newArguments(text))
	if errors.Is(err, errImproper) {
		return fmt.Errorf("Improper %s command.", first)
	}
	return err
}
