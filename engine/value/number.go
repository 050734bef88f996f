package value

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// maxDigits is as many digits as always fit in MaxNumberBytes beside a decimal's scale.
const maxDigits = 315_000

// parseBigInt reads an optional sign and at most maxDigits digits.
func parseBigInt(text string) (*big.Int, bool) {
	if len(text) > maxDigits {
		return nil, false
	}
	return new(big.Int).SetString(text, 10)
}

// parseDecimal reads what Java's BigDecimal does, and keeps the scale as written.
func parseDecimal(text string) ([]byte, bool) {
	var exponent int64
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		var err error
		if exponent, err = strconv.ParseInt(text[at+1:], 10, 32); err != nil {
			return nil, false
		}
		text = text[:at]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	unscaled, ok := parseBigInt(whole + fraction)
	scale := int64(len(fraction)) - exponent
	if !ok || strings.ContainsAny(fraction, "+-") || scale != int64(int32(scale)) {
		return nil, false
	}
	return FromDecimal(unscaled, int32(scale)), true
}

// formatDecimal prints as Java's BigDecimal does: with an exponent if the scale is negative or the number is below
// a millionth. So the text is never much longer than the digits.
func formatDecimal(v []byte) string {
	unscaled, scale := ToDecimal(v)
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	exponent := int64(len(digits)) - 1 - int64(scale)
	switch {
	case scale == 0:
	case scale < 0 || exponent < -6:
		if len(digits) > 1 {
			digits = withPoint(digits, 1)
		}
		digits += fmt.Sprintf("E%+d", exponent)
	case exponent < 0:
		digits = "0." + strings.Repeat("0", int(-exponent-1)) + digits
	default:
		digits = withPoint(digits, int(exponent+1))
	}
	if negative {
		return "-" + digits
	}
	return digits
}

func formatVarint(v []byte) string {
	if len(v) <= 8 {
		return strconv.FormatInt(ToInt64(v), 10)
	}
	return ToBigInt(v).String()
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// isInteger reports whether text is digits, perhaps after a minus sign.
func isInteger(text string) bool { return isDigits(strings.TrimPrefix(text, "-")) }
