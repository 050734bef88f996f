package value

import (
	"encoding/binary"
	"slices"

	"github.com/cassd/cassd/internal/failure"
)

// cursor walks the parts of a collection, tuple, user type or vector value without allocating.
type cursor struct {
	t     *Type
	rest  []byte
	index int  // of the next part
	count int  // of the parts that the value claims; a tuple or user type may stop short of it
	size  int  // of each part of a vector that stores no lengths
	short bool // the bytes ended inside a part
}

// parts returns a cursor at the start of v. Null and the empty value have no parts.
func (t *Type) parts(v []byte) cursor {
	c := cursor{t: t, rest: v}
	switch {
	case len(v) == 0:
	case t.hasFields():
		c.count = len(t.Params)
	case t.Kind == KindVector:
		c.count, c.size = t.Dimension, t.Elem().fixedSize()
	case len(v) < 4:
		c.short = true
	default:
		c.count, c.rest = int(ToInt32(v[:4]))*len(t.Params), v[4:]
	}
	return c
}

// next returns the next part, nil if that is null, and its type. The type is nil when no whole part is left.
func (c *cursor) next() ([]byte, *Type) {
	if c.index >= c.count || len(c.rest) == 0 && c.t.hasFields() {
		return nil, nil
	}
	size, rest, ok := uint64(c.size), c.rest, true
	isNull := false
	switch {
	case c.size > 0:
	case c.t.Kind == KindVector:
		size, rest, ok = readUvint(rest)
	case len(rest) < 4:
		ok = false
	default:
		length := ToInt32(rest[:4])
		size, rest, isNull = uint64(max(length, 0)), rest[4:], length < 0
	}
	if !ok || size > uint64(len(rest)) {
		c.short = true
		return nil, nil
	}
	part := rest[:size:size]
	if isNull {
		part = nil
	}
	c.rest = rest[size:]
	c.index++
	return part, c.t.Part(c.index - 1)
}

// finish reports what was wrong with the framing of a value that has been walked to its end.
func (c *cursor) finish() error {
	if !c.short && c.count >= 0 && len(c.rest) == 0 {
		return nil
	}
	switch t := c.t; {
	case t.Kind == KindVector && c.short:
		return failure.Invalidf("Not enough bytes to read a %s", t)
	case t.Kind == KindVector:
		return failure.Invalidf("Unexpected %d extraneous bytes after %s value", len(c.rest), t)
	case t.hasFields():
		return c.fieldsError()
	case c.count < 0:
		return failure.Invalidf("The data cannot be deserialized as a %s", t.noun())
	case c.short:
		return failure.Invalidf("Not enough bytes to read a %s", t.noun())
	default:
		return failure.Invalidf("Unexpected extraneous bytes after %s value", t.noun())
	}
}

func (c *cursor) fieldsError() error {
	if !c.short {
		return failure.Invalidf("Invalid remaining data after end of %s value", c.t.noun())
	}
	part := "component"
	if c.t.Kind == KindUser {
		part = "field " + c.t.Fields[c.index]
	}
	if len(c.rest) < 4 {
		return failure.Invalidf("Not enough bytes to read size of %dth %s", c.index, part)
	}
	return failure.Invalidf("Not enough bytes to read %dth %s", c.index, part)
}

// Split returns the parts of a collection, tuple, user type or vector value. They alias v, and are not validated.
// A map's keys and values alternate. A tuple or user type always gives one part for each field, nil where v has
// none; for the other types, null and the empty value give no parts.
func (t *Type) Split(v []byte) ([][]byte, error) {
	c := t.parts(v)
	capacity := max(min(c.count, len(v)), 0)
	if t.IsCollection() {
		capacity = min(capacity, len(v)/4)
	} else if t.hasFields() {
		capacity = len(t.Params)
	}
	parts := make([][]byte, 0, capacity)
	for part, typ := c.next(); typ != nil; part, typ = c.next() {
		parts = append(parts, part)
	}
	if err := c.finish(); err != nil {
		return nil, err
	}
	if t.hasFields() {
		return parts[:capacity], nil
	}
	return parts, nil
}

// Join is the reverse of Split. It keeps the parts' order, so those of a set or map must have been through Sort.
// The parts of a vector must have passed ValidateElement.
func (t *Type) Join(parts [][]byte) []byte {
	size := 4
	for _, part := range parts {
		size += 4 + len(part)
	}
	v := make([]byte, 0, size)
	if t.IsCollection() {
		v = binary.BigEndian.AppendUint32(v, uint32(len(parts)/len(t.Params)))
	}
	packed := t.Kind == KindVector && t.Elem().fixedSize() > 0
	for _, part := range parts {
		switch {
		case packed:
		case t.Kind == KindVector:
			v = appendUvint(v, uint64(len(part)))
		case part == nil:
			v = append(v, 0xff, 0xff, 0xff, 0xff)
		default:
			v = binary.BigEndian.AppendUint32(v, uint32(len(part)))
		}
		v = append(v, part...)
	}
	return v
}

// Sort orders the parts of a set or map by key and removes duplicates: of equal keys the first stays, with the
// last one's value. It may reuse the slice. The parts of any other type are returned as they are.
func (t *Type) Sort(parts [][]byte) [][]byte {
	key := t.Key()
	if key == nil || t.isSorted(parts) {
		return parts
	}
	entries := slices.Collect(slices.Chunk(parts, len(t.Params)))
	slices.SortStableFunc(entries, func(a, b [][]byte) int { return key.Compare(a[0], b[0]) })
	sorted := make([][]byte, 0, len(parts))
	for i, entry := range entries {
		if i == 0 || key.Compare(entries[i-1][0], entry[0]) != 0 {
			sorted = append(sorted, entry...)
		} else if t.Kind == KindMap {
			sorted[len(sorted)-1] = entry[1]
		}
	}
	return sorted
}

func (t *Type) isSorted(parts [][]byte) bool {
	step := len(t.Params)
	for i := step; i < len(parts); i += step {
		if t.Params[0].Compare(parts[i-step], parts[i]) >= 0 {
			return false
		}
	}
	return true
}

// Normalize returns a valid bound value as Cassandra stores it: sets and maps are sorted and lose their duplicates,
// also inside other collections, but not inside a tuple, user type or vector. A value that needs no change is
// returned itself.
func (t *Type) Normalize(v []byte) []byte {
	if !t.IsCollection() || t.isNormal(v) {
		return v
	}
	parts, err := t.Split(v)
	if err != nil {
		return v
	}
	for i, part := range parts {
		parts[i] = t.Part(i).Normalize(part)
	}
	return t.Join(t.Sort(parts))
}

func (t *Type) isNormal(v []byte) bool {
	var previousKey []byte
	c := t.parts(v)
	for part, typ := c.next(); typ != nil; part, typ = c.next() {
		if typ.IsCollection() && !typ.isNormal(part) {
			return false
		}
		if t.Kind == KindSet || t.Kind == KindMap && c.index%2 == 1 {
			if c.index > 1 && typ.Compare(previousKey, part) >= 0 {
				return false
			}
			previousKey = part
		}
	}
	return true
}
