package value

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cassd/cassd/internal/failure"
)

// A value of CompositeType or DynamicCompositeType is a row of elements. Each is a length of 16 bits, that many bytes,
// and an end byte, which is 0 but in the last element of a slice's bound. In a CompositeType the position gives an
// element's type, and FFFF at the very start marks a static name. In a DynamicCompositeType each element begins with its
// type: 80 and an alias, or the name of a class behind a length of 15 bits.

// Component is a type inside a composite. It is stored in the schema as JSON.
type Component struct {
	Alias    byte  `json:"alias,omitempty"` // in a DynamicCompositeType
	Type     *Type `json:"type"`
	Reversed bool  `json:"reversed,omitempty"`
}

const (
	staticPrefix = "\xff\xff"
	aliasFlag    = 0x80
)

// IsComposite reports whether t is a CompositeType or a DynamicCompositeType.
func (t *Type) IsComposite() bool { return t.representation() == KindCustom }

func (t *Type) isDynamic() bool { return strings.HasPrefix(t.Name, dynamicClass) }

func (c Component) className() string {
	if c.Reversed {
		return reversedClass + "(" + c.Type.ClassName() + ")"
	}
	return c.Type.ClassName()
}

// rank orders the types of a DynamicCompositeType's elements: by their classes, and reversed ones then by what they reverse.
func (c Component) rank() (outer, inner string) {
	class := strings.TrimPrefix(c.Type.ClassName(), marshalPackage)
	if c.Reversed {
		return reversedClass[len(marshalPackage):], class
	}
	return class, ""
}

func aliasIndex(aliases []Component, alias byte) int {
	return slices.IndexFunc(aliases, func(c Component) bool { return c.Alias == alias })
}

// namedComponent is the type that an element names by its class. That cannot be a composite, so no value nests deeper
// than its column's type does.
func namedComponent(class string) (Component, bool) {
	named, err := parseClass(class)
	return named, err == nil && !named.Type.IsComposite()
}

type element struct {
	Component
	label []byte // the alias or the class, as written in the value
	value []byte
	end   int8
}

// elementCursor walks a composite value. It stops at the first fault, and keeps it.
type elementCursor struct {
	t      *Type
	rest   []byte
	static bool
	index  int
	element
	err error
}

func (t *Type) elements(v []byte) elementCursor {
	c := elementCursor{t: t, rest: v}
	if !t.isDynamic() {
		c.rest, c.static = bytes.CutPrefix(v, []byte(staticPrefix))
	}
	return c
}

func (c *elementCursor) next() bool {
	if len(c.rest) == 0 || c.err != nil {
		return false
	}
	c.readType()
	c.value = c.take(c.length("value size"), "value")
	if end := c.take(1, "the end-of-component byte"); end != nil {
		c.end = int8(end[0])
	}
	if c.end != 0 && len(c.rest) > 0 {
		c.fail("Invalid bytes remaining after an end-of-component at")
	}
	c.index++
	return c.err == nil
}

func (c *elementCursor) readType() {
	known := false
	switch {
	case !c.t.isDynamic():
		if c.index >= len(c.t.Components) {
			c.fail("Too many bytes for comparator at")
			return
		}
		c.Component = c.t.Components[c.index]
		return
	case len(c.rest) >= 2 && c.rest[0]&aliasFlag != 0:
		c.label, c.rest = c.rest[1:2], c.rest[2:]
		if i := aliasIndex(c.t.Components, c.label[0]); i >= 0 {
			c.Component, known = c.t.Components[i], true
		}
	default:
		c.label = c.take(c.length("the header of the comparator part"), "comparator name")
		c.Component, known = namedComponent(string(c.label))
	}
	if !known {
		c.fail("Cannot find comparator for")
	}
}

func (c *elementCursor) length(what string) int {
	if b := c.take(2, what); b != nil {
		return int(binary.BigEndian.Uint16(b))
	}
	return 0
}

func (c *elementCursor) take(n int, what string) (taken []byte) {
	if n > len(c.rest) {
		c.fail("Not enough bytes to read " + what + " of")
		return nil
	}
	taken, c.rest = c.rest[:n:n], c.rest[n:]
	return taken
}

func (c *elementCursor) fail(problem string) {
	if c.err == nil {
		c.err = failure.Invalidf("%s component %d", problem, c.index)
	}
}

func (t *Type) validateElements(v []byte) error {
	c := t.elements(v)
	for c.next() {
		if err := c.Type.Validate(c.value); err != nil {
			return err
		}
	}
	return c.err
}

// compareElements puts static names first, and a value before those that continue it.
func (t *Type) compareElements(a, b []byte) int {
	left, right := t.elements(a), t.elements(b)
	if left.static != right.static {
		return sign(right.static)
	}
	for {
		hasLeft, hasRight := left.next(), right.next()
		switch {
		case hasLeft != hasRight:
			return sign(hasLeft)
		case !hasLeft:
			return 0
		}
		if order := left.compare(&right.element); order != 0 {
			return order
		}
	}
}

func sign(positive bool) int {
	if positive {
		return 1
	}
	return -1
}

func (e *element) compare(other *element) int {
	if e.Type != other.Type || e.Reversed != other.Reversed {
		outer, inner := e.rank()
		otherOuter, otherInner := other.rank()
		if order := cmp.Or(cmp.Compare(outer, otherOuter), cmp.Compare(inner, otherInner)); order != 0 {
			return order
		}
	}
	return cmp.Or(sign(!e.Reversed)*e.Type.Compare(e.value, other.value), cmp.Compare(e.end, other.end))
}

// appendOrderedElements writes 01 for a static name and else 02, then the elements, and an end mark. An element is a mark,
// the escaped texts of its rank if the composite is dynamic, its value's form, inverted if it is reversed, and its end
// byte plus 128.
func (t *Type) appendOrderedElements(dst, v []byte) []byte {
	c := t.elements(v)
	if c.static {
		dst = append(dst, 1)
	} else {
		dst = append(dst, 2)
	}
	for c.next() {
		dst = append(dst, partMark)
		if t.isDynamic() {
			outer, inner := c.rank()
			dst = AppendEscaped(AppendEscaped(dst, []byte(outer)), []byte(inner))
		}
		start := len(dst)
		dst = c.Type.AppendOrdered(dst, c.value)
		if c.Reversed {
			invert(dst[start:])
		}
		dst = append(dst, byte(c.end)^0x80)
	}
	return append(dst, endMark)
}

// extendsComposite reports whether a composite has all the aliases of previous, or begins with components that are compatible
// with all of its.
func (t *Type) extendsComposite(previous *Type, compatible func(a, b *Type) bool) bool {
	if !previous.IsComposite() || t.isDynamic() != previous.isDynamic() || len(t.Components) < len(previous.Components) {
		return false
	}
	for i, before := range previous.Components {
		if t.isDynamic() {
			i, compatible = aliasIndex(t.Components, before.Alias), (*Type).Equal
		}
		if i < 0 || t.Components[i].Reversed != before.Reversed || !compatible(t.Components[i].Type, before.Type) {
			return false
		}
	}
	return true
}
