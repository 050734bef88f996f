// Package complete finds what Tab may add to a statement. The parser says what CQL allows next, and the schema gives the
// names. It is a part of the server, not a supported API.
package complete

import (
	"context"
	"slices"
	"strings"

	"github.com/cassd/cassd/compat/cqlsh/internal/driver"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
)

// Completer completes CQL and the shell's commands.
type Completer struct {
	Session *driver.Session
	Topics  []string // of HELP
}

// maxRun bounds the words that one Tab adds.
const maxRun = 8

// Complete returns the unfinished word at the end of a text, and what may replace it. A single completion runs on for as
// long as there is no choice. Several share a beginning that is no shorter than the word, since the editor puts that
// in the word's place. Among them may be hints, such as <value>, for what only the user knows.
func (c Completer) Complete(ctx context.Context, text string) (partial string, completions []string) {
	before, partial, ok := cutPartial(text)
	if !ok {
		return "", nil
	}
	p := c.at(ctx, before, partial)
	completions = p.matches()
	switch {
	case partial == "" && len(p.hints) > 0:
		return "", slices.Concat(p.hints, completions, []string{""})
	case len(completions) != 1:
		return partial, withSharedBeginning(completions, partial)
	}
	run := spaced(completions[0])
	for range maxRun {
		next := c.at(ctx, before+run, "")
		words := next.matches()
		if strings.HasSuffix(run, "/") || len(next.hints) > 0 || len(words) != 1 || words[0] == ";" {
			break
		}
		if slices.Contains([]string{":", ",", ")"}, words[0]) {
			run = strings.TrimSuffix(run, " ")
		}
		run += spaced(inCaseOf(partial, words[0]))
	}
	return partial, []string{run}
}

// cutPartial cuts the word, quoted name or string that is being typed from the end of a text. It fails inside a comment.
func cutPartial(text string) (before, partial string, ok bool) {
	lexemes := slices.Collect(syntax.Lexemes(text + "_")) // The _ joins whatever is unfinished.
	last := lexemes[len(lexemes)-1]
	partial = strings.TrimSuffix(last.Text, "_")
	return strings.TrimSuffix(text, partial), partial, last.Class != syntax.Comment && last.Missing != "$$"
}

func isWordPart(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// spaced adds the space after a completion, unless something must touch it.
func spaced(completion string) string {
	if completion == "'" || strings.ContainsAny(completion[len(completion)-1:], "./({") {
		return completion
	}
	return completion + " "
}

// inCaseOf writes a keyword in lower case for somebody who types so.
func inCaseOf(partial, word string) string {
	if partial != strings.ToUpper(partial) && word == strings.ToUpper(word) && isWordPart(rune(word[0])) {
		return strings.ToLower(word)
	}
	return word
}

// withSharedBeginning keeps Tab from erasing what was typed, as it would for "Pets" and people, or for PER and people.
func withSharedBeginning(completions []string, partial string) []string {
	var fitting []string
	for _, completion := range completions {
		switch {
		case strings.HasPrefix(completion, partial):
			fitting = append(fitting, completion)
		case isWordPart(rune(completion[0])):
			fitting = append(fitting, partial+completion[len(partial):])
		}
	}
	if len(fitting) == 0 {
		return completions
	}
	slices.Sort(fitting)
	return slices.Compact(fitting)
}

// place is a point in a statement, and gathers what may stand there.
type place struct {
	Completer
	words   []string // of the statement so far
	partial string

	choices, hints []string
}

func (c Completer) at(ctx context.Context, before, partial string) *place {
	var splitter syntax.Splitter
	for line := range strings.Lines(before) {
		splitter.Feed(line)
	}
	statement, p := splitter.Unfinished(), &place{Completer: c, partial: partial}
	for lexeme := range syntax.Lexemes(statement) {
		if !lexeme.IsBlank() {
			p.words = append(p.words, lexeme.Text)
		}
	}
	if !p.addForCommand(ctx) && !p.addForProperty(ctx) {
		p.addForCQL(ctx, syntax.Expect(statement))
	}
	return p
}

// word returns a word of the statement in lower case, or "". An index below zero counts from the end.
func (p *place) word(i int) string {
	if i < 0 {
		i += len(p.words)
	}
	if i < 0 || i >= len(p.words) {
		return ""
	}
	return strings.ToLower(p.words[i])
}

// lastOf returns the index and the spelling of the last of some keywords in the statement, or -1 and "".
func (p *place) lastOf(keywords ...string) (int, string) {
	for i := range slices.Backward(p.words) {
		if slices.Contains(keywords, p.word(i)) {
			return i, p.word(i)
		}
	}
	return -1, ""
}

func (p *place) add(choices ...string) { p.choices = append(p.choices, choices...) }

func (p *place) addKeywords(keywords string) {
	for keyword := range strings.FieldsSeq(strings.ToUpper(keywords)) {
		p.add(inCaseOf(p.partial, keyword))
	}
}

func (p *place) addNames(suffix string, names []string) {
	for _, name := range names {
		if strings.HasPrefix(p.partial, `"`) {
			p.add(`"` + strings.ReplaceAll(name, `"`, `""`) + `"` + suffix)
		} else {
			p.add(value.QuoteIdentifier(name) + suffix)
		}
	}
}

func (p *place) addStrings(texts []string) {
	for _, text := range texts {
		p.add("'" + strings.ReplaceAll(text, "'", "''") + "'")
	}
}

func (p *place) hint(what string) {
	if hint := "<" + what + ">"; !slices.Contains(p.hints, hint) {
		p.hints = append(p.hints, hint)
	}
}

// matches returns the choices that begin as the partial word does, whatever their case and whether or not they need quotes.
func (p *place) matches() []string {
	partial := strings.ToLower(p.partial)
	matches := slices.DeleteFunc(slices.Clone(p.choices), func(choice string) bool {
		choice = strings.ToLower(choice)
		return !strings.HasPrefix(choice, partial) && !strings.HasPrefix(strings.TrimLeft(choice, `"'`), partial)
	})
	slices.Sort(matches)
	return slices.Compact(matches)
}

// nameOf reads an identifier.
func nameOf(word string) string {
	if quoted, ok := strings.CutPrefix(word, `"`); ok {
		return strings.ReplaceAll(strings.TrimSuffix(quoted, `"`), `""`, `"`)
	}
	return strings.ToLower(word)
}
