package cqlsh

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cassd/cassd/cql/syntax"
)

// gathering is the input since the shell last ran something. As in stock cqlsh, a statement waits for one that begins on
// its last line, and a line that cannot be lexed discards all that waits.
type gathering struct {
	ready []syntax.Piece
	lines int
	// inSpoiltBatch says that a batch has lost a line. Stock cqlsh would run its remaining statements one by one.
	inSpoiltBatch bool
}

// feed takes the next line, and returns the statements that can now run.
func (s *shell) feed(line string) []syntax.Piece {
	g := &s.gathering
	g.lines++
	pieces := s.splitter.Feed(line)
	if g.inSpoiltBatch && len(pieces) > 0 {
		pieces, g.inSpoiltBatch = pieces[1:], false
	}
	if at, found := s.splitter.Stray(); found {
		s.pointAt(line, at, g.lines, s.input.count)
		discarded := slices.Concat(g.ready, pieces)
		if !g.inSpoiltBatch { // whose text would be copied again for each bad line
			discarded = append(discarded, syntax.Piece{Text: s.splitter.Unfinished()})
		}
		if slices.ContainsFunc(discarded, isFollowedByRows) {
			(&streamRows{shell: s}).skipRest()
		}
		*g = gathering{inSpoiltBatch: s.splitter.Abandon()}
		return nil
	}
	g.ready = append(g.ready, pieces...)
	if s.splitter.Pending() {
		return nil
	}
	ready := g.ready
	*g = gathering{}
	return ready
}

// isFollowedByRows reports whether a statement, which may be faulty, is a COPY FROM STDIN. Its fault may be a character
// that does not show, such as a no-break space from a web page.
func isFollowedByRows(piece syntax.Piece) bool {
	words := slices.DeleteFunc(wordsOf(strings.ToLower(piece.Text)), func(word string) bool {
		return !strings.ContainsFunc(word, unicode.IsPrint)
	})
	from := slices.Index(words, "from")
	return from > 0 && words[0] == "copy" && from+1 < len(words) && words[from+1] == "stdin"
}

// feedEnd ends the last line, and returns the statements that are complete, even if they wait for one that is not.
func (s *shell) feedEnd() []syntax.Piece {
	ready := s.feed("\n")
	return append(ready, s.gathering.ready...)
}

// forgetInput drops all that waits, and reports whether a statement was unfinished.
func (s *shell) forgetInput() bool {
	s.gathering = gathering{}
	_, unfinished := s.splitter.Finish()
	return unfinished
}

// pointAt reports a character that has no place in CQL, such as # or a typographic quote. Stock cqlsh's message has
// two numbers, of which neither is the line's. That will not do for a character that nobody can find by eye.
func (s *shell) pointAt(line string, at, lineInStatement, lineInScript int) {
	if !utf8.ValidString(line) {
		s.fail(errNotUTF8.Error())
		return
	}
	column := utf8.RuneCountInString(line[:at]) + 1
	if r, _ := utf8.DecodeRuneInString(line[at:]); syntax.IsInvisible(r) {
		s.failAt(lineInScript, fmt.Sprintf("%s, and stands at char %d", syntax.InvisibleError(r), column))
		return
	}
	if s.editor == nil {
		s.fail(fmt.Sprintf("Invalid syntax at line %d, char %d", lineInStatement, column))
	} else {
		s.fail(fmt.Sprintf("Invalid syntax at char %d", column))
	}
	s.fail("  " + strings.TrimRight(line, "\r\n"))
	s.fail(strings.Repeat(" ", column+1) + "^")
}
