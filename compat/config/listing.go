package config

import (
	_ "embed"
	"iter"
	"strconv"
	"strings"
	"time"
)

//go:embed defaults.txt
var defaultSettings string

// Listing yields every row of Cassandra 5.0's system_views.settings: a name, and a value or nil. inForce has the values that
// are not the defaults, by their names in today's cassandra.yaml. Each also shows under its other names, in their units.
func Listing(inForce map[string]string) iter.Seq2[string, *string] {
	return func(yield func(string, *string) bool) {
		for line := range strings.Lines(defaultSettings) {
			if line[0] == '#' {
				continue
			}
			name, value, hasValue := strings.Cut(strings.TrimSpace(line), "=")
			if given, found := valueUnder(name, inForce); found {
				value, hasValue = spellLike(value, given), true
			}
			shown := &value
			switch {
			case !hasValue:
				shown = nil
			case strings.HasSuffix(name, "store") || strings.HasSuffix(name, "password"):
				value = "<REDACTED>"
			}
			if !yield(name, shown) {
				return
			}
		}
	}
}

// valueUnder finds the value for a row, whose name may be a class's or one from before 4.1.
func valueUnder(name string, inForce map[string]string) (string, bool) {
	today, unit := modernize(name, "")
	for _, spelling := range []string{name, today + ".class_name", today} {
		value, found := inForce[spelling]
		switch {
		case !found:
		case unit == "" || spelling == name:
			return value, true
		case unit == "ms":
			return strconv.FormatInt(quantity(value, timeUnits)/int64(time.Millisecond), 10), quantity(value, timeUnits) >= 0
		default:
			return strconv.FormatInt(quantity(value, sizeUnits)/sizeUnits[unit], 10), quantity(value, sizeUnits) >= 0
		}
	}
	return "", false
}

// spellLike writes a flag or a list as Cassandra shows it, which the setting's default tells.
func spellLike(model, value string) string {
	if on, err := parseFlag(value); err == nil && (model == "true" || model == "false") {
		return strconv.FormatBool(on)
	}
	if strings.HasPrefix(model, "[") && !strings.HasPrefix(value, "[") {
		return "[" + strings.Join(splitList(value), ", ") + "]"
	}
	return value
}

// Amount returns a setting's value in a unit of time, of size or of size a second. Without a unit, it is a plain number.
func Amount(value, unit string) (amount int64, isValid bool) {
	units := sizeUnits
	if timeUnits[unit] > 0 {
		units = timeUnits
	} else if unit == "" {
		units = map[string]int64{"": 1}
	}
	smallest := quantity(strings.TrimSuffix(value, "/s"), units)
	return smallest / units[strings.TrimSuffix(unit, "/s")], smallest >= 0
}
