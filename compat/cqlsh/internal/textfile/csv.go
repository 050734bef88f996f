package textfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Dialect is a kind of CSV. The standard library's has no escape character, which cqlsh's files use by default.
type Dialect struct {
	Delimiter string // one character
	Quote     byte
	Escape    byte // the same as Quote where quotes are doubled
}

// AppendRow appends fields and a line end. The empty fields at the places in emptyTexts are quoted, to tell them from nulls.
func (d Dialect) AppendRow(dst []byte, fields []string, emptyTexts ...int) []byte {
	for i, field := range fields {
		if i > 0 {
			dst = append(dst, d.Delimiter...)
		}
		quoted := d.needsQuotes(field) || field == "" && (len(fields) == 1 || slices.Contains(emptyTexts, i))
		if quoted {
			dst = append(dst, d.Quote)
		}
		for _, c := range []byte(field) {
			if c == d.Quote || c == d.Escape || c == '\r' && d.Escape != d.Quote {
				dst = append(dst, d.Escape)
			}
			dst = append(dst, c)
		}
		if quoted {
			dst = append(dst, d.Quote)
		}
	}
	return append(dst, "\r\n"...)
}

func (d Dialect) needsQuotes(field string) bool {
	return strings.Contains(field, d.Delimiter) || strings.ContainsAny(field, "\r\n") ||
		d.Escape == d.Quote && strings.IndexByte(field, d.Quote) >= 0
}

// isPlain reports whether a field is quoted only by a program that quotes all text. Others than this one also quote a field
// with a quote in it, or with a blank at either end.
func (d Dialect) isPlain(field string) bool {
	return !d.needsQuotes(field) && strings.IndexByte(field, d.Quote) < 0 && field == strings.TrimSpace(field)
}

// Row is one record of a file.
type Row struct {
	Fields []string // good until the next Read
	Text   string   // as it stands in the file
	Line   int      // where it begins
	// Unclosed says that the file ended inside quotes.
	Unclosed bool
	// EmptyTexts are the places of the fields that are a bare pair of quotes. It has none once the file has shown quotes round
	// a field that needs none, since a program that quotes everything writes a null in that way too.
	EmptyTexts []int
}

// Reader reads CSV. A quote inside a quoted field may be escaped or doubled. An escape character stands for itself
// unless a quote, a delimiter, a line end or another follows. Where there is an escape character, an unescaped CR LF
// in a field reads as LF.
type Reader struct {
	dialect Dialect
	lines   Lines
	line    int
	fields  []string

	// The state of a row that has quotes or escapes.
	field           []byte
	begun, inQuotes bool
	wasQuoted       bool
	emptyTexts      []int

	quotesFreely bool
}

// NewReader returns a reader that has read linesBefore lines.
func NewReader(lines Lines, dialect Dialect, linesBefore int) *Reader {
	return &Reader{dialect: dialect, lines: lines, line: linesBefore}
}

// Read returns the next row, or io.EOF. A blank line is a row of one empty field.
func (r *Reader) Read() (Row, error) {
	line, err := r.lines()
	if err != nil {
		return Row{}, err
	}
	r.line++
	r.fields, r.emptyTexts = r.fields[:0], nil
	row := Row{Text: line, Line: r.line}
	if strings.IndexByte(line, r.dialect.Quote) < 0 && strings.IndexByte(line, r.dialect.Escape) < 0 {
		for field := range strings.SplitSeq(strings.TrimRight(line, "\r\n"), r.dialect.Delimiter) {
			r.fields = append(r.fields, field)
		}
	} else if !r.scan(line) {
		err = r.readOn(&row)
	}
	row.Fields = r.fields
	if !r.quotesFreely && len(r.fields) > 1 {
		row.EmptyTexts = r.emptyTexts
	}
	return row, err
}

func (r *Reader) readOn(row *Row) error {
	text := []byte(row.Text)
	for ended := false; !ended; {
		line, err := r.lines()
		switch {
		case errors.Is(err, io.EOF):
			row.Unclosed, ended = r.inQuotes, true
			r.endField()
		case err != nil:
			return err
		case len(text)+len(line) > MaxBytes:
			return fmt.Errorf("the row on line %d is longer than %d MiB: is a quote left open?", row.Line, MaxBytes>>20)
		default:
			r.line++
			text, ended = append(text, line...), r.scan(line)
		}
	}
	row.Text = string(text)
	return nil
}

// scan reads one line of a row, and reports whether the row ends with it.
func (r *Reader) scan(line string) bool {
	d := r.dialect
	content := strings.TrimRight(line, "\r\n")
	lineEnd := line[len(content):]
	for rest := content; rest != ""; {
		c := rest[0]
		if !r.inQuotes && strings.HasPrefix(rest, d.Delimiter) {
			r.endField()
			rest = rest[len(d.Delimiter):]
			continue
		}
		rest = rest[1:]
		escapes := c == d.Escape && c != d.Quote
		switch {
		case escapes && rest == "" && r.inQuotes:
			r.field = append(r.field, lineEnd...)
			return false
		case escapes && rest != "" && (rest[0] == d.Quote || rest[0] == d.Escape || strings.HasPrefix(rest, d.Delimiter)),
			c == d.Quote && r.inQuotes && rest != "" && rest[0] == d.Quote:
			r.field, rest = append(r.field, rest[0]), rest[1:]
		case c == d.Quote && (r.inQuotes || !r.begun):
			r.inQuotes, r.wasQuoted = !r.inQuotes, true
		default:
			r.field = append(r.field, c)
		}
		r.begun = true
	}
	if !r.inQuotes {
		r.endField()
		return true
	}
	if lineEnd == "\r\n" && d.Escape != d.Quote {
		lineEnd = "\n"
	}
	r.field = append(r.field, lineEnd...)
	return false
}

func (r *Reader) endField() {
	field := string(r.field)
	switch {
	case !r.wasQuoted:
	case field == "":
		r.emptyTexts = append(r.emptyTexts, len(r.fields))
	case r.dialect.isPlain(field):
		r.quotesFreely = true
	}
	r.fields = append(r.fields, field)
	r.field, r.begun, r.inQuotes, r.wasQuoted = r.field[:0], false, false, false
}
