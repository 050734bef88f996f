package value

import (
	"encoding/hex"
	"fmt"
	"math"
	"strings"
)

// AppendJSON appends a valid value as SELECT JSON gives it. NaN and the infinities are null. The empty value is the
// empty string, unless it is a blob or of a user type. A composite, which CheckJSON refuses, is its text.
//
// It gives up once dst is longer than MaxBytes, so the caller must refuse such a result.
func (t *Type) AppendJSON(dst, v []byte) []byte {
	if v == nil {
		return append(dst, "null"...)
	}
	if len(v) == 0 && t.Kind != KindBlob && t.Kind != KindUser {
		return append(dst, `""`...)
	}
	switch t.representation() {
	case KindText, KindASCII:
		return appendJSONString(dst, v)
	case KindBlob:
		return append(hex.AppendEncode(append(dst, `"0x`...), v), '"')
	case KindTimestamp:
		return appendJSONString(dst, formatTimestamp(v, " "))
	case KindDate, KindTime, KindDuration, KindInet, KindUUID, KindTimeUUID, KindCustom:
		return appendJSONString(dst, t.Format(v))
	case KindList, KindSet, KindTuple, KindVector:
		return append(t.appendJSONParts(append(dst, '['), v), ']')
	case KindMap:
		return append(t.appendJSONParts(append(dst, '{'), v), '}')
	case KindUser:
		return append(t.appendJSONFields(append(dst, '{'), v), '}')
	default:
		if t.Kind == KindFloat && !isFinite(float64(ToFloat32(v))) || t.Kind == KindDouble && !isFinite(ToFloat64(v)) {
			return append(dst, "null"...)
		}
		return append(dst, t.Format(v)...)
	}
}

func isFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

func (t *Type) appendJSONParts(dst, v []byte) []byte {
	c := t.parts(v)
	for part, typ := c.next(); typ != nil && len(dst) <= MaxBytes; part, typ = c.next() {
		dst = append(dst, t.separator(c.index-1)...)
		start := len(dst)
		dst = typ.AppendJSON(dst, part)
		if isKey := t.Kind == KindMap && c.index%2 == 1; isKey && dst[start] != '"' && len(dst) <= MaxBytes {
			dst = appendJSONString(dst[:start], string(dst[start:]))
		}
	}
	return dst
}

func (t *Type) appendJSONFields(dst, v []byte) []byte {
	c := t.parts(v)
	for i := 0; i < len(t.Fields) && len(dst) <= MaxBytes; i++ {
		part, _ := c.next()
		dst = AppendJSONName(append(dst, t.separator(i)...), t.Fields[i])
		dst = t.Params[i].AppendJSON(append(dst, ": "...), part)
	}
	return dst
}

// AppendJSONName appends the name of a column or field as an object's key. A name with capitals gets double quotes
// inside the string, since a key without them is read in lower case.
func AppendJSONName(dst []byte, name string) []byte {
	if name != strings.ToLower(name) {
		name = `"` + name + `"`
	}
	return appendJSONString(dst, name)
}

// appendJSONString escapes only what Cassandra does. The standard library escapes more, and in lower case.
func appendJSONString[T string | []byte](dst []byte, text T) []byte {
	const escaped, letters = "\"\\\b\t\n\f\r", `"\btnfr`
	dst = append(dst, '"')
	for i := 0; i < len(text) && len(dst) <= MaxBytes; i++ {
		b := text[i]
		if b >= ' ' && b != '"' && b != '\\' {
			dst = append(dst, b)
		} else if at := strings.IndexByte(escaped, b); at >= 0 {
			dst = append(dst, '\\', letters[at])
		} else {
			dst = fmt.Appendf(dst, `\u%04X`, b)
		}
	}
	return append(dst, '"')
}
