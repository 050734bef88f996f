package value

import (
	"math/bits"
	"unicode/utf8"

	"github.com/cassd/cassd/internal/failure"
)

// MaxNumberBytes bounds a varint and a decimal, at about 315,000 digits. Printing and scaling a number take more
// than linear time, so without a bound one value could hold a core for minutes.
const MaxNumberBytes = 128 << 10

// Validate reports whether v is a value of t. Null always is. The caller handles Unset first.
func (t *Type) Validate(v []byte) error {
	if v == nil {
		return nil
	}
	switch kind := t.representation(); kind {
	case KindBlob:
		if t.Kind == KindCustom && len(v) > 0 {
			return failure.Invalidf("EmptyType only accept empty values")
		}
		return nil
	case KindText:
		if !utf8.Valid(v) && !isLenientUTF8(v) {
			return failure.Invalidf("String didn't validate.")
		}
		return nil
	case KindASCII:
		return validateASCII(v)
	case KindVarint, KindDecimal:
		if kind == KindDecimal && len(v) > 0 && len(v) < 4 {
			return failure.Invalidf("Expected 0 or at least 4 bytes (%d)", len(v))
		}
		if len(v) > MaxNumberBytes {
			return failure.Invalidf("A %s of %d bytes is longer than the maximum of %d", t, len(v), MaxNumberBytes)
		}
		return nil
	case KindInet:
		if len(v) != 0 && len(v) != 4 && len(v) != 16 {
			return failure.Invalidf("Expected 4 or 16 byte inetaddress; got %x", v[:min(len(v), maxEcho)])
		}
		return nil
	case KindCustom:
		return t.validateElements(v)
	case KindDuration:
		return validateDuration(v)
	case KindList, KindSet, KindMap, KindTuple, KindUser, KindVector:
		return t.validateParts(v)
	default:
		return validateSized(kind, v)
	}
}

// sizes describes the kinds whose values all have one size.
var sizes = [...]struct {
	size        int
	allowsEmpty bool
	complaint   string
}{
	KindBigint:    {8, true, "Expected 8 or 0 byte long"},
	KindBoolean:   {1, true, "Expected 1 or 0 byte value"},
	KindCounter:   {8, true, "Expected 8 or 0 byte long"},
	KindDate:      {4, false, "Expected 4 byte long for date"},
	KindDouble:    {8, true, "Expected 8 or 0 byte value for a double"},
	KindFloat:     {4, true, "Expected 4 or 0 byte value for a float"},
	KindInt:       {4, true, "Expected 4 or 0 byte int"},
	KindSmallint:  {2, false, "Expected 2 bytes for a smallint"},
	KindTime:      {8, false, "Expected 8 byte long for time"},
	KindTimestamp: {8, true, "Expected 8 or 0 byte long for date"},
	KindTimeUUID:  {16, true, "UUID should be 16 or 0 bytes"},
	KindTinyint:   {1, false, "Expected 1 byte for a tinyint"},
	KindUUID:      {16, true, "UUID should be 16 or 0 bytes"},
}

func validateSized(kind Kind, v []byte) error {
	rule := &sizes[kind]
	switch {
	case len(v) == 0 && rule.allowsEmpty:
		return nil
	case len(v) != rule.size:
		return failure.Invalidf("%s (%d)", rule.complaint, len(v))
	case kind == KindTimeUUID && uuidVersion(v) != 1:
		return failure.Invalidf("Invalid version for TimeUUID type: 0x%x", uuidVersion(v))
	}
	return nil
}

func validateASCII(v []byte) error {
	for _, b := range v {
		if b >= utf8.RuneSelf {
			return failure.Invalidf("Invalid byte for ascii: %d", int8(b))
		}
	}
	return nil
}

// isLenientUTF8 accepts what Cassandra does beyond UTF-8: surrogates, code points past U+10FFFF, and Java's
// two-byte form of NUL.
func isLenientUTF8(v []byte) bool {
	for len(v) > 0 {
		size := bits.LeadingZeros8(^v[0])
		if size == 0 {
			v = v[1:]
			continue
		}
		if size == 1 || size > 4 || size > len(v) {
			return false
		}
		point := rune(v[0] & (0xff >> size))
		for _, b := range v[1:size] {
			if utf8.RuneStart(b) {
				return false
			}
			point = point<<6 | rune(b&0x3f)
		}
		if least := [...]rune{2: 0x80, 3: 0x800, 4: 0x10000}[size]; point < least && (size != 2 || point != 0) {
			return false
		}
		v = v[size:]
	}
	return true
}

func (t *Type) validateParts(v []byte) error {
	if len(v) == 0 && t.Kind == KindVector {
		return failure.Invalidf("Invalid empty vector value")
	}
	if len(v) == 0 && t.IsCollection() {
		return failure.Invalidf("Not enough bytes to read a %s", t.noun())
	}
	c := t.parts(v)
	for part, typ := c.next(); typ != nil; part, typ = c.next() {
		if part == nil && t.IsCollection() {
			return failure.Invalidf("Null value read when not allowed")
		}
		if err := typ.Validate(part); err != nil {
			if t.Kind == KindUser {
				return failure.Invalidf("Failure validating the %dth field %s; %v", c.index-1, t.Fields[c.index-1], err)
			}
			return err
		}
	}
	return c.finish()
}

// ValidateElement reports whether a valid value of a vector's element type can be one of its elements. Null never
// can, nor can the empty value where elements are packed without lengths.
func (t *Type) ValidateElement(element []byte) error {
	if element == nil || len(element) == 0 && t.Elem().fixedSize() > 0 {
		return failure.Invalidf("null is not supported inside vectors")
	}
	return nil
}

// maxEcho bounds how much of a client's input an error repeats.
const maxEcho = 1024
