package value_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/engine/value/valuetest"
)

// eachType runs a check many times on each scalar type, and once on each of many nested ones.
func eachType(t *testing.T, check func(r *rand.Rand, typ *value.Type)) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		for _, typ := range append(valuetest.Natives(), value.Counter, lexicalUUID(t), valuetest.Class("DateType")) {
			check(r, typ)
		}
	}
	for range 800 {
		check(r, valuetest.Type(r, 3))
	}
	for range 400 {
		check(r, valuetest.Composite(r, 2))
	}
}

func lexicalUUID(t *testing.T) *value.Type {
	t.Helper()
	typ, err := value.FromClassName("LexicalUUIDType")
	if err != nil {
		t.Fatal(err)
	}
	return typ
}

func inverted(key []byte) []byte {
	result := make([]byte, len(key))
	for i, b := range key {
		result[i] = ^b
	}
	return result
}

func TestKeyOrderIsValueOrder(t *testing.T) {
	eachType(t, func(r *rand.Rand, typ *value.Type) {
		var values, keys [16][]byte
		for i := range values {
			values[i] = valuetest.Unusual(r, typ)
			keys[i] = typ.AppendOrdered(nil, values[i])
			if err := typ.Validate(values[i]); err != nil {
				t.Fatalf("%s %x: %v", typ, values[i], err)
			}
		}
		for i, a := range values {
			for j, b := range values {
				want := typ.Compare(a, b)
				if bytes.Compare(keys[i], keys[j]) != want || bytes.Compare(inverted(keys[j]), inverted(keys[i])) != want ||
					want != 0 && bytes.HasPrefix(keys[i], keys[j]) {
					t.Fatalf("%s: %x and %x compare as %d, but their keys are %x and %x", typ, a, b, want, keys[i], keys[j])
				}
			}
		}
	})
}

func TestTextAndJSONRoundTrip(t *testing.T) {
	eachType(t, func(r *rand.Rand, typ *value.Type) {
		if typ.IsComposite() { // it has no JSON, and TestCompositeText has its text
			return
		}
		for range 5 {
			v := valuetest.Value(r, typ)
			if typ.Kind != value.KindTuple && typ.Kind != value.KindUser { // their text is ambiguous when nested
				if got, err := typ.Parse(typ.Format(v)); err != nil || !bytes.Equal(got, v) {
					t.Fatalf("%s %x: %q reads back as %x, %v", typ, v, typ.Format(v), got, err)
				}
			}
			// JSON reads a decimal through a double, which loses its scale.
			text := typ.AppendJSON(nil, v)
			got, err := fromJSON(typ, string(text))
			if err != nil || !json.Valid(text) || !hasDecimal(typ) && !bytes.Equal(got, v) {
				t.Fatalf("%s %x: %s reads back as %x, %v", typ, v, text, got, err)
			}
		}
	})
}

func fromJSON(typ *value.Type, text string) ([]byte, error) {
	document, err := value.ParseJSON(text)
	if err != nil {
		return nil, err
	}
	return typ.FromJSON(document)
}

func hasDecimal(typ *value.Type) bool { return strings.Contains(typ.ClassName(), "DecimalType") }

func TestSplitJoinAndNormalize(t *testing.T) {
	eachType(t, func(r *rand.Rand, typ *value.Type) {
		if len(typ.Params) == 0 {
			return
		}
		v := valuetest.Value(r, typ)
		parts, err := typ.Split(v)
		if err != nil || !bytes.Equal(typ.Join(parts), v) {
			t.Fatalf("%s %x splits into %x, %v", typ, v, parts, err)
		}
		if typ.Key() != nil { // the last entry again, in front
			parts = append(append([][]byte{}, parts[max(len(parts)-len(typ.Params), 0):]...), parts...)
		}
		list := value.ListOf(typ)
		if got := list.Normalize(list.Join([][]byte{typ.Join(parts)})); !bytes.Equal(got, list.Join([][]byte{v})) {
			t.Fatalf("%s %x normalizes to %x", list, parts, got)
		}
	})
}

// Whatever Validate lets through must be safe for everything else, and whatever is parsed must be printable.
func TestDamagedInputIsRefusedOrHarmless(t *testing.T) {
	damage := func(r *rand.Rand, v []byte) []byte {
		if len(v) > 0 {
			v[r.IntN(len(v))] = "\x00\x01\x7f\xff-9.:e\"]"[r.IntN(11)]
		}
		return v[:len(v)-r.IntN(2)*r.IntN(len(v)+1)]
	}
	eachType(t, func(r *rand.Rand, typ *value.Type) {
		for range 10 {
			v := valuetest.Unusual(r, typ)
			if parsed, err := typ.Parse(string(damage(r, []byte(typ.Format(v))))); err == nil {
				typ.Format(parsed)
			}
			if parsed, err := fromJSON(typ, string(damage(r, typ.AppendJSON(nil, v)))); err == nil {
				typ.Literal(parsed)
			}
			damaged := damage(r, bytes.Clone(v))
			if typ.Validate(damaged) != nil {
				continue
			}
			typ.AppendJSON([]byte(typ.Literal(typ.Normalize(damaged))), damaged)
			if typ.Compare(v, damaged) != bytes.Compare(typ.AppendOrdered(nil, v), typ.AppendOrdered(nil, damaged)) {
				t.Fatalf("%s: the keys of %x and %x are out of order", typ, v, damaged)
			}
		}
	})
}
