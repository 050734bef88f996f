package guardrail

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Null is how Cassandra shows, and nodetool takes, a setting that has no value.
const Null = "null"

// invalidf words a refusal as Cassandra does.
func invalidf(format string, args ...any) error {
	return fmt.Errorf("%s "+format, append([]any{"Invalid value"}, args...)...)
}

func parse(p place, text string) (setting, error) {
	switch table[p.id].kind {
	case flag, warnedFlag:
		return parseFlag(text, p.severity)
	case number:
		return parseNumber(p.name(), text, math.MaxInt32)
	case longNumber:
		return parseNumber(p.name(), text, math.MaxInt64)
	case percentage:
		return parseNumber(p.name(), text, 100)
	case size:
		return parseSize(p.name(), text)
	case duration:
		return parseQuantity(text, microseconds, "a time written like 500ms, 30m or 7d")
	case properties:
		return parseList(p.name(), strings.ToLower(text), propertyNames, "table properties", byJavaHash)
	default:
		return parseList(p.name(), strings.ToUpper(text), levelNames, "consistency levels", func([]string) {})
	}
}

// parseFlag arms STEM_enabled when it is false, and STEM_warned when it is true.
func parseFlag(text string, s severity) (setting, error) {
	var isOn bool
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		isOn = true
	case "false", "no", "off":
	default:
		return setting{}, errors.New("expected true or false")
	}
	if isOn == (s == warns) {
		return setting{text: strconv.FormatBool(isOn)}, nil
	}
	return setting{text: strconv.FormatBool(isOn), limit: unset}, nil
}

func parseNumber(name, text string, most int64) (setting, error) {
	if text == Null {
		text = "-1"
	}
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64) // YAML lets underscores group digits
	switch {
	case err != nil:
		err = errors.New("expected a whole number, or -1 for none")
	case n > most:
		err = invalidf("%d for %s: maximum allowed value is %d", n, name, most)
	case n == 0:
		err = invalidf("for %s: 0 is not allowed; if attempting to disable use -1", name)
	case n < unset:
		err = invalidf("%d for %s: negative values are not allowed, outside of -1 which disables the guardrail", n, name)
	}
	return setting{text: strconv.FormatInt(n, 10), limit: n}, err
}

type unit struct {
	symbol string
	scale  int64
}

var (
	bytes        = []unit{{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}}
	microseconds = []unit{{"us", 1}, {"µs", 1}, {"ms", 1e3}, {"s", 1e6}, {"m", 60e6}, {"h", 3600e6}, {"d", 86400e6}}
)

func parseSize(name, text string) (setting, error) {
	s, err := parseQuantity(text, bytes, "a size written like 512B, 64KiB or 32MiB")
	if err == nil && s.limit == 0 {
		err = invalidf("for %s: 0 is not allowed; if attempting to disable use an empty value", name)
	}
	return s, err
}

// maxQuantity leaves room to add a time to a timestamp.
const maxQuantity = 1 << 62

func parseQuantity(text string, units []unit, expected string) (setting, error) {
	if text == Null || text == "" {
		return setting{text: Null, limit: unset}, nil
	}
	symbol := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(text, symbol), 10, 64)
	i := slices.IndexFunc(units, func(u unit) bool { return u.symbol == symbol })
	if err != nil || i < 0 || n > maxQuantity/units[i].scale {
		return setting{}, errors.New("expected " + expected)
	}
	return setting{text: strconv.FormatInt(n, 10) + symbol, limit: n * units[i].scale}, nil
}

// parseList leaves the members in the order of known, and shows them in the order that arrange gives.
func parseList(name, text string, known []string, noun string, arrange func([]string)) (setting, error) {
	given := strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune("[], ", c) })
	if len(given) == 0 || strings.EqualFold(text, Null) {
		return setting{text: "[]", limit: unset}, nil
	}
	members := among(known, given)
	if strangers := slices.DeleteFunc(given, func(member string) bool { return slices.Contains(known, member) }); len(strangers) > 0 {
		return setting{}, invalidf("for %s: '%s' do not parse as valid %s", name, listed(strangers), noun)
	}
	shown := slices.Clone(members)
	arrange(shown)
	return setting{text: listed(shown), members: members}, nil
}

// among returns those of all that are also in some.
func among(all, some []string) (common []string) {
	for _, member := range all {
		if slices.Contains(some, member) {
			common = append(common, member)
		}
	}
	return common
}

func listed(members []string) string { return "[" + strings.Join(members, ", ") + "]" }

// byJavaHash sorts a few ASCII words as Java's HashSet lists them, which is how Cassandra's messages have them.
func byJavaHash(words []string) {
	buckets := uint32(16)
	for len(words) > int(buckets)*3/4 {
		buckets *= 2
	}
	bucket := func(word string) (hash uint32) {
		for _, c := range word {
			hash = 31*hash + uint32(c)
		}
		return (hash ^ hash>>16) % buckets
	}
	slices.SortStableFunc(words, func(a, b string) int { return cmp.Compare(bucket(a), bucket(b)) })
}
