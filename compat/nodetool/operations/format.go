package operations

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// unknown stands where Cassandra has a figure and cassd has none.
const unknown = "NaN"

// scaled returns a size in the greatest unit that it fills.
func scaled(bytes int64) (size float64, unit string) {
	size, unit = float64(bytes), "bytes"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size >= 1024 {
			size, unit = size/1024, larger
		}
	}
	return size, unit
}

// spacedSize gives "111 bytes" or "5.37 KiB", with no trailing zeros.
func spacedSize(bytes int64) string {
	size, unit := scaled(bytes)
	return strconv.FormatFloat(math.Round(size*100)/100, 'f', -1, 64) + " " + unit
}

// tightSize gives "111B" or "5.372KiB".
func tightSize(bytes int64) string {
	if size, unit := scaled(bytes); unit != "bytes" {
		return fmt.Sprintf("%.3f%s", size, unit)
	}
	return fmt.Sprintf("%dB", bytes)
}

// decimal gives every digit of a number, and at least one after the point.
func decimal(number float64) string {
	if number == math.Trunc(number) {
		return fmt.Sprintf("%.1f", number)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// ratio is NaN if both are zero.
func ratio(part, whole int64) float64 { return float64(part) / float64(whole) }

// alignColumns pads every column to its widest cell, the last one too.
func alignColumns(gap string, rows [][]string) (lines []string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range rows {
		padded := make([]string, len(row))
		for i, cell := range row {
			padded[i] = fmt.Sprintf("%-*s", widths[i], cell)
		}
		lines = append(lines, strings.Join(padded, gap))
	}
	return lines
}
