package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// InvisibleError is a character that has no place in CQL, and that a message could not show by quoting it.
type InvisibleError rune

// InvisiblePhrase begins the text of every InvisibleError.
const InvisiblePhrase = "Invalid syntax: the invisible character"

func (e InvisibleError) Error() string {
	var note string
	switch {
	case e == 0:
		note = " (is the file UTF-16 without a byte-order mark?)"
	case e == '\uFEFF':
		note = " (a byte-order mark, as where two files were joined)"
	case unicode.IsSpace(rune(e)):
		note = " (a kind of space, for which a plain one will do)"
	}
	return fmt.Sprintf("%s %U%s is not allowed outside strings and comments", InvisiblePhrase, rune(e), note)
}

// IsInvisible reports whether a character is neither one of CQL's blanks nor has a shape of its own.
func IsInvisible(r rune) bool {
	if r < utf8.RuneSelf && isSpace(byte(r)) {
		return false
	}
	const blankBraille = '\u2800'
	return !unicode.IsPrint(r) || r == blankBraille || unicode.In(r, unicode.Mn, unicode.Other_Default_Ignorable_Code_Point)
}

// Blame returns the line and the error to report for a piece that failed with cause. An invisible character is blamed
// before all else, on its own line.
func (p Piece) Blame(cause error) (line int, err error) {
	line = p.Line
	for lexeme := range Lexemes(p.Text) {
		r, _ := utf8.DecodeRuneInString(lexeme.Text)
		if r == '#' {
			break // The rest of its line was meant as a comment.
		}
		if IsInvisible(r) {
			return line, InvisibleError(r)
		}
		line += strings.Count(lexeme.Text, "\n")
	}
	return p.Line, cause
}
