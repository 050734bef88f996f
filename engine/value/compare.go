package value

import (
	"bytes"
	"cmp"
	"math"
)

// Compare returns -1, 0 or 1 as Cassandra orders two valid values of t. The empty value comes first, and null is
// taken for it.
func (t *Type) Compare(a, b []byte) int {
	if len(a) == 0 || len(b) == 0 {
		return cmp.Compare(len(a), len(b))
	}
	switch t.representation() {
	case KindTinyint, KindSmallint, KindInt, KindBigint, KindCounter, KindTimestamp:
		if t.Unsigned {
			return bytes.Compare(a, b)
		}
		return cmp.Compare(ToInt64(a), ToInt64(b))
	case KindCustom:
		return t.compareElements(a, b)
	case KindVarint:
		return compareIntegers(a, b)
	case KindDecimal:
		return compareDecimals(a, b)
	case KindBoolean:
		return cmp.Compare(min(a[0], 1), min(b[0], 1))
	case KindFloat:
		return cmp.Compare(floatOrder(a), floatOrder(b))
	case KindDouble:
		return cmp.Compare(doubleOrder(a), doubleOrder(b))
	case KindUUID, KindTimeUUID:
		aHigh, aLow := t.uuidOrder(a)
		bHigh, bLow := t.uuidOrder(b)
		return cmp.Or(cmp.Compare(aHigh, bHigh), cmp.Compare(aLow, bLow))
	case KindList, KindSet, KindMap, KindTuple, KindUser, KindVector:
		return t.compareParts(a, b)
	default:
		return bytes.Compare(a, b)
	}
}

// compareParts compares part by part, with null first. Parts past a value's end count as null, so a user type's
// value equals itself with null in the fields that were added later.
func (t *Type) compareParts(a, b []byte) int {
	left, right := t.parts(a), t.parts(b)
	for {
		aPart, aType := left.next()
		bPart, bType := right.next()
		switch {
		case aType == nil && bType == nil:
			return 0
		case aPart == nil && bPart == nil:
		case aPart == nil:
			return -1
		case bPart == nil:
			return 1
		default:
			if order := aType.Compare(aPart, bPart); order != 0 {
				return order
			}
		}
	}
}

// floatOrder maps a float to a number in Java's order: -0 is below 0, and all NaNs are one value above infinity.
func floatOrder(v []byte) uint32 {
	n := uint32(ToInt64(v))
	if math.IsNaN(float64(ToFloat32(v))) {
		n = floatNaN
	}
	return n ^ (uint32(int32(n)>>31) | 1<<31)
}

// doubleOrder is floatOrder for a double.
func doubleOrder(v []byte) uint64 {
	n := uint64(ToInt64(v))
	if math.IsNaN(ToFloat64(v)) {
		n = doubleNaN
	}
	return n ^ (uint64(int64(n)>>63) | 1<<63)
}

// The bits of Java's NaNs.
const (
	floatNaN  = 0x7fc00000
	doubleNaN = 0x7ff8000000000000
)

// trimInteger removes the leading bytes of a two's complement integer that only repeat its sign.
func trimInteger(v []byte) []byte {
	for len(v) > 1 && v[0] == byte(int8(v[1])>>7) {
		v = v[1:]
	}
	return v
}

func compareIntegers(a, b []byte) int {
	a, b = trimInteger(a), trimInteger(b)
	switch {
	case len(a) <= 8 && len(b) <= 8:
		return cmp.Compare(ToInt64(a), ToInt64(b))
	case len(a) > len(b) && isNegative(a), len(a) < len(b) && !isNegative(b):
		return -1
	case len(a) != len(b):
		return 1
	default:
		return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b))
	}
}

func compareDecimals(a, b []byte) int {
	if len(a) >= 4 && bytes.HasPrefix(b, a[:4]) {
		return compareIntegers(a[4:], b[4:])
	}
	x, xScale := ToDecimal(a)
	y, yScale := ToDecimal(b)
	if x.Sign() != y.Sign() || x.Sign() == 0 {
		return cmp.Compare(x.Sign(), y.Sign())
	}
	// Magnitudes that are far apart are told by their lengths in bits, so the power of ten below is never
	// much longer than the operands.
	shift := int64(yScale) - int64(xScale)
	if gap := float64(x.BitLen()-y.BitLen()) + float64(shift)*(math.Ln10/math.Ln2); math.Abs(gap) > 2 {
		return x.Sign() * cmp.Compare(gap, 0)
	}
	power := powerOfTen(int(max(shift, -shift)))
	if shift > 0 {
		return x.Mul(x, power).Cmp(y)
	}
	return x.Cmp(y.Mul(y, power))
}
