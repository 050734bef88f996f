package cqlsh

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/compat/cqlsh/internal/driver"
	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/protocol"
)

// command is a statement that the shell runs itself, or whose answer it prints in its own way.
type command func(*shell, context.Context, *arguments) error

// findCommand returns nil for a word that begins plain CQL.
func findCommand(word string) command {
	switch strings.ToLower(word) {
	case "capture":
		return (*shell).setCapture
	case "clear", "cls":
		return (*shell).clear
	case "consistency":
		return (*shell).setConsistency
	case "copy":
		return (*shell).copy
	case "describe", "desc":
		return (*shell).describe
	case "exit", "quit":
		return (*shell).exit
	case "expand":
		return func(s *shell, _ context.Context, a *arguments) error { return s.toggle("EXPAND", &s.expand, a) }
	case "help", "?":
		return (*shell).help
	case "history":
		return (*shell).showHistory
	case "login":
		return (*shell).login
	case "paging":
		return (*shell).setPaging
	case "serial":
		return (*shell).setSerialConsistency
	case "show":
		return (*shell).show
	case "source":
		return (*shell).source
	case "tracing":
		return func(s *shell, _ context.Context, a *arguments) error { return s.toggle("TRACING", &s.tracing, a) }
	case "use":
		return (*shell).use
	}
	return nil
}

// EndsWithLine reports whether a word begins one of the shell's commands that need no semicolon.
func EndsWithLine(word string) bool {
	return findCommand(word) != nil && !strings.EqualFold(word, "copy") && !strings.EqualFold(word, "use")
}

func (s *shell) exit(_ context.Context, a *arguments) error {
	s.done = a.isEmpty()
	return a.end()
}

func (s *shell) clear(_ context.Context, a *arguments) error {
	if a.isEmpty() {
		s.print("\x1b[H\x1b[2J\x1b[3J")
	}
	return a.end()
}

func (s *shell) toggle(name string, setting *bool, a *arguments) error {
	verb := "is"
	if !a.isEmpty() {
		on := a.take("on")
		a.expect(on || a.take("off"))
		if a.end() != nil {
			return errImproper
		}
		if verb = "set to"; on == *setting {
			verb = "is already"
		}
		*setting = on
	}
	s.printf("%s %s %s\n", name, verb, map[bool]string{true: "ON", false: "OFF"}[*setting])
	return nil
}

func (s *shell) setPaging(_ context.Context, a *arguments) error {
	if size, err := strconv.ParseUint(strings.Join(a.rest, " "), 10, 31); err == nil {
		s.paging, s.pageSize = true, int(size)
	} else if err := s.toggle("PAGING", &s.paging, a); err != nil {
		return err
	}
	if s.paging {
		s.printf("Page size: %d\n", s.pageSize)
	} else {
		s.pageSize = defaultPageSize
	}
	return nil
}

func (s *shell) setConsistency(_ context.Context, a *arguments) error {
	return s.setLevel("consistency", &s.consistency, a, func(protocol.Consistency) bool { return true })
}

func (s *shell) setSerialConsistency(_ context.Context, a *arguments) error {
	if !a.take("consistency") {
		return errImproper
	}
	return s.setLevel("serial consistency", &s.serial, a, protocol.Consistency.IsSerial)
}

func (s *shell) setLevel(name string, setting *protocol.Consistency, a *arguments, allowed func(protocol.Consistency) bool) error {
	if a.isEmpty() {
		s.printf("Current %s level is %s.\n", name, *setting)
		return nil
	}
	for level := protocol.Any; level.IsValid(); level++ {
		if allowed(level) && len(a.rest) == 1 && a.take(level.String()) {
			*setting = level
			s.printf("%s level set to %s.\n", strings.ToUpper(name[:1])+name[1:], level)
			return nil
		}
	}
	return errImproper
}

func (s *shell) setCapture(_ context.Context, a *arguments) error {
	switch {
	case a.isEmpty() && s.capture == nil:
		s.print("Currently not capturing query output.\n")
		return nil
	case a.isEmpty():
		s.printf("Currently capturing query output to %s.\n", render.Quote(s.capture.file.Name()))
		return nil
	case len(a.rest) == 1 && a.take("off"):
		if s.capture == nil {
			return errors.New("Not currently capturing output.")
		}
		return s.stopCapture()
	}
	path := textfile.Expand(a.string())
	if err := a.end(); err != nil {
		return err
	}
	if s.capture != nil {
		return fmt.Errorf("Already capturing output to %s. Use CAPTURE OFF to disable.", s.capture.file.Name())
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return fmt.Errorf("Could not open %s for append: %s", render.Quote(path), render.FileError(err))
	}
	s.capture = &capture{file, bufio.NewWriter(s.encoding.NewWriter(file))}
	s.printf("Now capturing query output to %s.\n", render.Quote(path))
	return nil
}

const maxSourceDepth = 32

// source runs a file in a shell of its own. As in stock cqlsh, its settings do not reach this one.
func (s *shell) source(ctx context.Context, a *arguments) error {
	path := textfile.Expand(a.string())
	if err := a.end(); err != nil {
		return err
	}
	if s.depth == maxSourceDepth {
		return fmt.Errorf("SOURCE is nested more than %d deep", maxSourceDepth)
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("Could not open %s: %s", render.Quote(path), render.FileError(err))
	}
	defer func() { _ = file.Close() }()
	inner := newShell(s.options, s.console, s.printer)
	inner.input, inner.depth, inner.tracing = input{name: path, lines: textfile.LinesOf(file)}, s.depth+1, s.tracing
	inner.session, err = driver.Open(ctx, s.session.Config, s.session.Keyspace())
	if err != nil {
		return err
	}
	inner.runScript(ctx)
	s.failed = s.failed || inner.failed && s.options.StrictSource
	return inner.close()
}

func (s *shell) login(ctx context.Context, a *arguments) (err error) {
	config := s.session.Config
	config.Username, _ = unquote(a.next())
	hasPassword := !a.isEmpty()
	if hasPassword {
		config.Password = a.string()
	}
	if err = a.end(); err == nil && !hasPassword {
		config.Password, err = s.askPassword()
	}
	if err != nil {
		return err
	}
	opened, err := driver.Open(ctx, config, s.session.Keyspace())
	if err != nil {
		return err
	}
	s.session.Close()
	s.session = opened
	return nil
}

func (s *shell) show(ctx context.Context, a *arguments) error {
	switch {
	case len(a.rest) == 1 && a.take("version"):
		s.showVersion()
	case len(a.rest) == 1 && a.take("host"):
		s.showHost()
	case len(a.rest) == 2 && a.take("session"):
		id, err := value.UUID.Parse(a.next())
		if err != nil {
			return errImproper
		}
		return s.printTrace(ctx, id, 0)
	case a.take("replicas"):
		return s.showReplicas(ctx, a)
	default:
		return errImproper
	}
	return nil
}

func (s *shell) showHost() {
	s.printf("Connected to %s at %s:%s\n", s.style().Paint(render.Blue, s.session.Node.Cluster), s.options.Host, s.options.Port)
}

func (s *shell) showVersion() {
	s.printf("[cqlsh %s | Cassandra %s | CQL spec %s | Native protocol v%d]\n",
		Version, s.session.Node.Release, s.session.Node.CQLVersion, s.session.Version())
}

func (s *shell) showReplicas(ctx context.Context, a *arguments) error {
	token, isNumber := new(big.Int).SetString(a.next(), 10)
	keyspace := s.session.Keyspace()
	if !a.isEmpty() {
		keyspace = a.name()
	}
	a.expect(isNumber)
	if a.end() != nil {
		return errImproper
	}
	// The server describes the ring of a session's own keyspace.
	inKeyspace, err := driver.Open(ctx, s.session.Config, keyspace)
	if err != nil {
		return err
	}
	defer inKeyspace.Close()
	rows, _, err := describeRows(ctx, inKeyspace, "DESCRIBE CLUSTER")
	if err != nil {
		return err
	}
	var ranges []tokenRange
	if len(rows) > 0 {
		ranges = rangesIn(rows[0])
	}
	if len(ranges) == 0 {
		return errors.New("SHOW REPLICAS needs a keyspace that is not the system's: name one after the token, or USE one")
	}
	hosts := slices.Clone(owner(ranges, token).endpoints)
	for i, endpoint := range hosts {
		endpoint = endpoint[strings.IndexByte(endpoint, '/')+1:]
		host, _, _ := net.SplitHostPort(endpoint) // It may have no port.
		hosts[i] = render.Quote(cmp.Or(host, endpoint))
	}
	s.printf("[%s]\n", strings.Join(hosts, ", "))
	return nil
}
