package ddl

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// checks keeps the first error of a series, so that a caller can make every check and look once.
type checks struct{ err error }

func (c *checks) fail(err error) { c.err = cmp.Or(c.err, err) }

// require fails with an error of configuration, unless a condition holds.
func (c *checks) require(holds bool, format string, args ...any) {
	if !holds && c.err == nil {
		c.err = failure.Configf(format, args...)
	}
}

// properties reads a WITH clause. A setter leaves its target alone if the property is absent.
type properties struct {
	checks
	byName map[string]syntax.Property
}

func readProperties(list syntax.Properties, known ...string) *properties {
	p := &properties{byName: make(map[string]syntax.Property, len(list))}
	for _, property := range list {
		p.byName[property.Name] = property
	}
	if unknown := unknownKeys(p.byName, known...); len(unknown) > 0 {
		p.err = failure.Syntaxf("Unknown property '%s'", unknown[0])
	}
	return p
}

func (p *properties) has(name string) bool {
	_, found := p.byName[name]
	return found
}

func (p *properties) text(name string) (string, bool) {
	property, found := p.byName[name]
	if property.Map != nil {
		p.fail(failure.Syntaxf("Invalid value for property '%s'. It should be a string", name))
		return "", false
	}
	return property.Value, found
}

// entries returns a copy of a map, or nil if it is absent.
func (p *properties) entries(name string) map[string]string {
	property, found := p.byName[name]
	if found && property.Map == nil {
		p.fail(failure.Syntaxf("Invalid value for property '%s'. It should be a map.", name))
	}
	return maps.Clone(property.Map)
}

func (p *properties) setText(name string, target *string, normalize func(string) (string, error)) {
	if text, found := p.text(name); found {
		normal, err := normalize(text)
		*target = normal
		p.fail(err)
	}
}

func (p *properties) setMap(name string, target *map[string]string, normalize func(map[string]string) error) {
	if entries := p.entries(name); entries != nil {
		p.fail(normalize(entries))
		*target = entries
	}
}

func (p *properties) setBool(name string, target *bool) {
	text, found := p.text(name)
	if !found {
		return
	}
	switch strings.ToLower(text) {
	case "1", "true", "yes":
		*target = true
	case "0", "false", "no":
		*target = false
	default:
		p.fail(failure.Syntaxf("Invalid boolean value %s for '%s'. Positive values can be '1', 'true' or 'yes'. "+
			"Negative values can be '0', 'false' or 'no'.", text, name))
	}
}

func (p *properties) setInt(name string, target *int32) {
	if text, found := p.text(name); found {
		n, ok := parseInt(text)
		*target = int32(n)
		if !ok {
			p.fail(failure.Syntaxf("Invalid integer value %s for '%s'", text, name))
		}
	}
}

func (p *properties) setDouble(name string, target *float64) {
	if text, found := p.text(name); found {
		f, ok := parseDouble(text)
		*target = f
		if !ok {
			p.fail(failure.Syntaxf("Invalid double value %s for '%s'", text, name))
		}
	}
}

// subOptions reads the map that is one property's value. unread has the entries that no check has taken yet.
type subOptions struct {
	checks
	unread map[string]string
}

func (o *subOptions) text(name, fallback string) string {
	defer delete(o.unread, name)
	return valueOr(o.unread, name, fallback)
}

// unknownKeys returns, in order, the keys that are not among those known.
func unknownKeys[V any](entries map[string]V, known ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(entries)), func(key string) bool {
		return slices.Contains(known, key)
	})
}

func valueOr(entries map[string]string, key, fallback string) string {
	if text, found := entries[key]; found {
		return text
	}
	return fallback
}

// qualifyClass puts a Java class that was named without a package in the usual one.
func qualifyClass(usualPackage, class string) string {
	if strings.Contains(class, ".") {
		return class
	}
	return usualPackage + class
}

func parseInt(text string) (int, bool) {
	n, err := strconv.ParseInt(text, 10, 32)
	return int(n), err == nil
}

func parseDouble(text string) (float64, bool) {
	v, err := value.Double.Parse(text)
	if err != nil || len(v) == 0 {
		return 0, false
	}
	return value.ToFloat64(v), true
}

func formatDouble(f float64) string { return value.Double.Format(value.FromFloat64(f)) }

func isTrue(text string) bool { return strings.EqualFold(text, "true") }

func isBoolean(text string) bool { return isTrue(text) || strings.EqualFold(text, "false") }
