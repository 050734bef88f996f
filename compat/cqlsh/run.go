// Package cqlsh is a shell that has the commands, the output and the exit codes of Cassandra's cqlsh.
// It is a part of the server, not a supported API.
package cqlsh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
	"github.com/cassd/cassd/frontend/wire"
)

// Version is that of the stock cqlsh whose behaviour this has.
const Version = "6.2.2"

// The exit codes, other than 0.
const (
	ExitCannotStart = 1
	ExitFailed      = 2 // a statement in a script, or a flag
)

// Console is what surrounds the shell.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	// IsTerminal says that In is the process's standard input, and a terminal. Only then are lines edited.
	IsTerminal bool
	// Interruptible returns a context that Ctrl-C ends, until it is cancelled.
	Interruptible func() (context.Context, context.CancelFunc)
}

// Check refuses settings that cannot work.
func (o *Options) Check() error {
	_, unknown := textfile.FindEncoding(o.Encoding)
	switch port, err := strconv.ParseUint(o.Port, 10, 16); {
	case err != nil || port == 0:
		return fmt.Errorf("%s is not a valid port number", render.Quote(o.Port))
	case o.ProtocolVersion != 0 && (o.ProtocolVersion < int(wire.V3) || o.ProtocolVersion > int(wire.V5)):
		return fmt.Errorf("protocol version %d is not supported: use 3, 4 or 5", o.ProtocolVersion)
	case unknown != nil:
		return fmt.Errorf("cannot print in %s: %w", render.Quote(o.Encoding), unknown)
	case o.ConnectSeconds <= 0 || o.RequestSeconds <= 0:
		return errors.New("a timeout must be at least one second")
	case o.File != "" && o.Execute != "":
		return errors.New("give either --file or --execute, not both")
	}
	return nil
}

// Run runs the shell with options that pass Check, and returns its exit code.
func Run(options Options, console Console) int {
	options.TTY = options.TTY && options.File == "" && options.Execute == ""
	encoding, _ := textfile.FindEncoding(options.Encoding) // Check has found it.
	s := newShell(&options, console, newPrinter(console, encoding))
	err := s.run()
	if err = errors.Join(err, s.close()); err != nil {
		s.warn(err.Error())
		return ExitCannotStart
	}
	if s.failed && !options.TTY {
		return ExitFailed
	}
	return 0
}

func (s *shell) run() error {
	o := s.options
	if o.File != "" {
		file, err := os.Open(o.File)
		if err != nil {
			return fmt.Errorf("Can't open %s: %s", render.Quote(o.File), render.FileError(err))
		}
		defer func() { _ = file.Close() }()
		s.input = input{name: o.File, lines: textfile.LinesOf(file)}
	}
	if err := s.connect(); err != nil {
		return err
	}
	switch {
	case o.Execute != "":
		s.runText(o.Execute)
	case o.TTY:
		s.converse()
	default:
		s.runScript(context.Background())
	}
	return nil
}
