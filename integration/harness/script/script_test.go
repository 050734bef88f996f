package script

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/engine/value"
)

const sample = `# A comment.
> SELECT v
>   FROM t;
columns: v int
row: 1

@sleep 1.5
~ SELECT now() FROM t;
`

func TestParse(t *testing.T) {
	for _, text := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n"), strings.TrimSpace(sample)} {
		steps, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := Format(steps); got != sample {
			t.Fatalf("formatted as %q", got)
		}
		if steps[1].Text() != "SELECT v\n  FROM t;" || len(steps[1].Answer) != 2 ||
			steps[3].Pause != 1500*time.Millisecond || steps[4].Line != 8 || steps[4].comparesRows() {
			t.Fatalf("parsed as %+v, %+v and %+v", steps[1], steps[3], steps[4])
		}
	}
}

func TestParseNamesTheBadLine(t *testing.T) {
	for _, text := range []string{"\n> SELECT 1\n", "\nSELECT 1;\n", "\n@wait 1\n"} {
		if _, err := Parse(text); err == nil || !strings.HasPrefix(err.Error(), "line 2:") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestEssence(t *testing.T) {
	got := Essence([]string{"warning: big", "error 0x2200: No: never", "row: 'error 0x2200: a'"})
	if want := []string{"error 0x2200", "row: 'error 0x2200: a'"}; !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
}

func TestShowMatchesPython(t *testing.T) {
	for _, c := range []struct {
		typ  *value.Type
		v    []byte
		want string
	}{
		{value.Text, []byte("it's"), `"it's"`},
		{value.Text, []byte("'\"\\\n\a\u00a0\u200bé"), `'\'"\\\n\x07\xa0\u200bé'`},
		{value.Double, value.FromFloat64(1e16), "1e+16"},
		{value.Double, value.FromFloat64(1e15), "1000000000000000.0"},
		{value.Double, value.FromFloat64(math.Inf(-1)), "-inf"},
		{value.Float, value.FromFloat32(0.1), "0.10000000149011612"},
		{value.Timestamp, value.FromInt64(-1), "1969-12-31 23:59:59.999000"},
		{value.Date, value.FromDays(3_000_000), "3000000"},
		{value.Duration, value.FromDuration(0, -2, -3), "-0mo2d3ns"},
		{value.Int, []byte{1}, "malformed 0x01"},
	} {
		if got := show(c.typ, c.v); got != c.want {
			t.Errorf("%s %x: got %s, want %s", c.typ, c.v, got, c.want)
		}
	}
}
