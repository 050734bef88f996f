package bulk

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/engine/value"
)

const digits = "0123456789"

func parseNumber(style *render.Style, t *value.Type, text string, nested bool) ([]byte, error) {
	decimal, thousands := style.Separators(nested)
	if utf8.RuneCountInString(text) < len(text) { // East Asian keyboards type digits of full width.
		text = width.Narrow.String(text)
	}
	if thousands != "" && strings.Contains(text, thousands) {
		// Stock cqlsh makes 15 of 1,5. Only the last group is measured, since India's others have two digits.
		last := text[strings.LastIndex(text, thousands)+len(thousands):]
		if len(last)-len(strings.TrimLeft(last, digits)) != 3 {
			return nil, fmt.Errorf("%s is THOUSANDSSEP, and three digits must follow it", render.Quote(thousands))
		}
		text = strings.ReplaceAll(text, thousands, "")
	}
	text = withoutUnderscores(strings.Replace(text, decimal, ".", 1))
	parse := t.Parse
	if t.Kind == value.KindFloat || t.Kind == value.KindDouble {
		parse = func(text string) ([]byte, error) { return parseFloat(t, text) }
	}
	v, err := parse(text)
	if err != nil && (strings.ContainsAny(text, ",' \u00a0\u202f") || strings.Count(text, ".") > 1) {
		return nil, fmt.Errorf("%w; DECIMALSEP and THOUSANDSSEP set the separators in numbers", err)
	}
	return v, err
}

// withoutUnderscores reads 1_000 as Python does.
func withoutUnderscores(text string) string {
	if !strings.Contains(text, "_") {
		return text
	}
	groups := strings.Split(text, "_")
	for i, group := range groups[1:] {
		if strings.TrimRight(groups[i], digits) == groups[i] || strings.TrimLeft(group, digits) == group {
			return text
		}
	}
	return strings.Join(groups, "")
}

// parseFloat takes inf and nan, as Python and Go write them. The server would also take Java's 5d, and would make
// infinity of a number that is too large.
func parseFloat(t *value.Type, text string) ([]byte, error) {
	bits := 64
	if t.Kind == value.KindFloat {
		bits = 32
	}
	if strings.EqualFold(text, "-nan") { // as C prints it
		text = "nan"
	}
	switch f, err := strconv.ParseFloat(text, bits); {
	case errors.Is(err, strconv.ErrRange):
		return nil, fmt.Errorf("it is too large for a %s", t)
	case err != nil:
		return nil, fmt.Errorf("Unable to make %s from %s", t, render.Quote(clip(text)))
	case math.IsInf(f, 0) || math.IsNaN(f):
		text = strings.Replace(fmt.Sprint(f), "Inf", "Infinity", 1)
	}
	return t.Parse(text)
}
