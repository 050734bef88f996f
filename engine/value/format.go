package value

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// Format returns a valid value as the text that Parse reads, which is also what a cast to text gives. Null is
// "null", and the empty value is no text.
func (t *Type) Format(v []byte) string {
	if v == nil {
		return "null"
	}
	if len(v) == 0 {
		return ""
	}
	switch t.representation() {
	case KindText, KindASCII:
		return string(v)
	case KindTinyint, KindSmallint, KindInt, KindBigint, KindCounter, KindVarint:
		return formatVarint(v)
	case KindDecimal:
		return formatDecimal(v)
	case KindFloat:
		return formatFloat(float64(ToFloat32(v)), 32)
	case KindDouble:
		return formatFloat(ToFloat64(v), 64)
	case KindBoolean:
		return strconv.FormatBool(ToBool(v))
	case KindTimestamp:
		return formatTimestamp(v, "T")
	case KindDate:
		return formatDate(v)
	case KindTime:
		return formatTime(v)
	case KindDuration:
		return formatDuration(v)
	case KindUUID, KindTimeUUID:
		return uuid.UUID(v).String()
	case KindInet:
		return formatInet(v)
	case KindCustom:
		return t.formatElements(v)
	case KindTuple, KindUser:
		return t.formatFields(v)
	default:
		return hex.EncodeToString(v)
	}
}

// formatInet prints as Java does, which never shortens the zeros of an IPv6 address.
func formatInet(v []byte) string {
	if address, _ := netip.AddrFromSlice(v); address.Unmap().Is4() {
		return address.Unmap().String()
	}
	var fields []string
	for ; len(v) >= 2; v = v[2:] {
		fields = append(fields, strconv.FormatUint(uint64(binary.BigEndian.Uint16(v)), 16))
	}
	return strings.Join(fields, ":")
}

func (t *Type) formatFields(v []byte) string {
	var fields []string
	c := t.parts(v)
	for part, typ := c.next(); typ != nil; part, typ = c.next() {
		field := "@"
		if part != nil {
			field = strings.NewReplacer(":", `\:`, "@", `\@`).Replace(typ.Format(part))
		}
		fields = append(fields, field)
	}
	return strings.Join(fields, ":")
}

// Literal returns a valid value as a CQL literal. The empty value is null, unless it is a string or a blob.
func (t *Type) Literal(v []byte) string { return string(t.appendLiteral(nil, v)) }

func (t *Type) appendLiteral(dst, v []byte) []byte {
	if v == nil || len(v) == 0 && !t.IsString() && t.Kind != KindBlob {
		return append(dst, "null"...)
	}
	switch t.Kind {
	case KindText, KindASCII, KindTimestamp, KindDate, KindTime, KindInet:
		return append(append(append(dst, '\''), strings.ReplaceAll(t.Format(v), "'", "''")...), '\'')
	case KindBlob, KindCustom:
		return hex.AppendEncode(append(dst, "0x"...), v)
	case KindList, KindVector:
		return append(t.appendLiteralParts(append(dst, '['), v), ']')
	case KindSet, KindMap, KindUser:
		return append(t.appendLiteralParts(append(dst, '{'), v), '}')
	case KindTuple:
		return append(t.appendLiteralParts(append(dst, '('), v), ')')
	case KindDuration:
		if text := formatDuration(v); text != "" {
			return append(dst, text...)
		}
		return append(dst, "0s"...)
	default:
		return append(dst, t.Format(v)...)
	}
}

func (t *Type) appendLiteralParts(dst, v []byte) []byte {
	c := t.parts(v)
	for part, typ := c.next(); typ != nil; part, typ = c.next() {
		dst = append(dst, t.separator(c.index-1)...)
		if t.Kind == KindUser {
			dst = append(append(dst, QuoteIdentifier(t.Fields[c.index-1])...), ": "...)
		}
		dst = typ.appendLiteral(dst, part)
	}
	return dst
}

// separator returns what goes before the i-th part, in a literal and in JSON.
func (t *Type) separator(i int) string {
	switch {
	case i == 0:
		return ""
	case t.Kind == KindMap && i%2 == 1:
		return ": "
	default:
		return ", "
	}
}
