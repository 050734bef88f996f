package bulk

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/engine/value"
)

// literal reads a collection, tuple, user type or vector. It is not CQL: field names keep their case without quotes,
// dates and times have no quotes, and text may do without.
type literal struct {
	style *render.Style
	rest  string
	// hasQuotes says that its writer quotes text, so that a bare None is Python's null and not a word.
	hasQuotes bool
}

func (l *literal) expected(what string) error {
	return fmt.Errorf("expected %s at %s", what, render.Quote(clip(l.rest)))
}

func (l *literal) take(symbol string) (found bool) {
	l.rest, found = strings.CutPrefix(strings.TrimSpace(l.rest), symbol)
	return found
}

func (l *literal) parts(t *value.Type) ([]byte, error) {
	opening, closing := render.Brackets(t)
	// People write a list in braces or a set in square brackets, and stock cqlsh takes both.
	if at := strings.IndexAny("[{(", l.rest[:min(1, len(l.rest))]); at >= 0 {
		opening, closing = "[{("[at:at+1], "]})"[at:at+1]
	}
	if !l.take(opening) {
		return nil, l.expected(opening)
	}
	var parts [][]byte
	if t.Kind == value.KindUser {
		parts = make([][]byte, len(t.Fields))
	}
	for first := true; !l.take(closing); first = false {
		if !first && !l.take(",") {
			return nil, l.expected("a comma or " + closing)
		}
		// A comma may follow the last entry. In a tuple that has room, what follows it is a null field.
		if (t.Kind != value.KindTuple || len(parts) == len(t.Params)) && l.take(closing) {
			break
		}
		var err error
		if parts, err = l.entry(t, parts); err != nil {
			return nil, err
		}
	}
	if t.Kind == value.KindVector && len(parts) != t.Dimension {
		return nil, fmt.Errorf("the vector has %d elements, and needs %d", len(parts), t.Dimension)
	}
	return t.Join(t.Sort(parts)), nil
}

// entry reads an element, a map's pair or a named field into parts.
func (l *literal) entry(t *value.Type, parts [][]byte) (_ [][]byte, err error) {
	switch {
	case t.Kind == value.KindUser:
		name, _ := l.scalar(":")
		field := max(t.FieldIndex(name), t.FieldIndex(strings.Trim(name, `"`)))
		if field < 0 {
			field = t.FieldIndex(strings.ToLower(name))
		}
		if field < 0 || !l.take(":") {
			return nil, fmt.Errorf("type %s has no field %s", t.Name, render.Quote(clip(name)))
		}
		parts[field], err = l.part(t.Part(field), "")
		return parts, err
	case t.Kind == value.KindTuple && len(parts) == len(t.Params):
		return nil, fmt.Errorf("the tuple has more than %d fields", len(t.Params))
	case t.Kind == value.KindMap:
		if parts, err = l.element(t, parts, keyEnd(t.Key())); err != nil {
			return nil, err
		}
		if !l.take(":") {
			return nil, l.expected("a colon")
		}
	}
	return l.element(t, parts, "")
}

// keyEnd allows for the keys that hold colons of their own.
func keyEnd(key *value.Type) string {
	if key.Kind == value.KindTime || key.Kind == value.KindTimestamp || key.Kind == value.KindInet {
		return ": "
	}
	return ":"
}

func (l *literal) element(t *value.Type, parts [][]byte, end string) ([][]byte, error) {
	l.rest = strings.TrimSpace(l.rest)
	part, before := t.Part(len(parts)), l.rest
	v, err := l.part(part, end)
	word := strings.TrimSpace(strings.TrimSuffix(before, l.rest))
	switch {
	case err != nil:
	case v == nil && t.Kind != value.KindTuple && part.IsString() && (word == "" || word == "None" && !l.hasQuotes):
		v = append([]byte{}, word...)
	case v == nil && t.Kind != value.KindTuple:
		err = errors.New("a collection or a vector cannot hold null")
	case t.Kind == value.KindVector:
		err = t.ValidateElement(v)
	}
	return append(parts, v), err
}

func (l *literal) part(t *value.Type, end string) ([]byte, error) {
	l.rest = strings.TrimSpace(l.rest)
	if hasParts(t) && strings.IndexAny(l.rest, "[{(") == 0 {
		return l.parts(t)
	}
	if t.IsString() && strings.HasPrefix(l.rest, `"`) { // Stock cqlsh stores the quotes of JSON as a part of the text.
		return nil, fmt.Errorf("text inside brackets takes single quotes, not the double ones at %s", render.Quote(clip(l.rest)))
	}
	text, quoted := l.scalar(end)
	if !t.IsString() {
		text = strings.TrimSpace(text)
	}
	switch {
	case text == "" && !t.IsString():
		return nil, nil
	case quoted && hasParts(t):
		return parseField(l.style, t, text)
	case !quoted && (text == "" || text == l.style.Null || text == "None" || strings.EqualFold(text, "null")):
		return nil, nil
	case hasParts(t):
		return nil, fmt.Errorf("expected a bracket at %s", render.Quote(clip(text)))
	}
	return parseScalar(l.style, t, text, !quoted)
}

// scalar reads a string in quotes, or else text up to a comma, a closing bracket or end.
func (l *literal) scalar(end string) (text string, quoted bool) {
	l.rest = strings.TrimSpace(l.rest)
	if strings.HasPrefix(l.rest, "'") {
		for i := 1; i < len(l.rest); i++ {
			if strings.HasPrefix(l.rest[i:], "''") {
				i++
			} else if l.rest[i] == '\'' && !isApostrophe(l.rest, i) {
				text, l.rest = l.rest[1:i], l.rest[i+1:]
				return strings.ReplaceAll(text, "''", "'"), true
			}
		}
		text, l.rest = l.rest, "" // The closing bracket is then found missing.
		return text, true
	}
	length := bareLength(l.rest)
	if at := strings.Index(l.rest[:length], end); end != "" && at >= 0 {
		length = at
	} else if at := strings.LastIndexByte(l.rest[:length], ':'); end != "" && at >= 0 { // as in {10.0.0.1:5}
		length = at
	}
	text, l.rest = l.rest[:length], l.rest[length:]
	return strings.TrimSpace(text), false
}

// isApostrophe reports a quote between letters, as in 'O'Neil', which cannot be the end of a string.
func isApostrophe(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at+1:])
	return unicode.IsLetter(before) && unicode.IsLetter(after)
}

// bareLength measures text without quotes, which may have brackets of its own, as in [Paris (TX, USA), Rome].
func bareLength(text string) int {
	depth := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '[' || c == '{' || c == '(':
			depth++
		case c != ']' && c != '}' && c != ')' && c != ',':
		case depth == 0:
			return i
		case c != ',':
			depth--
		}
	}
	return len(text)
}
