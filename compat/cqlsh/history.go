package cqlsh

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/peterh/liner"

	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
	"github.com/cassd/cassd/cql/syntax"
)

// history is the latest statements, a line each. It shares its file with stock cqlsh and with other sessions, so it
// only ever appends to it.
type history struct {
	entries []string
	path    string // "" if nothing is saved
}

func (h *history) open(path string, saves bool) error {
	if saves {
		h.path = path
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for lines := textfile.LinesOf(file); ; {
		line, err := lines()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		h.keep(strings.TrimRight(line, "\r\n"))
	}
}

func (h *history) keep(entry string) {
	h.entries = append(h.entries[max(len(h.entries)-liner.HistoryLimit, 0):], entry)
}

// add saves an entry, unless it may hold a password. After an error it saves no more.
func (h *history) add(entry string) (err error) {
	h.keep(entry)
	if h.path == "" || slices.ContainsFunc(wordsOf(entry), func(word string) bool {
		return strings.EqualFold(word, "password") || strings.EqualFold(word, "login")
	}) {
		return nil
	}
	if err = appendLine(h.path, entry); err != nil {
		h.path = ""
	}
	return err
}

func appendLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}

// oneLine joins a statement's lines. It drops comments, which would then swallow what follows them.
func oneLine(text string) string {
	var bare strings.Builder
	for lexeme := range syntax.Lexemes(text) {
		if lexeme.Class == syntax.Comment {
			lexeme.Text = " "
		}
		bare.WriteString(lexeme.Text)
	}
	lines := strings.Split(bare.String(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), " ")
}
