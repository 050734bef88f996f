package value

import (
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/cassd/cassd/internal/failure"
)

// Parse converts the text of a constant, without its quotes, to a value. Which kinds of constant a type accepts is
// the caller's rule. No text gives the empty value, except for a date or a time. A blob is hexadecimal, with or
// without 0x; a tuple is its fields between colons, with @ for null; a collection or vector is its bytes as a blob.
// The timestamp "now" reads the system's clock.
func (t *Type) Parse(text string) ([]byte, error) {
	kind := t.representation()
	switch {
	case kind == KindDate:
		return parseDate(text)
	case kind == KindTime:
		return parseTime(text)
	case kind == KindBoolean:
		return parseBoolean(text)
	case kind == KindCustom:
		return t.parseElements(text)
	case t.hasFields():
		return t.parseFields(text)
	case kind == KindBlob || t.Elem() != nil:
		return t.parseBytes(text)
	case text == "" || kind == KindText:
		return FromString(text), nil
	case t.IsNumeric():
		return parseNumber(kind, text)
	case kind == KindASCII:
		return parseASCII(text)
	case kind == KindTimestamp:
		return parseTimestamp(text)
	case kind == KindDuration:
		return parseDuration(text)
	case kind == KindInet:
		return parseInet(text)
	default:
		return parseUUID(kind, text)
	}
}

func parseNumber(kind Kind, text string) ([]byte, error) {
	switch kind {
	case KindFloat, KindDouble:
		if v, ok := parseFloat(text, 8*sizes[kind].size); ok {
			return v, nil
		}
		return nil, failure.Invalidf("Unable to make %s from '%s'", kinds[kind].cql, clip(text))
	case KindVarint:
		if n, ok := parseBigInt(text); ok {
			return FromBigInt(n), nil
		}
		return nil, failure.Invalidf("unable to make int from '%s'%s", clip(text), digitsNote(text))
	case KindDecimal:
		if v, ok := parseDecimal(text); ok {
			return v, nil
		}
		return nil, failure.Invalidf("unable to make BigDecimal from '%s'%s", clip(text), digitsNote(text))
	default:
		size := sizes[kind].size
		n, err := strconv.ParseInt(text, 10, 8*size)
		if err != nil {
			javaName := [...]string{1: "byte", 2: "short", 4: "int", 8: "long"}[size]
			return nil, failure.Invalidf("Unable to make %s from '%s'", javaName, clip(text))
		}
		return FromInt64(n)[8-size:], nil
	}
}

// digitsNote explains the refusal of a number for its length.
func digitsNote(text string) string {
	if len(text) <= maxDigits {
		return ""
	}
	return ": a number may have at most " + strconv.Itoa(maxDigits) + " digits"
}

func parseBoolean(text string) ([]byte, error) {
	if isTrue := strings.EqualFold(text, "true"); isTrue || text == "" || strings.EqualFold(text, "false") {
		return FromBool(isTrue), nil
	}
	return nil, failure.Invalidf("Unable to make boolean from '%s'", clip(text))
}

func parseASCII(text string) ([]byte, error) {
	v := FromString(text)
	if validateASCII(v) != nil {
		return nil, failure.Invalidf("Invalid ASCII character in string literal: '%s'", clip(text))
	}
	return v, nil
}

func (t *Type) parseBytes(text string) ([]byte, error) {
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0X") {
		text = text[2:]
	}
	v, err := parseHex(text)
	if err != nil {
		return nil, err
	}
	return v, t.Validate(v)
}

func parseHex(text string) ([]byte, error) {
	v, err := hex.DecodeString(text)
	if err != nil {
		return nil, failure.Invalidf("cannot parse '%s' as hex bytes", clip(text))
	}
	return v, nil
}

func parseUUID(kind Kind, text string) ([]byte, error) {
	id, err := uuid.Parse(text)
	wellFormed := err == nil && len(text) == 36 // the library reads other lengths too
	switch {
	case !wellFormed && kind == KindTimeUUID:
		return nil, failure.Invalidf("Unknown timeuuid representation: %s", clip(text))
	case !wellFormed:
		return nil, failure.Invalidf("Unable to make UUID from '%s'", clip(text))
	case kind == KindTimeUUID && id.Version() != 1:
		return nil, failure.Invalidf("TimeUUID supports only version 1 UUIDs")
	}
	return id[:], nil
}

// parseInet reads a numeric address. Cassandra would also look up a host's name; of those, only localhost is known.
func parseInet(text string) ([]byte, error) {
	if strings.EqualFold(text, "localhost") {
		return []byte{127, 0, 0, 1}, nil
	}
	if v, ok := parseIPv4(text); ok {
		return v, nil
	}
	bare := text
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		bare = text[1 : len(text)-1]
	}
	if address, err := netip.ParseAddr(bare); err == nil && address.Is6() {
		return FromAddr(address), nil
	}
	return nil, failure.Invalidf("Unable to make inet address from '%s'", clip(text))
}

// parseIPv4 reads one to four decimal numbers, of which the last fills all the bytes that are left.
func parseIPv4(text string) ([]byte, bool) {
	fields := strings.SplitN(text, ".", 4)
	var v []byte
	for i, field := range fields {
		size := 1
		if i == len(fields)-1 {
			size = 4 - i
		}
		n, err := strconv.ParseUint(field, 10, 8*size)
		if err != nil {
			return nil, false
		}
		v = appendLowBytes(v, n, size)
	}
	return v, len(text) <= len("255.255.255.255")
}

func (t *Type) parseFields(text string) ([]byte, error) {
	count := 0
	for range splitAtColons(text) {
		count++
	}
	if count > len(t.Params) {
		return nil, failure.Invalidf("Invalid tuple literal: too many elements. Type %s expects %d but got %d",
			t, len(t.Params), count)
	}
	parts := make([][]byte, count)
	for i, field := range splitAtColons(text) {
		if field == "@" {
			continue
		}
		var err error
		if parts[i], err = t.Params[i].Parse(strings.NewReplacer(`\:`, ":", `\@`, "@").Replace(field)); err != nil {
			return nil, err
		}
	}
	return t.Join(parts), nil
}

// clip shortens a client's text for an error to repeat.
func clip(text string) string {
	if len(text) <= maxEcho {
		return text
	}
	return strings.ToValidUTF8(text[:maxEcho], "") + "..."
}
