package value

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// AppendOrdered appends the form that a valid value takes in a storage key. These forms are part of the storage
// format: never change one. For the values of one type, these invariants hold:
//
//  1. The forms' bytewise order is the order of Compare, and values that compare equal have the same form.
//  2. No form is a prefix of another. So forms can be concatenated, and inverting their bytes reverses their order.
//  3. A form's size is linear in the value's.
//  4. Adding a field to a user type changes no form.
//
// The empty value, and null with it, is the byte 00; for a float it is four of them, and for a double eight.
// Other values have these forms:
//
//	tinyint, smallint, int, bigint, counter, timestamp, varint
//	          the number (appendInteger)
//	date      the days since 1970, as a number
//	time, DateType
//	          the eight bytes, as an unsigned number
//	boolean   01 or 02
//	float, double
//	          the bits, all inverted if the sign is set and else only the sign; every NaN as Java's
//	timeuuid  the 16 bytes of uuidOrder, which begin with the version and so never with 00
//	uuid, LexicalUUIDType
//	          01, then the 16 bytes of uuidOrder
//	decimal   sign, exponent and digits (appendOrderedDecimal)
//	ascii, text, blob, inet, duration
//	          the bytes, escaped and terminated (AppendEscaped)
//	list, set, map, tuple, user type, vector
//	          each part behind a mark, and an end mark (appendOrderedParts)
//	CompositeType, DynamicCompositeType
//	          each element behind a mark, and an end mark (appendOrderedElements)
func (t *Type) AppendOrdered(dst, v []byte) []byte {
	if len(v) == 0 {
		if t.Kind == KindFloat || t.Kind == KindDouble {
			return append(dst, make([]byte, t.fixedSize())...)
		}
		return append(dst, 0)
	}
	switch t.representation() {
	case KindTinyint, KindSmallint, KindInt, KindBigint, KindCounter, KindTimestamp:
		if t.Unsigned {
			return appendUnsigned(dst, uint64(ToInt64(v)))
		}
		return appendInteger(dst, ToInt64(v))
	case KindCustom:
		return t.appendOrderedElements(dst, v)
	case KindVarint:
		return appendOrderedVarint(dst, trimInteger(v))
	case KindDate:
		return appendInteger(dst, int64(ToDays(v)))
	case KindTime:
		return appendUnsigned(dst, uint64(ToInt64(v)))
	case KindBoolean:
		return append(dst, 1+min(v[0], 1))
	case KindFloat:
		return binary.BigEndian.AppendUint32(dst, floatOrder(v))
	case KindDouble:
		return binary.BigEndian.AppendUint64(dst, doubleOrder(v))
	case KindUUID, KindTimeUUID:
		if t.Kind != KindTimeUUID {
			dst = append(dst, 1)
		}
		high, low := t.uuidOrder(v)
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, high), low)
	case KindDecimal:
		return appendOrderedDecimal(dst, v)
	case KindList, KindSet, KindMap, KindTuple, KindUser, KindVector:
		return t.appendOrderedParts(dst, v)
	default:
		return AppendEscaped(dst, v)
	}
}

// The first byte of a number's form. What follows it is big-endian two's complement.
const (
	hugeNegative = 0x01 // below int64: the inverted count of bytes as a vint, then the bytes
	inlineFirst  = 0x0a // 02 to 09: a negative number's last 8 to 1 bytes follow
	inlineLast   = 0xf5 // 0a to f5: the numbers 0 to 235, and nothing follows; f6 to fd: 1 to 8 bytes follow
	hugePositive = 0xfe // above int64: the count of bytes as a vint, then the bytes
)

// appendInteger appends a number in the shortest of the forms above.
func appendInteger(dst []byte, n int64) []byte {
	if n >= 0 {
		return appendUnsigned(dst, uint64(n))
	}
	size := (bits.Len64(uint64(^n)|1) + 7) / 8
	return appendLowBytes(append(dst, byte(inlineFirst-size)), uint64(n), size)
}

func appendUnsigned(dst []byte, n uint64) []byte {
	if n <= inlineLast-inlineFirst {
		return append(dst, byte(inlineFirst+n))
	}
	size := (bits.Len64(n) + 7) / 8
	return appendLowBytes(append(dst, byte(inlineLast+size)), n, size)
}

func appendLowBytes(dst []byte, n uint64, size int) []byte {
	for i := size - 1; i >= 0; i-- {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}

func appendOrderedVarint(dst, trimmed []byte) []byte {
	if len(trimmed) <= 8 {
		return appendInteger(dst, ToInt64(trimmed))
	}
	start := len(dst)
	dst = appendUvint(append(dst, hugePositive), uint64(len(trimmed)))
	if isNegative(trimmed) {
		dst[start] = hugeNegative
		invert(dst[start+1:])
	}
	return append(dst, trimmed...)
}

// appendOrderedDecimal writes zero as 02. A positive number, taken as 0.digits × 10^exponent with no zero at either
// end of the digits, is 03, the exponent as a number, then a byte for each pair of digits: twice the pair, plus one
// unless it is the last. A negative number is 01, then the inverse of what would follow the 03.
func appendOrderedDecimal(dst, v []byte) []byte {
	unscaled, scale := ToDecimal(v)
	sign := unscaled.Sign()
	dst = append(dst, byte(2+sign))
	if sign == 0 {
		return dst
	}
	start := len(dst)
	digits := unscaled.Abs(unscaled).String()
	dst = appendInteger(dst, int64(len(digits))-int64(scale))
	digits = strings.TrimRight(digits, "0")
	for i := 0; i < len(digits); i += 2 {
		pair := (digits[i] - '0') * 10
		if i+1 < len(digits) {
			pair += digits[i+1] - '0'
		}
		dst = append(dst, 2*pair+1)
	}
	dst[len(dst)-1]--
	if sign < 0 {
		invert(dst[start:])
	}
	return dst
}

// AppendEscaped writes 00 as 01 01 and 01 as 01 02, and ends with 00. Partition keys are stored in this form too.
func AppendEscaped(dst, v []byte) []byte {
	start := 0
	for i, b := range v {
		if b <= 1 {
			dst = append(append(dst, v[start:i]...), 1, b+1)
			start = i + 1
		}
	}
	return append(append(dst, v[start:]...), 0)
}

// The marks between the parts of a composite value.
const (
	endMark  = 0x01
	nullMark = 0x02
	partMark = 0x03 // the part's form follows
)

// appendOrderedParts leaves out the nulls at the end, as Compare ignores them.
func (t *Type) appendOrderedParts(dst, v []byte) []byte {
	end := len(dst)
	c := t.parts(v)
	for part, typ := c.next(); typ != nil; part, typ = c.next() {
		if part == nil {
			dst = append(dst, nullMark)
			continue
		}
		dst = typ.AppendOrdered(append(dst, partMark), part)
		end = len(dst)
	}
	return append(dst[:end], endMark)
}
