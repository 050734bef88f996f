package bulk

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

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
	l := literal{style: style, rest: text, hasQuotes: strings.Contains(text, "'")}
	v, err := l.parts(t)
	if err == nil && l.rest != "" {
		return nil, l.expected("the end of the value")
	}
	return v, err
}

func hasParts(t *value.Type) bool { return !t.IsNative() && t.Kind != value.KindCustom }

func parseScalar(style *render.Style, t *value.Type, text string, nested bool) ([]byte, error) {
	switch {
	case t.IsString() && !utf8.ValidString(text):
		return nil, errors.New("the text is not UTF-8; name the file's encoding, as in WITH ENCODING = 'cp1252'")
	case t.IsNumeric():
		return parseNumber(style, t, text, nested)
	case t.Kind == value.KindCustom && strings.HasPrefix(text, "0x"): // as COPY TO writes it
		v, err := value.Blob.Parse(text)
		return v, cmp.Or(err, t.Validate(v))
	}
	switch t.Kind {
	case value.KindBoolean:
		return parseBoolean(style, text)
	case value.KindTimestamp:
		return parseTimestamp(style.TimestampFormat, text)
	case value.KindDate:
		return parseDate(text)
	case value.KindTime:
		return parseTime(text)
	case value.KindUUID, value.KindTimeUUID:
		if id, err := uuid.Parse(strings.ReplaceAll(strings.Trim(strings.TrimPrefix(text, "urn:uuid:"), "{}'"), "-", "")); err == nil {
			return id[:], t.Validate(id[:])
		}
	case value.KindBlob:
		// PostgreSQL writes \x, and dumps put spaces between the bytes.
		text = strings.ReplaceAll(text, " ", "")
		if strings.HasPrefix(text, `\x`) || strings.HasPrefix(text, "0X") {
			text = "0x" + text[2:]
		}
	case value.KindInet:
		if !strings.Contains(text, ":") && strings.Count(text, ".") != 3 { // The server would make 10.0.0.1 of 10.1.
			return nil, errors.New("an address has four numbers, or is one of IPv6")
		}
	}
	return t.Parse(text)
}

// parseBoolean takes the usual words for false, which stock cqlsh gets right by reading every unknown word so.
func parseBoolean(style *render.Style, text string) ([]byte, error) {
	isAmong := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
	}
	switch {
	case isAmong(style.False):
		return value.FromBool(false), nil
	case isAmong(style.True, "true"):
		return value.FromBool(true), nil
	case isAmong("false", "f", "no", "n", "off", "0"):
		return value.FromBool(false), nil
	}
	return nil, fmt.Errorf("it is neither %s nor %s; BOOLSTYLE sets those words", style.True, style.False)
}

// clip shortens text for a message.
func clip(text string) string {
	const most = 60
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
