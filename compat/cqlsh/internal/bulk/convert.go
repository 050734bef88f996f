package bulk

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/itchyny/timefmt-go"

	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/engine/value"
)

// parseField is the reverse of Style.Value. It returns nil for null.
func parseField(style *render.Style, t *value.Type, text string) ([]byte, error) {
	if text == style.Null {
		return nil, nil
	}
	if t.IsString() {
		return parseScalar(style, t, text, false)
	}
	if text = strings.TrimSpace(text); text == "" || text == style.Null {
		return nil, nil
	}
	if !hasParts(t) {
		return parseScalar(style, t, text, false)
	}
	l := literal{style: style, rest: text}
	v, err := l.parts(t)
	if err == nil && l.rest != "" {
		return nil, l.expected("the end of the value")
	}
	return v, err
}

func hasParts(t *value.Type) bool { return !t.IsNative() && t.Kind != value.KindCustom }

func parseScalar(style *render.Style, t *value.Type, text string, nested bool) ([]byte, error) {
	switch {
	case t.Kind == value.KindText && !utf8.ValidString(text):
		return nil, errors.New("the text is not UTF-8; save the file in that encoding")
	case t.IsNumeric():
		return parseNumber(style, t, text, nested)
	case t.Kind == value.KindBoolean && strings.EqualFold(text, style.True):
		return value.FromBool(true), nil
	case t.Kind == value.KindBoolean && strings.EqualFold(text, style.False):
		return value.FromBool(false), nil
	case t.Kind == value.KindCustom && strings.HasPrefix(text, "0x"): // as COPY TO writes it
		v, err := value.Blob.Parse(text)
		return v, cmp.Or(err, t.Validate(v))
	case t.Kind == value.KindTimestamp:
		return parseTimestamp(style.TimestampFormat, text)
	case t.Kind == value.KindUUID || t.Kind == value.KindTimeUUID:
		if id, err := uuid.Parse(text); err == nil {
			return id[:], t.Validate(id[:])
		}
	case (t.Kind == value.KindDate || t.Kind == value.KindTime) && strings.Trim(text, "0123456789") == "":
		// The server would take it for a count of days or nanoseconds, which 20240131 or 1230 hardly is.
		return nil, errors.New("a date is written YYYY-MM-DD, and a time HH:MM:SS")
	}
	v, err := t.Parse(text)
	switch {
	case err != nil && t.Kind == value.KindBoolean:
		return nil, fmt.Errorf("it is neither %s nor %s; BOOLSTYLE sets those words", style.True, style.False)
	case err != nil && t.Kind == value.KindDate:
		return nil, errors.New("it must be a day of the calendar, written YYYY-MM-DD")
	}
	return v, err
}

func parseNumber(style *render.Style, t *value.Type, text string, nested bool) ([]byte, error) {
	decimal, thousands := style.Separators(nested)
	if thousands != "" {
		text = strings.ReplaceAll(text, thousands, "")
	}
	text = strings.Replace(text, decimal, ".", 1)
	v, err := t.Parse(text)
	if err != nil && (t.Kind == value.KindFloat || t.Kind == value.KindDouble) {
		// Python and Go write inf and nan, and stock cqlsh reads them.
		if f, invalid := strconv.ParseFloat(text, 64); invalid == nil && (math.IsInf(f, 0) || math.IsNaN(f)) {
			return t.Parse(strings.Replace(fmt.Sprint(f), "Inf", "Infinity", 1))
		}
	}
	if err != nil && (strings.ContainsAny(text, ",' ") || strings.Count(text, ".") > 1) {
		return nil, fmt.Errorf("%w; DECIMALSEP and THOUSANDSSEP set the separators in numbers", err)
	}
	return v, err
}

// parseTimestamp takes the given format or, failing that, any that CQL takes.
func parseTimestamp(format, text string) ([]byte, error) {
	if instant, err := timefmt.Parse(text, format); err == nil {
		if instant.Day() <= 3 && wasCarried(instant, format, text) {
			return nil, errors.New("its month has no such day")
		}
		return value.FromInt64(instant.UnixMilli()), nil
	}
	v, err := value.Timestamp.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("it is neither ISO 8601 nor of the form %s, which DATETIMEFORMAT sets", format)
	}
	return v, nil
}

// wasCarried finds a day such as 30 February, which the library carries into March, by reading it again in January.
func wasCarried(instant time.Time, format, text string) bool {
	inJanuary, err := timefmt.Parse(text+" 01", format+" %m")
	return err == nil && inJanuary.Day() != instant.Day()
}

// literal reads a collection, tuple, user type or vector. It is not CQL: field names keep their case without quotes,
// dates and times have no quotes, and text may do without.
type literal struct {
	style *render.Style
	rest  string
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
	if t.Kind != value.KindUser && t.Kind != value.KindMap {
		if at := strings.IndexAny("[{(", l.rest[:min(1, len(l.rest))]); at >= 0 {
			opening, closing = "[{("[at:at+1], "]})"[at:at+1]
		}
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
	v, err := l.part(t.Part(len(parts)), end)
	switch {
	case err != nil:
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
	text, quoted := l.scalar(end)
	switch {
	case !quoted && (text == "" || text == l.style.Null || text == "None" || strings.EqualFold(text, "null")):
		return nil, nil
	case hasParts(t):
		return nil, fmt.Errorf("expected a bracket at %s", render.Quote(clip(text)))
	}
	return parseScalar(l.style, t, text, true)
}

// scalar reads a string in quotes, or else text up to a comma, a closing bracket or end.
func (l *literal) scalar(end string) (text string, quoted bool) {
	l.rest = strings.TrimSpace(l.rest)
	if strings.HasPrefix(l.rest, "'") {
		for i := 1; i < len(l.rest); i++ {
			if strings.HasPrefix(l.rest[i:], "''") {
				i++
			} else if l.rest[i] == '\'' {
				text, l.rest = l.rest[1:i], l.rest[i+1:]
				return strings.ReplaceAll(text, "''", "'"), true
			}
		}
		text, l.rest = l.rest, "" // The closing bracket is then found missing.
		return text, true
	}
	length := strings.IndexAny(l.rest, ",]})")
	if length < 0 {
		length = len(l.rest)
	}
	if at := strings.Index(l.rest[:length], end); end != "" && at >= 0 {
		length = at
	}
	text, l.rest = l.rest[:length], l.rest[length:]
	return strings.TrimSpace(text), false
}

// clip shortens text for a message.
func clip(text string) string {
	const most = 60
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
