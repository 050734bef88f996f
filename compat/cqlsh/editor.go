package cqlsh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/peterh/liner"

	"github.com/cassd/cassd/compat/cqlsh/internal/complete"
)

// editor reads what a person types.
type editor struct {
	shell   *shell
	liner   *liner.State // nil where --tty asks for prompts without a terminal
	history history
	inRows  bool // of COPY FROM STDIN
}

func (s *shell) converse() {
	s.editor = &editor{shell: s}
	if s.console.IsTerminal {
		defer s.editor.open()()
	}
	s.showHost()
	s.showVersion()
	s.print("Use HELP for help.\n")
	var typed string
	for !s.done {
		line, err := s.editor.readLine(s.prompt())
		if errors.Is(err, context.Canceled) {
			s.forgetInput()
			typed = ""
			continue
		} else if err != nil {
			s.print("\n")
			s.finishInput()
			return
		}
		typed += line
		ready := s.feed(line)
		if !s.splitter.Pending() {
			s.editor.remember(typed)
			ctx, stop := s.console.Interruptible()
			s.runPieces(ctx, ready)
			stop()
			typed = ""
		}
	}
}

func (e *editor) open() (closeEditor func()) {
	s := e.shell
	takeBackWidth := assumeWidth()
	// The editor sees Ctrl-C only while it reads a line. At any other moment the signal would end the process.
	_, stopCatching := s.console.Interruptible()
	e.liner = liner.NewLiner()
	e.liner.SetCtrlCAborts(true)
	e.liner.SetMultiLineMode(true)
	e.liner.SetTabCompletionStyle(liner.TabPrints)
	e.liner.SetWordCompleter(e.onTab)
	if err := e.history.open(s.options.historyFile, !s.options.NoHistory); err != nil {
		s.warn("Warning: the history is not kept: " + err.Error())
	}
	for _, entry := range e.history.entries {
		e.liner.AppendHistory(entry)
	}
	return func() {
		_ = e.liner.Close() // If the terminal's mode cannot be restored, it is gone.
		stopCatching()
		takeBackWidth()
	}
}

// onTab completes, except where a pasted tab means itself: in a row of COPY, and in the indentation of a statement.
func (e *editor) onTab(line string, cursor int) (head string, completions []string, tail string) {
	s := e.shell
	head, tail = string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
	switch {
	case e.inRows:
		return head, []string{"\t"}, tail
	case s.splitter.Pending() && strings.TrimSpace(head) == "":
		return head, []string{"    "}, tail
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	partial, completions := s.complete(ctx, s.splitter.Unfinished()+head)
	if len(partial) > len(head) { // a string that began on an earlier line
		return head, nil, tail
	}
	return strings.TrimSuffix(head, partial), completions, tail
}

func (s *shell) complete(ctx context.Context, text string) (partial string, completions []string) {
	completer := complete.Completer{Session: s.session, Topics: slices.Collect(maps.Keys(helpTopics()))}
	return completer.Complete(ctx, text)
}

func (e *editor) remember(typed string) {
	entry := oneLine(typed)
	if entry == "" {
		return
	}
	if err := e.history.add(entry); err != nil {
		e.shell.warn("Warning: the history is not kept: " + err.Error())
	}
	if e.liner != nil {
		e.liner.AppendHistory(entry)
	}
}

// readLine returns a line with its end. Ctrl-C gives context.Canceled, and Ctrl-D io.EOF.
func (e *editor) readLine(prompt string) (string, error) {
	s := e.shell
	lastLine := strings.LastIndexByte(prompt, '\n') + 1
	if e.liner == nil {
		lastLine = len(prompt)
	}
	s.print(prompt[:lastLine])
	if err := s.flush(); err != nil {
		return "", err
	}
	if e.liner == nil {
		line, err := s.input.next()
		return strings.TrimRight(line, "\r\n") + "\n", err
	}
	line, err := e.liner.Prompt(prompt[lastLine:])
	if errors.Is(err, liner.ErrPromptAborted) {
		return "", context.Canceled
	}
	return line + "\n", err
}

func (s *shell) prompt() string {
	name := "cqlsh"
	if keyspace := s.session.Keyspace(); keyspace != "" {
		name += ":" + keyspace
	}
	if s.splitter.Pending() {
		return fmt.Sprintf("%*s ", len(name)+1, "...")
	}
	if user := s.session.Config.Username; user != "" {
		name = user + "@" + name
	}
	if custom := s.options.getenv("CQLSH_PROMPT"); custom != "" {
		name = custom + "\n" + name
	}
	return name + "> "
}

// pause waits between pages for Enter.
func (s *shell) pause() error {
	if s.editor == nil || s.capture != nil {
		return nil
	}
	line, err := s.editor.readLine("---MORE---")
	if errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) || strings.TrimSpace(line) == "q" {
		return errEnough
	}
	return err
}

func (s *shell) askPassword() (password string, err error) {
	const prompt = "Password: "
	if err := s.flush(); err != nil {
		return "", err
	}
	switch {
	case s.editor != nil && s.editor.liner != nil:
		password, err = s.editor.liner.PasswordPrompt(prompt)
	case s.console.IsTerminal:
		defer assumeWidth()()
		asker := liner.NewLiner()
		asker.SetCtrlCAborts(true)
		password, err = asker.PasswordPrompt(prompt)
		err = errors.Join(err, asker.Close())
	default:
		err = errors.New("there is no terminal")
	}
	if err != nil {
		return "", fmt.Errorf("cannot ask for the password (%w): give it with the user's name, or in the credentials file", err)
	}
	return password, nil
}

func (s *shell) showHistory(_ context.Context, a *arguments) error {
	count := 50
	if !a.isEmpty() {
		n, err := strconv.ParseUint(a.next(), 10, 31)
		a.expect(err == nil)
		count = int(n)
	}
	if err := a.end(); err != nil {
		return err
	}
	if s.editor == nil {
		return errors.New("only the interactive shell has a history")
	}
	earlier := s.editor.history.entries
	earlier = earlier[:max(len(earlier)-1, 0)]
	for _, entry := range earlier[max(len(earlier)-count, 0):] {
		s.print(entry + "\n")
	}
	return nil
}
