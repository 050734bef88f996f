package operations

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

func TestEachCommandHasAHandler(t *testing.T) {
	help, err := nodetool.Help(nil)
	if err != nil {
		t.Fatal(err)
	}
	listed := []string{"help"}
	for _, match := range regexp.MustCompile(`(?m)^ +([a-z_]+) `).FindAllStringSubmatch(help, -1) {
		listed = append(listed, match[1])
	}
	slices.Sort(listed)
	if handled := slices.Sorted(maps.Keys(handlers())); !slices.Equal(listed, handled) {
		t.Errorf("the tool has %q, and the node %q", listed, handled)
	}
}

func TestSizes(t *testing.T) {
	for bytes, want := range map[int64]string{
		1023: "1023 bytes, 1023B", 1024: "1 KiB, 1.000KiB", 5501: "5.37 KiB, 5.372KiB", 3 << 29: "1.5 GiB, 1.500GiB",
	} {
		if got := spacedSize(bytes) + ", " + tightSize(bytes); got != want {
			t.Errorf("%d: got %s", bytes, got)
		}
	}
}

func TestColumnsAreAlignedByCharacters(t *testing.T) {
	got := alignColumns("|", [][]string{{"éé", "a"}, {"b", "cc"}})
	if !slices.Equal(got, []string{"éé|a ", "b |cc"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheTokenOfACompositeKey(t *testing.T) {
	table := &schema.Table{PartitionKey: []*schema.Column{{Type: value.Text}, {Type: value.Int}}}
	want := mutation.TokenOf(mutation.AppendPartitionKey(nil, [][]byte{[]byte("a:b"), {0, 0, 0, 7}}))
	if got, err := tokenOf(table, `a\:b:7`); got != want || err != nil {
		t.Errorf("got %d, %v, want %d", got, err, want)
	}
	for _, bad := range []string{"a:b", "a:7:8"} {
		if _, err := tokenOf(table, bad); err == nil {
			t.Errorf("%q was taken for a key", bad)
		}
	}
}
