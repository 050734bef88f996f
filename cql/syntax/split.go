package syntax

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Piece is one statement of a script, not yet parsed.
type Piece struct {
	Text string // from its first token to its semicolon, if it has one
	Line int    // where Text begins, counting from 1
}

// Split cuts a whole script into its statements. The last needs no semicolon. One that leaves a string, a comment or a
// batch open runs to the end of the script, so that parsing it names the fault.
func Split(script string) []Piece {
	var splitter Splitter
	var pieces []Piece
	for line := range strings.Lines(script) {
		pieces = append(pieces, splitter.Feed(line)...)
	}
	if last, ok := splitter.Finish(); ok {
		pieces = append(pieces, last)
	}
	return pieces
}

// Splitter cuts a script into statements line by line, reading each byte once. It drops a leading byte-order mark, the
// comments between statements and empty statements, and reads Windows line ends as Unix ones, in strings too.
//
// It reads lexemes, so the statements after a faulty one are still found.
// People write # for a comment, though CQL has none such. So that a quote or a semicolon in it misleads nobody, the rest of its
// line is one token. That is a piece of its own, or stays in the statement that it interrupts: either way, parsing refuses it.
// The zero value is ready to use.
type Splitter struct {
	// EndsWithLine says whether a statement with this first word needs no semicolon, as a shell's commands do not.
	// It may be nil.
	EndsWithLine func(word string) bool

	lines   int    // how many were fed
	closing string // what ends the open string, name or comment; "" outside one
	opened  int    // the line on which that was opened
	stray   int    // one more than the offset of the first stray on the last line, or 0

	lastSemicolon int // its offset on the last line, or -1

	text      []byte // the statement so far
	tokensEnd int    // the length of text without its trailing blanks and comments
	line      int
	first     string
	opening   []string // the first two tokens that are not strays
	lastTwo   [2]string
}

// Feed takes the next line, with its line end, and returns the statements that end on it.
func (s *Splitter) Feed(line string) []Piece {
	s.lines++
	s.stray, s.lastSemicolon = 0, strings.LastIndexByte(line, ';')
	if bare, ok := strings.CutSuffix(line, "\r\n"); ok {
		line = bare + "\n"
	}
	whole := line
	if s.lines == 1 { // A script that came as an argument, as in -e "$(cat FILE)", still has its file's mark.
		line = strings.TrimPrefix(line, "\uFEFF")
	}
	var pieces []Piece
	for line != "" {
		at := len(whole) - len(line)
		if s.closing == "" && isStray(source(whole), at) {
			span := s.addStray(whole, at)
			line = line[len(span):]
			if len(s.text) == len(span) && span[0] == '#' {
				pieces = append(pieces, s.take())
			}
			continue
		}
		span, blank := s.next(line)
		line = line[len(span):]
		switch {
		case blank && (span == "\n" || span == "\r") && s.first != "" && s.EndsWithLine != nil && s.EndsWithLine(s.first):
			pieces = append(pieces, s.take())
		case s.first == "" && (blank || span == ";"):
		case blank:
			s.text = append(s.text, span...)
		case span == ";" && s.closing == "" && !s.inBatch():
			s.add(span)
			pieces = append(pieces, s.take())
		default:
			s.add(span)
			if len(s.opening) < 2 {
				s.opening = append(s.opening, span)
			}
		}
	}
	return pieces
}

// Stray returns the offset, in the last line that was fed, of the first character that begins no token of CQL.
func (s *Splitter) Stray() (at int, found bool) { return s.stray - 1, s.stray > 0 }

// Abandon forgets what is unfinished, unless it is a batch, whose end must still be found. That will be the next piece.
func (s *Splitter) Abandon() (inBatch bool) {
	s.closing = ""
	if s.inBatch() && !s.isProse() {
		return true
	}
	s.take()
	return false
}

// Pending reports whether a statement or a comment is unfinished.
func (s *Splitter) Pending() bool { return s.first != "" || s.closing != "" }

// Unfinished is the text of the unfinished statement.
func (s *Splitter) Unfinished() string { return string(s.text) }

// Finish returns what is unfinished, if anything is, and forgets it. Feeding may go on.
func (s *Splitter) Finish() (Piece, bool) {
	if !s.Pending() {
		return Piece{}, false
	}
	if s.first == "" {
		s.text, s.line = append(s.text, "/*"...), s.opened
	}
	if s.closing != "" {
		s.tokensEnd, s.closing = len(s.text), ""
	}
	return s.take(), true
}

// next returns the next lexeme, or as much of one as is on this line.
func (s *Splitter) next(line string) (span string, blank bool) {
	if s.closing == "" {
		length, class, missing := source(line).lexeme()
		s.closing, s.opened = missing, s.lines
		return line[:length], class == Comment || class == Space
	}
	span, blank = line, s.closing == "*/"
	// A doubled quote reads as two strings that touch, which comes to the same.
	if length := strings.Index(line, s.closing); length >= 0 {
		span, s.closing = line[:length+len(s.closing)], ""
	}
	return span, blank
}

// isStray reports whether no token, blank or comment can begin at that offset.
func isStray(line source, at int) bool {
	switch c := line[at]; {
	case isLetter(c) || isDigit(c) || isSpace(c) || line.has(at, "$$"):
		return false
	case at > 0 && isDigit(line[at-1]) && line.has(at, "µ"): // a duration's unit
		return false
	default:
		return strings.IndexByte(":*;-+=%/,().<>![]{}?'\"\f\v", c) < 0
	}
}

// addStray returns the token that it has made. A # inside a statement is a comment, unless it begins a value and the
// statement may end on its line, as in (#fff);.
func (s *Splitter) addStray(line string, at int) string {
	_, length := utf8.DecodeRuneInString(line[at:])
	token := line[at : at+length]
	isFirst := s.stray == 0 && strings.TrimSpace(line[:at]) == ""
	if token == "#" && (s.first == "" || isFirst || !isWordPart(source(line).at(at+1)) || at > s.lastSemicolon) {
		token = line[at:source(line).skip(at, isInLine)]
	}
	s.stray = cmp.Or(s.stray, at+1)
	// A stray between APPLY and BATCH, or after them, must not hide the batch's end.
	lastTwo := s.lastTwo
	s.add(token)
	s.lastTwo = lastTwo
	return token
}

func isInLine(c byte) bool { return c != '\n' && c != '\r' }

func (s *Splitter) add(token string) {
	if s.first == "" {
		s.first, s.line = token, s.lines
	}
	s.text = append(s.text, token...)
	s.tokensEnd, s.lastTwo[0], s.lastTwo[1] = len(s.text), s.lastTwo[1], token
}

func (s *Splitter) inBatch() bool {
	return len(s.opening) > 0 && strings.EqualFold(s.opening[0], "begin") &&
		(!strings.EqualFold(s.lastTwo[0], "apply") || !strings.EqualFold(s.lastTwo[1], "batch"))
}

// isProse tells a heading that begins with the word "begin" from a batch.
func (s *Splitter) isProse() bool {
	if len(s.opening) < 2 {
		return s.first != s.opening[0]
	}
	return !slices.Contains([]string{"batch", "unlogged", "counter"}, strings.ToLower(s.opening[1]))
}

func (s *Splitter) take() Piece {
	piece := Piece{string(s.text[:s.tokensEnd]), s.line}
	s.text, s.first, s.opening, s.lastTwo = s.text[:0], "", s.opening[:0], [2]string{}
	return piece
}
