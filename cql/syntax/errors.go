package syntax

import (
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cassd/cassd/internal/failure"
)

const (
	maxEchoBytes  = 1000 // of any one piece of the client's text in a message
	snippetTokens = 10   // shown before the offending token, blanks included
	hidden        = "***"
)

// stop records the first error, and ends the token stream so that every rule unwinds without consuming more.
func (p *parser) stop(err error) {
	if p.failed() {
		return
	}
	p.err, p.stoppedAt = err, p.token
	p.token = token{kind: endToken, start: len(p.text), end: len(p.text)}
}

func (p *parser) failed() bool { return p.err != nil }

// refusef stops with a message that has no position.
func (p *parser) refusef(format string, args ...any) {
	if !p.failed() {
		p.stop(failure.Syntaxf(format, args...))
	}
}

// refuseValue stops with the wording that Cassandra has for an exception inside its parser.
func (p *parser) refuseValue(reason string) {
	if p.failed() {
		return
	}
	p.secret = p.secret || mentionsPassword(string(p.text))
	p.refusef("Failed parsing statement: [%s] reason: %s", p.echo(string(p.text)), reason)
}

// unexpected stops at a token that begins none of the alternatives.
func (p *parser) unexpected() { p.mismatched("") }

// mismatched stops at a token that is not the only one possible.
func (p *parser) mismatched(expected string) {
	if !p.failed() {
		p.stop(&tokenError{p.text, p.token, expected, p.secret})
	}
}

// rejectStray refuses a token that can follow no name or term, such as OR and JOIN, in Cassandra's words for those.
func (p *parser) rejectStray() {
	if p.token.kind == plainWord || p.token.isConstant() || p.token.spelling == "or" {
		p.unexpected()
	}
}

// echo prepares a piece of the client's text for a message.
func (p *parser) echo(text string) string {
	if p.secret {
		return hidden
	}
	return clip(text)
}

// mentionsPassword catches a role statement so mistyped that it was taken for another kind.
func mentionsPassword(text string) bool { return strings.Contains(strings.ToLower(text), "password") }

func clip(text string) string {
	if len(text) > maxEchoBytes {
		text = text[:maxEchoBytes] + "..."
	}
	return strings.ToValidUTF8(text, "")
}

// tokenError is an unexpected token. Wording it takes a pass over the text, so that waits until the error is final.
type tokenError struct {
	text     source
	found    token
	expected string // a spelling or a token's name
	secret   bool
}

func (e *tokenError) Error() string {
	if e.found.kind == badToken {
		return e.characterError()
	}
	before := string(e.text[:e.found.start])
	afterPassword := mentionsPassword(before)
	where, found, snippet := position(before), clip(e.text.value(e.found)), ""
	switch {
	case e.found.kind == endToken:
		where, found = "line 0:-1", "<EOF>"
	case e.secret || afterPassword && e.found.kind == stringToken:
		found = hidden
	case !afterPassword:
		snippet = e.snippet()
	}
	if e.expected == "" {
		return fmt.Sprintf("%s no viable alternative at input '%s'%s", where, found, snippet)
	}
	return fmt.Sprintf("%s mismatched input '%s' expecting %s%s", where, found, tokenName(e.expected), snippet)
}

func (e *tokenError) characterError() string {
	where, found := position(string(e.text[:e.found.start])), "<EOF>"
	if character, size := utf8.DecodeRuneInString(string(e.text[e.found.start:])); size > 0 {
		found = string(character)
		if e.secret {
			found = hidden
		}
	}
	if e.found.spelling == "" {
		return fmt.Sprintf("%s no viable alternative at character '%s'", where, found)
	}
	return fmt.Sprintf("%s mismatched character '%s' expecting %s", where, found, e.found.spelling)
}

// position counts lines from 1, and columns from 0 in UTF-16 units, as Cassandra does.
func position(before string) string {
	column := 0
	for _, character := range before[strings.LastIndexByte(before, '\n')+1:] {
		column += utf16.RuneLen(character)
	}
	return fmt.Sprintf("line %d:%d", strings.Count(before, "\n")+1, column)
}

func (e *tokenError) snippet() string {
	var starts [snippetTokens]int
	count := 0
	for i := 0; i < e.found.start; i = e.text.scan(i).end {
		starts[count%snippetTokens] = i
		count++
	}
	from, opening, closing := 0, "", ""
	if count > snippetTokens {
		from, opening = starts[count%snippetTokens], "..."
	}
	if e.found.end < len(e.text) {
		closing = "..."
	}
	lead := strings.NewReplacer("\n", "", "\r", "").Replace(clip(string(e.text[from:e.found.start])))
	return fmt.Sprintf(" (%s%s[%s]%s)", opening, lead, clip(string(e.text[e.found.start:e.found.end])), closing)
}

// tokenName is the name that Cassandra's grammar has for a spelling.
func tokenName(expected string) string {
	switch {
	case !isLetter(expected[0]):
		return "'" + expected + "'"
	case expected[0] == toLower(expected[0]):
		return "K_" + strings.ToUpper(expected)
	}
	return expected
}
