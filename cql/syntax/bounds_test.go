package syntax

import (
	"reflect"
	"strings"
	"testing"

	"github.com/cassd/cassd/internal/failure"
)

func TestDepthIsBounded(t *testing.T) {
	for _, shape := range []struct{ before, opening, middle, closing, after string }{
		{"SELECT ", "(", "a", ")", " FROM t"},
		{"SELECT ", "f(", "a", ")", " FROM t"},
		{"SELECT ", "- ", "a", "", " FROM t"},
		{"SELECT ", "(int)", "a", "", " FROM t"},
		{"SELECT ", "", "a", ".b", " FROM t"},
		{"SELECT ", "", "a", "[1]", " FROM t"},
		{"SELECT ", "", "a", " + 1", " FROM t"},
		{"SELECT ", "(", "a", " * 2 + 1)", " FROM t"},
		{"SELECT json distinct ", "(a)[", "1", "]", " FROM t"},
		{"SELECT * FROM t WHERE ", "(", "a = 1", ")", ""},
		{"DELETE FROM t WHERE a = ", "{a: [", "1", "]}", ""},
		{"DELETE FROM t WHERE a = ", "cast(", "1", " AS int)", ""},
		{"DELETE FROM t WHERE a = ", "", "1", " * 1", ""},
		{"ALTER TABLE t ADD a ", "frozen<list<", "int", ">>", ""},
	} {
		nest := func(n int) string {
			return shape.before + strings.Repeat(shape.opening, n) + shape.middle + strings.Repeat(shape.closing, n) +
				shape.after
		}
		mustParse(t, nest(200))
		for _, n := range []int{MaxDepth + 1, 100_000} {
			if got := answerTo(nest(n)); !strings.Contains(got, "levels deep") {
				t.Errorf("%s at depth %d: %s", nest(2), n, got)
			}
		}
	}
}

// Neither the brackets nor any one chain is too long here, but each chain sinks the ones inside it.
func TestChainsAddUp(t *testing.T) {
	text := strings.Repeat("(", 50) + "1" + strings.Repeat(strings.Repeat(" + 1", 50)+")", 50)
	if _, err := parseTerm(text); err == nil {
		t.Error("a tree 2,550 levels high was accepted")
	}
}

func TestWidthIsNotDepth(t *testing.T) {
	parsed := mustParse(t, "SELECT * FROM t WHERE k IN ("+strings.Repeat("(? + 1), ", 99_999)+"?)")
	if values := parsed.Statement.(*Select).Where[0].Values; len(values) != 100_000 || len(parsed.Markers) != 100_000 {
		t.Errorf("%d values and %d markers", len(values), len(parsed.Markers))
	}
}

func TestMessagesAreBounded(t *testing.T) {
	long := strings.Repeat("é", 100_000)
	for _, text := range []string{"USE '" + long + "'", "SELECT '" + long + "' x", "SELECT '" + long + "', 1e999"} {
		if got := answerTo(text); got == "ok" || len(got) > 4*maxEchoBytes {
			t.Errorf("%.30s: an answer of %d bytes", text, len(got))
		}
	}
}

// FuzzParse checks that any text gives a tree or a client's error, and that a printed WHERE clause reads back.
func FuzzParse(f *testing.F) {
	for _, v := range recordedVerdicts(f) {
		f.Add(v.statement)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil {
			if kind := failure.From(err).Kind; kind != failure.Syntax && kind != failure.Invalid {
				t.Fatalf("kind %d: %v", kind, err)
			}
			return
		}
		for i, marker := range parsed.Markers {
			if marker.Index != i {
				t.Fatalf("marker %d has index %d", i, marker.Index)
			}
		}
		if s, ok := parsed.Statement.(*Select); ok && len(parsed.Markers) == 0 {
			if again, err := ParseWhere(s.Where.String()); !reflect.DeepEqual(again, s.Where) {
				t.Fatalf("%s read back as %s, %v", s.Where, again, err)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for name, text := range map[string]string{
		"select": "SELECT name, email FROM shop.users WHERE id = 12345 AND region = 'eu' LIMIT 10",
		"insert": "INSERT INTO shop.users (id, region, name, email) VALUES (12345, 'eu', 'Ada', 'ada@example.org')",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
