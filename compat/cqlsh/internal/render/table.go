package render

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

func (c Cell) padding(width int) string { return strings.Repeat(" ", width-c.Width) }

// Table returns rows with their cells to the right, under their names if withHeader is set.
func Table(names []Cell, rows [][]Cell, withHeader bool) string {
	widths := make([]int, len(names))
	for _, row := range append([][]Cell{names}, rows...) {
		for i, cell := range row {
			widths[i] = max(widths[i], cell.Width)
		}
	}
	var out strings.Builder
	line := make([]string, len(names))
	if withHeader {
		for i, name := range names {
			line[i] = name.Text + name.padding(widths[i])
		}
		out.WriteString(" " + strings.TrimRight(strings.Join(line, " | "), " ") + "\n" + rule(widths...))
	}
	for _, row := range rows {
		for i, cell := range row {
			line[i] = cell.padding(widths[i]) + cell.Text
		}
		out.WriteString(" " + strings.Join(line, " | ") + "\n")
	}
	return out.String()
}

func rule(widths ...int) string {
	dashes := make([]string, len(widths))
	for i, width := range widths {
		dashes[i] = strings.Repeat("-", width+2)
	}
	return strings.Join(dashes, "+") + "\n"
}

// Expanded returns rows with a line for each cell, numbered on from those before.
func Expanded(names []Cell, rows [][]Cell, before int) string {
	var nameWidth, valueWidth int
	for _, row := range rows {
		for i, cell := range row {
			nameWidth, valueWidth = max(nameWidth, names[i].Width), max(valueWidth, cell.Width)
		}
	}
	var out strings.Builder
	for n, row := range rows {
		out.WriteString("@ Row " + strconv.Itoa(before+n+1) + "\n" + rule(nameWidth, valueWidth))
		for i, cell := range row {
			out.WriteString(" " + names[i].Text + names[i].padding(nameWidth) + " | " + cell.Text + "\n")
		}
		out.WriteString("\n")
	}
	return out.String()
}

const (
	listWidth = 80
	listGap   = "  "
)

// List returns names down the columns of as few lines as hold them.
func List(names []string) string {
	if len(names) == 0 {
		return "<empty>\n"
	}
	height := 1
	for height < len(names) && listWidths(names, height) == nil {
		height++
	}
	widths := listWidths(names, height)
	var out strings.Builder
	for first := range height {
		var line []string
		for i := first; i < len(names); i += height {
			name := names[i]
			if height < len(names) {
				name += strings.Repeat(" ", widths[i/height]-utf8.RuneCountInString(name))
			}
			line = append(line, name)
		}
		out.WriteString(strings.Join(line, listGap) + "\n")
	}
	return out.String()
}

// listWidths returns nil if columns of that height are too many for a line.
func listWidths(names []string, height int) (widths []int) {
	total := -len(listGap)
	for column := range slices.Chunk(names, height) {
		width := 0
		for _, name := range column {
			width = max(width, utf8.RuneCountInString(name))
		}
		if total += width + len(listGap); total > listWidth {
			return nil
		}
		widths = append(widths, width)
	}
	return widths
}
