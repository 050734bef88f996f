// Package render prints values and tables as stock cqlsh does. It is a part of the server, not a supported API.
package render

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
	"github.com/cassd/cassd/engine/value"
)

// Color is a terminal's escape sequence.
type Color string

// The colours in use.
const (
	Red         Color = "\x1b[0;1;31m"
	Green       Color = "\x1b[0;1;32m"
	Yellow      Color = "\x1b[0;1;33m"
	Blue        Color = "\x1b[0;1;34m"
	Magenta     Color = "\x1b[0;1;35m"
	Cyan        Color = "\x1b[0;1;36m"
	White       Color = "\x1b[0;1;37m"
	darkMagenta Color = "\x1b[0;35m"
	reset             = "\x1b[0m"
)

// Style says how values are printed.
type Style struct {
	Color                     bool
	FloatDigits, DoubleDigits int
	// FloatDigitsAreLeast and DoubleDigitsAreLeast give a number in a file more digits, if it needs them to be read back.
	FloatDigitsAreLeast, DoubleDigitsAreLeast bool
	TimestampFormat                           string // for strftime
	Zone                                      *time.Location
	Null, True, False                         string
	// The separators may be "", for a point and for no grouping.
	DecimalSeparator, ThousandsSeparator string
	// ForFile prints what can be read back: text has no escapes, and times have no rounding.
	ForFile bool
	// Encoding is the output's. A character that it lacks is shown as an escape.
	Encoding textfile.Encoding
}

// Cell is printed text, and the columns that it takes on a terminal.
type Cell struct {
	Text  string
	Width int
	// Rounded says that a number in it lost digits. It is set only for a file.
	Rounded bool
}

// Paint colours text, if the style has colour.
func (s *Style) Paint(color Color, text string) string {
	if !s.Color {
		return text
	}
	return string(color) + text + reset
}

// Name prints a column's name.
func (s *Style) Name(name string, color Color) Cell {
	p := printer{Style: s}
	p.text(name, color)
	return p.cell()
}

// Value prints a value. One that is not valid for its type is printed as a blob.
func (s *Style) Value(t *value.Type, v []byte) Cell {
	p := printer{Style: s, digits: s.FloatDigits, keepsAll: s.FloatDigitsAreLeast}
	// Stock cqlsh gives a nested double the digits of a float.
	if t.Kind == value.KindDouble {
		p.digits, p.keepsAll = s.DoubleDigits, s.DoubleDigitsAreLeast
	}
	switch {
	case v == nil:
		p.word(Red, s.Null)
	case len(v) > 0 && t.Validate(v) != nil:
		p.word(Red, "0x"+hex.EncodeToString(v))
	default:
		p.value(t, v, false)
	}
	return p.cell()
}

type printer struct {
	*Style
	digits   int
	keepsAll bool
	out      strings.Builder
	width    int
	rounded  bool
}

func (p *printer) cell() Cell { return Cell{p.out.String(), p.width, p.rounded} }

// word adds text that is one column to the byte.
func (p *printer) word(color Color, text string) {
	p.out.WriteString(p.Paint(color, text))
	p.width += len(text)
}

func (p *printer) value(t *value.Type, v []byte, nested bool) {
	quote := ""
	if nested {
		quote = "'"
	}
	switch {
	case t.IsString() && nested:
		p.text("'"+strings.ReplaceAll(string(v), "'", "''")+"'", Yellow)
	case t.IsString():
		p.text(string(v), Yellow)
	case t.Kind == value.KindBlob || t.Kind == value.KindCustom:
		p.word(darkMagenta, "0x"+hex.EncodeToString(v))
	case len(v) == 0 && p.ForFile:
		p.word(Yellow, p.Null)
	case len(v) == 0:
		p.word(Yellow, "")
	case !t.IsNative():
		p.parts(t, v)
	case t.Kind == value.KindTimestamp:
		p.word(Green, quote+p.timestamp(value.ToInt64(v))+quote)
	case t.Kind == value.KindInet:
		p.word(Green, quote+inet(v)+quote)
	case t.Kind == value.KindDate:
		p.word(Green, p.date(v))
	case t.Kind == value.KindBoolean && value.ToBool(v):
		p.word(Green, p.True)
	case t.Kind == value.KindBoolean:
		p.word(Green, p.False)
	case t.IsNumeric():
		p.word(Green, p.number(t, v, nested))
	case t.Kind == value.KindDuration && p.ForFile:
		p.word(Green, t.Literal(v))
	default:
		p.word(Green, t.Format(v))
	}
}

func inet(v []byte) string {
	address, _ := netip.AddrFromSlice(v)
	return address.String()
}

// text shows control characters as escapes. So that those stand out, a backslash is doubled where there is no colour.
func (p *printer) text(text string, color Color) {
	if p.ForFile {
		p.out.WriteString(text)
		return
	}
	isSpecial := func(r rune) bool { return r < ' ' || r == '\\' || 0x7f <= r && r <= 0xa0 }
	widths := runewidth.Condition{StrictEmojiNeutral: true}
	var shown strings.Builder
	show := func(plain string) {
		plain = p.Encoding.Escape(plain)
		shown.WriteString(plain)
		p.width += widths.StringWidth(plain)
	}
	for {
		at := strings.IndexFunc(text, isSpecial)
		if at < 0 {
			break
		}
		special := rune(text[at])
		show(text[:at])
		if text = text[at+1:]; special > 0x7f {
			special, text = rune(text[0]), text[1:] // U+0080 to U+00A0 are C2 and then that number.
		}
		escape := escapeOf(special)
		if p.Color && special == '\\' {
			escape = `\`
		}
		p.width += len(escape)
		if p.Color && special != '\\' {
			escape = string(darkMagenta) + escape + string(color)
		}
		shown.WriteString(escape)
	}
	show(text)
	p.out.WriteString(p.Paint(color, shown.String()))
}

func escapeOf(r rune) string {
	if at := strings.IndexRune("\\\t\n\r", r); at >= 0 {
		return `\` + `\tnr`[at:at+1]
	}
	return fmt.Sprintf(`\x%02x`, r)
}

// Brackets returns what opens and closes a value that has parts.
func Brackets(t *value.Type) (opening, closing string) {
	switch t.Kind {
	case value.KindList, value.KindVector:
		return "[", "]"
	case value.KindTuple:
		return "(", ")"
	default:
		return "{", "}"
	}
}

func (p *printer) parts(t *value.Type, v []byte) {
	parts, _ := t.Split(v) // The value is valid.
	opening, closing := Brackets(t)
	p.word(Blue, opening)
	for i, part := range inDisplayOrder(t, parts) {
		switch {
		case t.Kind == value.KindMap && i%2 == 1:
			p.word(Blue, ": ")
		case i > 0:
			p.word(Blue, ", ")
		}
		if t.Kind == value.KindUser {
			p.text(t.Fields[i], Yellow)
			p.word(Blue, ": ")
		}
		switch {
		case part != nil:
			p.value(t.Part(i), part, true)
		case t.Kind == value.KindUser || p.ForFile:
			p.word(Red, p.Null)
		case t.Part(i).Kind == value.KindTimestamp || t.Part(i).Kind == value.KindInet:
			p.word(Green, "'None'")
		default:
			p.word(Green, "None")
		}
	}
	p.word(Blue, closing)
	if len(parts) == 0 {
		p.width -= len(opening + closing) // Stock cqlsh counts no width for an empty collection.
	}
}

// inDisplayOrder sorts a set or a map as Python would, which differs from Cassandra for UUIDs and addresses.
func inDisplayOrder(t *value.Type, parts [][]byte) [][]byte {
	if t.Key() == nil {
		return parts
	}
	stride := 1
	if t.Kind == value.KindMap {
		stride = 2
	}
	entries := slices.Collect(slices.Chunk(parts, stride))
	slices.SortStableFunc(entries, func(a, b [][]byte) int { return compareAsShown(t.Key(), a[0], b[0]) })
	return slices.Concat(entries...)
}

func compareAsShown(t *value.Type, a, b []byte) int {
	switch t.Kind {
	case value.KindUUID, value.KindTimeUUID:
		return bytes.Compare(a, b)
	case value.KindInet:
		return strings.Compare(inet(a), inet(b))
	case value.KindList, value.KindTuple, value.KindUser:
		left, _ := t.Split(a) // The values are valid.
		right, _ := t.Split(b)
		for i := range min(len(left), len(right)) {
			if order := compareAsShown(t.Part(i), left[i], right[i]); order != 0 {
				return order
			}
		}
		return len(left) - len(right)
	default:
		return t.Compare(a, b)
	}
}
