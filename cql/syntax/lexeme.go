package syntax

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// Class is what a lexeme is to a reader that does not parse.
type Class uint8

// The classes of lexemes.
const (
	Code    Class = iota // a name, a keyword, a symbol, a constant that is no string, or a character that CQL has no use for
	String               // between single quotes or $$
	Comment              // without its line's end
	Space                // one character of it
)

// Lexeme is a token as it was written. Lexemes are the lexer's view of text that may be faulty or unfinished: every byte is
// in exactly one, so what follows a mistake is still read.
type Lexeme struct {
	Text  string
	Class Class
	// Missing is what would close a string, a quoted name or a comment that runs to the end of the text, and otherwise "".
	Missing string
}

// IsBlank reports whether the parser passes over the lexeme.
func (l Lexeme) IsBlank() bool { return l.Class == Comment || l.Class == Space }

// Lexemes yields all of a text.
func Lexemes(text string) iter.Seq[Lexeme] {
	return func(yield func(Lexeme) bool) {
		for rest := text; rest != ""; {
			lexeme := FirstLexeme(rest)
			if !yield(lexeme) {
				return
			}
			rest = rest[len(lexeme.Text):]
		}
	}
}

// FirstLexeme returns the lexeme with which a text begins. It is empty only if the text is.
func FirstLexeme(text string) Lexeme {
	length, class, missing := source(text).lexeme()
	return Lexeme{text[:length], class, missing}
}

// lexeme measures the first lexeme. Its parts come apart, since copying them as a struct would double the splitter's work.
func (s source) lexeme() (length int, class Class, missing string) {
	switch c := s.at(0); {
	case isSpace(c) || c == '\f' || c == '\v':
		return 1, Space, ""
	case c == ',' || c == '(' || c == ')': // the commonest symbols, which begin no longer token
		return 1, Code, ""
	case isLetter(c):
		// Only a UUID or a duration goes on past a word. No other needs looking up among the keywords, which is most of a scan's cost.
		if end := s.skip(0, isWordPart); s.at(end) != '-' {
			return end, Code, ""
		}
	}
	t := s.scan(0)
	switch {
	case t.kind == stringToken:
		return t.end, String, ""
	case t.kind == blankToken:
		return len(strings.TrimRight(string(s[:t.end]), "\r\n")), Comment, ""
	case t.kind == badToken, t.isConstant() && isWordPart(s.at(t.end)): // 1st is one word, not a duration and a t
		return s.salvage()
	}
	return t.end, Code, ""
}

// salvage measures what is left open, or else one word or one character, where the text begins with no sound token.
func (s source) salvage() (length int, class Class, missing string) {
	switch {
	case s.has(0, "'"):
		return len(s), String, "'"
	case s.has(0, "$$"):
		return len(s), String, "$$"
	case s.has(0, `"`):
		return len(s), Code, `"`
	case s.has(0, "/*"):
		return len(s), Comment, "*/"
	case s.has(0, "--") || s.has(0, "//"):
		return len(s), Comment, ""
	}
	_, length = utf8.DecodeRuneInString(string(s))
	return max(length, s.skip(0, isWordPart)), Code, ""
}

// Comments yields the comments in a statement.
func Comments(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for lexeme := range Lexemes(text) {
			if lexeme.Class == Comment && !yield(strings.TrimSpace(lexeme.Text)) {
				return
			}
		}
	}
}
