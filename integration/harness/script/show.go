package script

import (
	"encoding/hex"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cassd/cassd/engine/value"
)

// show prints a value as Python prints what its driver decodes, so that a script recorded with either language
// is the same file.
func show(t *value.Type, v []byte) string {
	switch {
	case v == nil:
		return "null"
	case t.IsString():
		return quote(string(v))
	case t.Kind == value.KindBlob:
		return "0x" + hex.EncodeToString(v)
	case len(v) == 0:
		return "null"
	case len(t.Params) > 0:
		return showParts(t, v)
	case t.Kind == value.KindTimeUUID:
		return show(value.UUID, v) // Cassandra's functions can overflow into the version
	case t.Validate(v) != nil:
		return "malformed 0x" + hex.EncodeToString(v)
	default:
		return showScalar(t, v)
	}
}

func showScalar(t *value.Type, v []byte) string {
	switch t.Kind {
	case value.KindBoolean:
		return map[bool]string{false: "False", true: "True"}[value.ToBool(v)]
	case value.KindFloat:
		return showFloat(float64(value.ToFloat32(v)))
	case value.KindDouble:
		return showFloat(value.ToFloat64(v))
	case value.KindTimestamp:
		return strings.TrimSuffix(time.UnixMilli(value.ToInt64(v)).UTC().Format(time.DateTime+".000000"), ".000000")
	case value.KindDate:
		days := int(value.ToDays(v))
		if date := time.Unix(0, 0).UTC().AddDate(0, 0, days); date.Year() >= 1 && date.Year() <= 9999 {
			return date.Format(time.DateOnly)
		}
		return strconv.Itoa(days)
	case value.KindDuration:
		months, days, nanos := value.ToDuration(v)
		text := fmt.Sprintf("%dmo%dd%dns", months, days, nanos)
		if strings.Contains(text, "-") {
			return "-" + strings.ReplaceAll(text, "-", "")
		}
		return text
	case value.KindInet:
		address, _ := netip.AddrFromSlice(v)
		return quote(address.String())
	case value.KindCustom:
		return "0x" + hex.EncodeToString(v)
	default:
		return t.Format(v)
	}
}

func showParts(t *value.Type, v []byte) string {
	parts, err := t.Split(v)
	if err != nil {
		return "malformed 0x" + hex.EncodeToString(v)
	}
	shown := make([]string, len(parts))
	for i, part := range parts {
		shown[i] = show(t.Part(i), part)
	}
	switch t.Kind {
	case value.KindList, value.KindVector:
		return "[" + strings.Join(shown, ", ") + "]"
	case value.KindSet:
		return "{" + strings.Join(shown, ", ") + "}"
	case value.KindMap:
		var entries []string
		for entry := range slices.Chunk(shown, 2) {
			entries = append(entries, strings.Join(entry, ": "))
		}
		return "{" + strings.Join(entries, ", ") + "}"
	default:
		return "(" + strings.Join(shown, ", ") + ")"
	}
}

func showFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(f), "+"))
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	default:
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
}

func quote(text string) string {
	mark := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		mark = '"'
	}
	var quoted strings.Builder
	for _, c := range text {
		switch {
		case c == mark || c == '\\':
			quoted.WriteString(`\` + string(c))
		case strconv.IsPrint(c):
			quoted.WriteRune(c)
		case c <= 0xff && !strings.ContainsRune("\t\n\r", c):
			fmt.Fprintf(&quoted, `\x%02x`, c)
		default:
			quoted.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		}
	}
	return string(mark) + quoted.String() + string(mark)
}
