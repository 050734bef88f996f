package render

import (
	"strings"
	"testing"
)

func cells(texts ...string) (row []Cell) {
	for _, text := range texts {
		row = append(row, shellStyle().Name(text, Yellow))
	}
	return row
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("\ngot  %q\nwant %q", got, want)
	}
}

func TestTablesAreAlignedByWidthOnTheScreen(t *testing.T) {
	names, rows := cells("id", "v"), [][]Cell{cells("1", "日本"), cells("100", "a")}
	const header, body = " id  | v\n-----+------\n", "   1 | 日本\n 100 |    a\n"
	same(t, Table(names, rows, true), header+body)
	same(t, Table(names, rows, false), body)
}

func TestExpandedRowsAreNumberedOn(t *testing.T) {
	same(t, Expanded(cells("id", "name"), [][]Cell{cells("1", "ann")}, 7), "@ Row 8\n------+-----\n id   | 1\n name | ann\n\n")
}

func TestListsRunDownTheirColumns(t *testing.T) {
	a, b, tooLong := strings.Repeat("a", 39), strings.Repeat("b", 39), strings.Repeat("c", 81)
	same(t, List(nil), "<empty>\n")
	same(t, List([]string{a, b}), a+"  "+b+"\n")
	same(t, List([]string{a, "x", b}), a+"  "+b+"\nx"+strings.Repeat(" ", 38)+"\n")
	same(t, List([]string{tooLong, "x"}), tooLong+"\nx\n")
}
