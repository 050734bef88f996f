package cqlsh

import (
	"errors"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
)

// errImproper says that a command of the shell's own was not written as it should be.
var errImproper = errors.New("improper command")

// wordsOf returns the lexemes that are not blank. The shell reads only its own commands this way.
func wordsOf(text string) (words []string) {
	for lexeme := range syntax.Lexemes(text) {
		if !lexeme.IsBlank() {
			words = append(words, lexeme.Text)
		}
	}
	return words
}

func isWordPart(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// nameOf reads an identifier.
func nameOf(word string) (name string, ok bool) {
	if len(word) > 2 && word[0] == '"' && word[len(word)-1] == '"' {
		return strings.ReplaceAll(word[1:len(word)-1], `""`, `"`), true
	}
	return strings.ToLower(word), word != "" && strings.TrimFunc(word, isWordPart) == ""
}

// arguments are the words of a command after its first. A word that is missing or of the wrong kind spoils them.
type arguments struct {
	text   string // the whole command
	rest   []string
	spoilt bool
}

func newArguments(text string) *arguments {
	return &arguments{text: text, rest: wordsOf(strings.TrimSuffix(text, ";"))[1:]}
}

func (a *arguments) isEmpty() bool { return len(a.rest) == 0 }

// end returns errImproper unless every word was read, and was as expected.
func (a *arguments) end() error {
	if a.spoilt || !a.isEmpty() {
		return errImproper
	}
	return nil
}

func (a *arguments) expect(ok bool) { a.spoilt = a.spoilt || !ok }

func (a *arguments) next() (word string) {
	a.expect(!a.isEmpty())
	if !a.isEmpty() {
		word, a.rest = a.rest[0], a.rest[1:]
	}
	return word
}

// take reads the next word if it is this one, in any case.
func (a *arguments) take(keyword string) bool {
	found := !a.isEmpty() && strings.EqualFold(a.rest[0], keyword)
	if found {
		a.next()
	}
	return found
}

func (a *arguments) name() string {
	name, ok := nameOf(a.next())
	a.expect(ok)
	return name
}

func (a *arguments) string() string {
	text, quoted := unquote(a.next())
	a.expect(quoted)
	return text
}

func unquote(word string) (text string, quoted bool) {
	switch {
	case len(word) >= 2 && word[0] == '\'':
		return strings.ReplaceAll(word[1:len(word)-1], "''", "'"), true
	case len(word) >= 4 && word[0] == '$':
		return word[2 : len(word)-2], true
	}
	return word, false
}

// tableIn returns the last table that a statement names.
func (s *shell) tableIn(words []string) (keyspace, table string) {
	keyspace = s.session.Keyspace()
	for i := len(words) - 2; i >= 0; i-- {
		if slices.Contains([]string{"from", "into", "update", "table", "copy", "on"}, strings.ToLower(words[i])) {
			a := arguments{rest: words[i+1:]}
			if table = a.name(); a.take(".") {
				keyspace, table = table, a.name()
			}
			break
		}
	}
	return keyspace, table
}
