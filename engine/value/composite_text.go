package value

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/cassd/cassd/internal/failure"
)

// The text of a composite is its elements between colons, each after its alias or class and @ if the composite is
// dynamic. A colon in an element is \: and an element that would end in \ or ! gets another !. A last item of ! or _ is no
// element: it makes the value sort after, or before, all those that begin with the same elements.

func (t *Type) parseElements(text string) ([]byte, error) {
	v := []byte{}
	for i, item := range splitAtColons(text) {
		if item == "!" || item == "_" {
			if i == 0 {
				return nil, failure.Invalidf("A composite value cannot begin with '%s'", item)
			}
			v[len(v)-1] = byte(sign(item == "!"))
			break
		}
		var err error
		if v, err = t.appendElement(v, i, item); err != nil {
			return nil, err
		}
	}
	return v, t.Validate(v)
}

// splitAtColons yields the items one by one, since a list of them can take sixteen times the memory of the text.
func splitAtColons(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		count, start := 0, 0
		for i := 0; i <= len(text) && text != ""; i++ {
			if i == len(text) || text[i] == ':' && (i == 0 || text[i-1] != '\\') {
				if !yield(count, text[start:i]) {
					return
				}
				count, start = count+1, i+1
			}
		}
	}
}

func (t *Type) appendElement(dst []byte, i int, text string) ([]byte, error) {
	var component Component
	switch {
	case t.isDynamic():
		label, rest, _ := strings.Cut(text, "@")
		var known bool
		dst, component, known = t.appendLabel(dst, label)
		if !known || strings.Contains(rest, "@") {
			return nil, failure.Invalidf("Invalid component representation: %s (expected an alias or a class, one @ and a value)",
				clip(text))
		}
		text = rest
	case i >= len(t.Components):
		return nil, failure.Invalidf("Too many components: type %s has %d", t, len(t.Components))
	default:
		component = t.Components[i]
	}
	v, err := component.Type.Parse(strings.TrimSuffix(strings.ReplaceAll(text, `\:`, ":"), "!"))
	if err != nil {
		return nil, err
	}
	if len(v) >= math.MaxUint16 {
		return nil, failure.Invalidf("A component of %d bytes is longer than the maximum of %d", len(v), math.MaxUint16-1)
	}
	return append(append(binary.BigEndian.AppendUint16(dst, uint16(len(v))), v...), 0), nil
}

func (t *Type) appendLabel(dst []byte, label string) ([]byte, Component, bool) {
	if len(label) == 1 {
		if i := aliasIndex(t.Components, label[0]); i >= 0 {
			return append(dst, aliasFlag, label[0]), t.Components[i], true
		}
	}
	named, known := namedComponent(label)
	return append(binary.BigEndian.AppendUint16(dst, uint16(len(label))), label...), named, known && len(label) <= math.MaxInt16
}

func (t *Type) formatElements(v []byte) string {
	var items []string
	c := t.elements(v)
	for c.next() {
		item := strings.ReplaceAll(c.Type.Format(c.value), ":", `\:`)
		if strings.HasSuffix(item, `\`) || strings.HasSuffix(item, "!") {
			item += "!"
		}
		if t.isDynamic() {
			item = string(c.label) + "@" + item
		}
		items = append(items, item)
	}
	switch {
	case c.end < 0:
		items = append(items, "_")
	case c.end > 0:
		items = append(items, "!")
	}
	return strings.Join(items, ":")
}

func (t *Type) errNoJSON() error {
	return failure.Invalidf("A value of type %s has no JSON form", t)
}

// CheckJSON refuses a value that Cassandra cannot give as JSON, which is any that may hold a composite.
func (t *Type) CheckJSON(v []byte) error {
	if len(v) > 0 && t.hasComposite() {
		return t.errNoJSON()
	}
	return nil
}

func (t *Type) hasComposite() bool {
	return t.IsComposite() || slices.ContainsFunc(t.Params, (*Type).hasComposite)
}
