package render

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/cassd/cassd/engine/value"
)

// DefaultTimestampFormat is stock cqlsh's.
const DefaultTimestampFormat = "%Y-%m-%d %H:%M:%S.%f%z"

// MaxDigits is the most that a double has after its point.
const MaxDigits = 1074

// Separators returns those that a number takes. Inside a collection a comma would end the number, so there it has none.
func (s *Style) Separators(nested bool) (decimal, thousands string) {
	if nested && (s.DecimalSeparator == "," || s.ThousandsSeparator == ",") {
		return ".", ""
	}
	return cmp.Or(s.DecimalSeparator, "."), s.ThousandsSeparator
}

func (p *printer) number(t *value.Type, v []byte, nested bool) string {
	decimal, thousands := p.Separators(nested)
	var text string
	switch t.Kind {
	case value.KindFloat:
		text = p.float(float64(value.ToFloat32(v)), 32, thousands != "")
	case value.KindDouble:
		text = p.float(value.ToFloat64(v), 64, thousands != "")
	default:
		text = t.Format(v)
	}
	if decimal == "." && thousands == "" {
		return text
	}
	unsigned := strings.TrimPrefix(text, "-")
	rest := strings.TrimLeft(unsigned, "0123456789")
	whole := unsigned[:len(unsigned)-len(rest)]
	grouped := []byte(text[:len(text)-len(unsigned)])
	for i := range len(whole) {
		if i > 0 && (len(whole)-i)%3 == 0 {
			grouped = append(grouped, thousands...)
		}
		grouped = append(grouped, whole[i])
	}
	return string(grouped) + strings.Replace(rest, ".", decimal, 1)
}

// float gives a number of middling size its digits after the point, and any other that many significant ones.
func (p *printer) float(f float64, bits int, withoutExponent bool) string {
	const epsilon = 0x1p-52
	var text string
	switch exponent := int(math.Log10(math.Abs(f))); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return value.Double.Format(value.FromFloat64(f))
	case withoutExponent:
		if text = strconv.FormatFloat(f, 'f', p.digits, 64); p.digits > 0 {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
	case math.Abs(f) > epsilon && -4 <= exponent && exponent < p.digits:
		text = strconv.FormatFloat(f, 'g', max(p.digits+exponent+1, 1), 64)
	default:
		text = strconv.FormatFloat(f, 'g', max(p.digits, 1), 64)
	}
	if !p.ForFile {
		return text
	}
	back, _ := strconv.ParseFloat(text, bits) // An overflow is a loss too.
	switch {
	case back == f:
	case !p.keepsAll:
		p.rounded = true
	case withoutExponent || !strings.Contains(text, "e"):
		return strconv.FormatFloat(f, 'f', -1, bits)
	default:
		return strconv.FormatFloat(f, 'e', -1, bits)
	}
	return text
}

func inPythonsRange(t time.Time) bool { return 1 <= t.Year() && t.Year() <= 9999 }

func (p *printer) timestamp(millis int64) string {
	instant := time.UnixMilli(millis).UTC()
	if !inPythonsRange(instant) {
		return strconv.FormatInt(millis, 10)
	}
	if p.ForFile {
		fraction := fmt.Sprintf(".%03d", instant.Nanosecond()/int(time.Millisecond))
		return timefmt.Format(instant, strings.ReplaceAll(p.TimestampFormat, ".%f", fraction))
	}
	// Stock cqlsh holds the seconds in a double, which shows in the microseconds of far years, and does not pad a year.
	seconds, fraction := math.Modf(float64(millis) / 1000)
	instant = time.Unix(int64(seconds), int64(math.RoundToEven(fraction*1e6))*int64(time.Microsecond))
	return timefmt.Format(instant.In(cmp.Or(p.Zone, time.UTC)), strings.ReplaceAll(p.TimestampFormat, "%Y", "%-Y"))
}

func (p *printer) date(v []byte) string {
	const secondsPerDay = 24 * 60 * 60
	days := int64(value.ToDays(v))
	if p.ForFile || inPythonsRange(time.Unix(days*secondsPerDay, 0).UTC()) {
		return value.Date.Format(v)
	}
	return strconv.FormatInt(days, 10)
}
