// Package valuetest makes random CQL types and values for seeded tests. Edge cases and near neighbours are common
// among them, so that two values often tie or share a prefix. It is a part of the server, not a supported API.
package valuetest

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/cassd/cassd/engine/value"
)

// Natives returns every native type but counter.
func Natives() []*value.Type {
	return []*value.Type{
		value.ASCII, value.Bigint, value.Blob, value.Boolean, value.Date, value.Decimal, value.Double, value.Duration,
		value.Float, value.Inet, value.Int, value.Smallint, value.Text, value.Time, value.Timestamp, value.TimeUUID,
		value.Tinyint, value.UUID, value.Varint,
	}
}

// Type returns a single-cell type that nests at most depth levels. It may hold a duration where CQL allows none,
// such as in a set. Its user types are in the keyspace "ks", under random names.
func Type(r *rand.Rand, depth int) *value.Type {
	if depth == 0 || r.IntN(3) == 0 {
		return pick(r, Natives()...)
	}
	params := []*value.Type{Type(r, depth-1), Type(r, depth-1), Type(r, depth-1)}
	count := 1 + r.IntN(len(params))
	return pick(r,
		value.ListOf(params[0]),
		value.SetOf(params[0]),
		value.MapOf(params[0], params[1]),
		value.TupleOf(params[:count]...),
		value.VectorOf(params[0], count),
		value.UserType("ks", fmt.Sprintf("u%x", r.Uint32()), []string{"a", "B", "c d"}[:count], params[:count]),
	).Freeze()
}

// Composite returns a CompositeType or a DynamicCompositeType that nests at most depth others.
func Composite(r *rand.Rand, depth int) *value.Type {
	class := pick(r, "CompositeType", "DynamicCompositeType")
	components := make([]string, 1+r.IntN(3))
	for i := range components {
		components[i] = pick(r, append(Natives(), value.Int, value.Int)...).ClassName()
		if depth > 0 && r.IntN(4) == 0 {
			components[i] = Composite(r, depth-1).ClassName()
		}
		components[i] = fmt.Sprintf(pick(r, "%s", "ReversedType(%s)"), components[i])
		if class != "CompositeType" {
			components[i] = fmt.Sprintf("%c=>%s", 'a'+i, components[i])
		}
	}
	return Class(class + "(" + strings.Join(components, ",") + ")")
}

// Class returns the type of a Java class that cassd supports.
func Class(name string) *value.Type {
	t, err := value.FromClassName(name)
	if err != nil {
		panic(err)
	}
	return t
}

// Value returns a value of t that comes back whole from text, a literal and JSON. It is never null.
func Value(r *rand.Rand, t *value.Type) []byte { return generator{Rand: r}.value(t) }

// Unusual is like Value, but may also give what only a bound value can be or JSON cannot hold: the empty value,
// NaNs and infinities, padded integers, tuples that stop short, extreme timestamps. It is always valid.
func Unusual(r *rand.Rand, t *value.Type) []byte { return generator{Rand: r, unusual: true}.value(t) }

type generator struct {
	*rand.Rand
	unusual bool
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (g generator) oddly() bool { return g.unusual && g.IntN(8) == 0 }

func (g generator) value(t *value.Type) []byte {
	switch {
	case g.oddly() && t.Validate([]byte{}) == nil:
		return []byte{}
	case len(t.Params) > 0:
		return g.composite(t)
	case t.IsComposite():
		return g.elements(t)
	case t.IsNumeric():
		return g.number(t.Kind)
	}
	switch t.Kind {
	case value.KindASCII:
		return g.text("a", "b", "A", " ", "'", `"`, "\x00", "\x01", "\n", "\x7f")
	case value.KindText:
		return g.text("a", "b", "'", `"`, ":", "@", "\x00", "\x01", "\x02", "\t", "é", "\uffee", "😀")
	case value.KindBlob:
		return g.bytes(g.IntN(4))
	case value.KindBoolean:
		if g.oddly() {
			return g.bytes(1)
		}
		return value.FromBool(g.IntN(2) == 0)
	case value.KindInet:
		return pick(g.Rand, g.bytes(4), append([]byte{0x20}, g.bytes(15)...))
	case value.KindUUID, value.KindTimeUUID, value.KindCustom:
		return g.uuid(t)
	default:
		return g.temporal(t.Kind)
	}
}

func (g generator) composite(t *value.Type) []byte {
	count := len(t.Params)
	hasFields := t.Kind == value.KindTuple || t.Kind == value.KindUser
	switch {
	case t.IsCollection():
		count *= g.IntN(4)
	case t.Kind == value.KindVector:
		count = t.Dimension
	case g.oddly():
		count = 1 + g.IntN(count)
	}
	parts := make([][]byte, count)
	for i := range parts {
		if hasFields && g.IntN(4) == 0 {
			continue
		}
		parts[i] = g.value(t.Part(i))
		for t.Kind == value.KindVector && t.ValidateElement(parts[i]) != nil {
			parts[i] = g.value(t.Part(i))
		}
	}
	return t.Join(t.Sort(parts))
}

// elements may stop short, end as a bound does, or name a class that has an alias.
func (g generator) elements(t *value.Type) (v []byte) {
	isDynamic := t.Components[0].Alias != 0
	if !isDynamic && g.oddly() {
		v = []byte{0xff, 0xff}
	}
	withLength := func(b []byte) { v = append(binary.BigEndian.AppendUint16(v, uint16(len(b))), b...) }
	for _, component := range t.Components[:1+g.IntN(len(t.Components))] {
		if isDynamic {
			component = pick(g.Rand, t.Components...)
			if component.Reversed || component.Type.IsComposite() || g.IntN(3) > 0 {
				v = append(v, 0x80, component.Alias)
			} else {
				withLength([]byte(component.Type.ClassName()))
			}
		}
		withLength(g.value(component.Type))
		v = append(v, 0)
	}
	v[len(v)-1] = pick[byte](g.Rand, 0, 0, 1, 0xff)
	return v
}

// integer returns a number of at most width bits: a small one, one beside a power of two, or one of random length.
func (g generator) integer(width int) int64 {
	n := pick(g.Rand, g.Int64N(5)-2, g.Int64N(600)-300, pick[int64](g.Rand, 1, -1)<<g.IntN(width)-g.Int64N(2),
		int64(g.Uint64())>>g.IntN(64))
	return n << (64 - width) >> (64 - width)
}

func (g generator) number(kind value.Kind) []byte {
	switch kind {
	case value.KindTinyint:
		return value.FromInt8(int8(g.integer(8)))
	case value.KindSmallint:
		return value.FromInt16(int16(g.integer(16)))
	case value.KindInt:
		return value.FromInt32(int32(g.integer(32)))
	case value.KindFloat:
		return value.FromFloat32(float32(g.float(float64(math.Float32frombits(g.Uint32())))))
	case value.KindDouble:
		return value.FromFloat64(g.float(math.Float64frombits(g.Uint64())))
	case value.KindVarint:
		v := value.FromBigInt(g.bigInteger())
		if g.oddly() {
			return append([]byte{byte(int8(v[0]) >> 7)}, v...)
		}
		return v
	case value.KindDecimal:
		if g.oddly() {
			return value.FromDecimal(g.bigInteger(), int32(g.integer(31)))
		}
		unscaled := g.bigInteger()
		return value.FromDecimal(unscaled.Mul(unscaled, big.NewInt(pick[int64](g.Rand, 1, 10, 100))),
			pick(g.Rand, g.Int32N(3), g.Int32N(60)-30))
	default:
		return value.FromInt64(g.integer(64))
	}
}

func (g generator) bigInteger() *big.Int {
	return pick(g.Rand, big.NewInt(g.integer(64)), big.NewInt(g.integer(8)), value.ToBigInt(g.bytes(7+g.IntN(5))))
}

func (g generator) float(arbitrary float64) float64 {
	if g.oddly() {
		return pick(g.Rand, math.Inf(1), math.Inf(-1), math.NaN(), math.Copysign(math.NaN(), -1), math.Copysign(0, -1))
	}
	if math.IsNaN(arbitrary) || math.IsInf(arbitrary, 0) {
		return 0
	}
	return pick(g.Rand, arbitrary, float64(g.integer(64)), float64(g.integer(16))/100)
}

func (g generator) temporal(kind value.Kind) []byte {
	switch kind {
	case value.KindDate:
		return value.FromDays(int32(g.integer(32)))
	case value.KindTime:
		return value.FromInt64(int64(uint64(g.integer(64)) % uint64(24*time.Hour)))
	case value.KindDuration:
		sign := pick[int32](g.Rand, 1, -1)
		months, days := int32(g.integer(32))&math.MaxInt32, int32(g.integer(32))&math.MaxInt32
		return value.FromDuration(sign*months, sign*days, int64(sign)*max(g.integer(64)&math.MaxInt64, 1))
	default:
		if g.oddly() {
			return value.FromInt64(g.integer(64))
		}
		return value.FromInt64(g.integer(46)) // after the year 1, since the text of a timestamp omits the era
	}
}

func (g generator) uuid(t *value.Type) []byte {
	v := g.bytes(16)
	if g.IntN(2) == 0 {
		clear(v[:8])
	}
	if t.Kind == value.KindTimeUUID || g.IntN(2) == 0 {
		v[6] = v[6]&0x0f | 0x10
	}
	if t.Validate(v) != nil {
		return []byte{}
	}
	return v
}

func (g generator) bytes(size int) []byte {
	v := make([]byte, size)
	for i := range v {
		v[i] = pick(g.Rand, 0, 0, 1, 2, 0x7f, 0x80, 0xff, byte(g.Uint32()))
	}
	return v
}

func (g generator) text(pieces ...string) []byte {
	var text strings.Builder
	for range g.IntN(4) {
		text.WriteString(pick(g.Rand, pieces...))
	}
	return value.FromString(text.String())
}
