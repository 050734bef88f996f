package value_test

import (
	"encoding/hex"
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/engine/value/valuetest"
)

const (
	pairClass    = "CompositeType(Int32Type,ReversedType(UTF8Type))"
	aliasesClass = "DynamicCompositeType(s=>UTF8Type,i=>Int32Type)"
)

// The bytes are Cassandra's. The keys are part of the storage format.
func TestCompositeText(t *testing.T) {
	for _, c := range []struct{ class, text, bytes, key string }{
		{pairClass, "1:a", "0004000000010000016100", "02030b80039eff8001"},
		{pairClass, "1:_", "000400000001ff", "02030b7f01"},
		{pairClass, `2:a\:b`, "000400000002000003613a6200", "02030c80039ec59dff8001"},
		{pairClass, "2:a!!", "000400000002000002612100", "02030c80039edeff8001"},
		{aliasesClass, "s@b:!", "807300016201", "02035554463854797065000062008101"},
		{aliasesClass, "ByteType@1", "0008427974655479706500010100", "0203427974655479706500000b8001"},
	} {
		stored, _ := json.Marshal(valuetest.Class(c.class))
		var typ value.Type
		if err := json.Unmarshal(stored, &typ); err != nil {
			t.Fatal(err)
		}
		v, err := typ.Parse(c.text)
		if key := typ.AppendOrdered(nil, v); err != nil || hex.EncodeToString(v) != c.bytes || hex.EncodeToString(key) != c.key ||
			typ.Format(v) != c.text {
			t.Errorf("%s is %x with the key %x, and prints as %s: %v", c.text, v, key, typ.Format(v), err)
		}
	}
}

// Cassandra meets each of these with an internal error, some of them only when the value is read.
func TestMalformedCompositesAreRefused(t *testing.T) {
	for class, inputs := range map[string][]string{
		pairClass:    {"1:a:b", "!", "1:" + strings.Repeat("a", 1<<16), "0x00", "0x000400000001", "0x0001ff00", "0x0004000000010100016100"},
		aliasesClass: {"a", "q@a", "s@a@b", "CompositeType(Int32Type)@1", "0x80", "0x807100016300", "0x000341424300016100"},
	} {
		typ := valuetest.Class(class)
		for _, input := range inputs {
			_, err := typ.Parse(input)
			if digits, isHex := strings.CutPrefix(input, "0x"); isHex {
				v, _ := hex.DecodeString(digits)
				err = typ.Validate(v)
			}
			if err == nil {
				t.Errorf("%s takes %.40s", class, input)
			}
		}
		if _, err := fromJSON(typ, `"1"`); err == nil || value.ListOf(typ).CheckJSON([]byte{1}) == nil || typ.CheckJSON(nil) != nil {
			t.Errorf("%s has JSON other than null", class)
		}
	}
}

func TestClassesAreBounded(t *testing.T) {
	for _, class := range []string{
		strings.Repeat("CompositeType(", 40) + strings.Repeat(")", 40), "CompositeType(" + strings.Repeat("LongType,", 2000) + ")",
	} {
		if _, err := value.FromClassName(class); err == nil || !strings.Contains(err.Error(), "must not be") {
			t.Errorf("%.40s: %v", class, err)
		}
	}
}

func TestTooManyColonsAreRefusedWithoutListingThem(t *testing.T) {
	colons := strings.Repeat(":", 1<<20)
	for _, typ := range []*value.Type{valuetest.Class(pairClass), value.TupleOf(value.Int)} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := typ.Parse(colons)
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; err == nil || spent > uint64(len(colons)) {
			t.Errorf("%s: got %v, after allocating %d bytes", typ, err, spent)
		}
	}
}
