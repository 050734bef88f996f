package bulk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
)

// importer reads and converts rows in one goroutine, and hands them to a loader.
type importer struct {
	*Job
	loader *loader
	tally  *tally

	rowsRead, blanks, files int
}

func (j *Job) copyFrom(ctx context.Context) error {
	i := importer{Job: j}
	for _, name := range j.skipColumns {
		if !slices.Contains(j.Columns, name) {
			return fmt.Errorf("SKIPCOLS names %s, which is not among the columns to copy", name)
		}
	}
	stored := slices.DeleteFunc(slices.Clone(j.Columns), func(name string) bool { return slices.Contains(j.skipColumns, name) })
	for _, column := range j.schema {
		if column.IsKey() && !slices.Contains(stored, column.Name) {
			return fmt.Errorf("Primary key column '%s' missing or skipped", column.Name)
		}
	}
	paths, err := findFiles(j.Path)
	if err != nil {
		return err
	}
	i.loader, err = j.prepareLoader(ctx, stored)
	if err != nil {
		return err
	}
	if err := j.announce(stored); err != nil {
		return err
	}
	progress, err := j.startProgress()
	if err != nil {
		return err
	}
	i.tally = &tally{job: j, progress: progress}
	i.loader.start(ctx, i.tally)
	err = i.readAll(ctx, paths)
	i.loader.finish()
	return errors.Join(err, i.tally.finish(i.files, min(i.rowsRead, j.skipRows)))
}

// findFiles expands a list of names and patterns.
func findFiles(list string) (paths []string, err error) {
	if _, err := os.Stat(textfile.Expand(list)); err == nil {
		return []string{textfile.Expand(list)}, nil
	}
	for _, pattern := range commaList(list) {
		matches, err := filepath.Glob(textfile.Expand(pattern))
		if err != nil || len(matches) == 0 {
			return nil, fmt.Errorf("Can't open %s for reading: no matching file found", render.Quote(pattern))
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

func (i *importer) readAll(ctx context.Context, paths []string) error {
	if i.Path == "" {
		return i.readInput(ctx)
	}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("Can't open %s for reading: %s", render.Quote(path), render.FileError(err))
		}
		err = i.read(ctx, path, textfile.NewReader(textfile.LinesOf(i.encoding.NewReader(file)), i.dialect, 0))
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (i *importer) readInput(ctx context.Context) (err error) {
	lines := i.Input
	if !i.InputIsTyped {
		lines, err = i.encoding.Decode(lines)
	}
	if err == nil {
		err = i.Print("[Use . on a line by itself to end input]\n")
	}
	if err != nil {
		return err
	}
	return i.read(ctx, "<stdin>", textfile.NewReader(lines, i.dialect, i.InputLines))
}

func (i *importer) read(ctx context.Context, path string, reader *textfile.Reader) error {
	i.files++
	for isFirst, headerDue := true, i.header; i.maxRows < 0 || i.rowsRead < i.maxRows; {
		if i.tally.stopped.Load() || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		row, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case i.isBlank(row) && i.rowsRead >= i.skipRows: // SKIPROWS counts blank rows too, as people and stock cqlsh do.
			if !headerDue {
				i.blanks++
			}
		case headerDue:
			headerDue, err = false, i.checkHeader(row)
		case i.rowsRead < i.skipRows:
			i.rowsRead++
		default:
			if isFirst {
				isFirst, err = false, i.checkDelimiter(row)
			}
			if err == nil {
				i.rowsRead++
				i.load(ctx, path, row)
			}
		}
		if err != nil {
			return fmt.Errorf("%s, line %d: %w", path, row.Line, err)
		}
	}
	return nil
}

// isBlank reports a row that an editor or a spreadsheet left with nothing in it. One whose key may be spaces is not.
func (i *importer) isBlank(row textfile.Row) bool {
	couldBeStored := len(row.Fields) == len(i.columns)
	return !slices.ContainsFunc(row.Fields, func(field string) bool {
		return strings.TrimSpace(field) != "" || couldBeStored && field != i.style.Null
	}) && strings.IndexByte(row.Text, i.dialect.Quote) < 0
}

// checkDelimiter reports a row that has the right number of fields only under another delimiter.
func (i *importer) checkDelimiter(row textfile.Row) error {
	if len(row.Fields) == len(i.columns) {
		return nil
	}
	for _, delimiter := range []string{",", ";", "\t", "|"} {
		dialect := i.dialect
		dialect.Delimiter = delimiter
		other, err := textfile.NewReader(textfile.LinesOf(strings.NewReader(row.Text)), dialect, 0).Read()
		if err == nil && len(other.Fields) == len(i.columns) && len(other.Fields) > 1 {
			return fmt.Errorf("the fields are separated by %[1]s, not by %s: add WITH DELIMITER = %[1]s",
				render.Quote(delimiter), render.Quote(i.dialect.Delimiter))
		}
	}
	return nil
}

// namesIn returns the columns that a row names, in its order, or nil unless it names each one.
func (i *importer) namesIn(row textfile.Row) (names []string) {
	for _, field := range row.Fields {
		field = strings.TrimSpace(field)
		at := slices.Index(i.Columns, field)
		if at < 0 {
			at = slices.IndexFunc(i.Columns, func(name string) bool { return strings.EqualFold(name, field) })
		}
		if at < 0 || slices.Contains(names, i.Columns[at]) || len(row.Fields) != len(i.Columns) {
			return nil
		}
		names = append(names, i.Columns[at])
	}
	return names
}

// checkHeader refuses what stock cqlsh would store in the wrong columns.
func (i *importer) checkHeader(row textfile.Row) error {
	if names := i.namesIn(row); names != nil && !slices.Equal(names, i.Columns) {
		return fmt.Errorf("the header has the columns in another order: write COPY %s (%s) FROM", i.tableName(), quotedList(names))
	}
	if row.Unclosed {
		return errUnclosed
	}
	return i.checkDelimiter(row)
}

var errUnclosed = errors.New("a quote is opened and never closed, so the row runs to the end of the file")

func (i *importer) load(ctx context.Context, path string, row textfile.Row) {
	source := origin{path, row.Line, row.Text}
	values, err := i.convert(row)
	if err != nil {
		i.tally.reject(source, "ParseError - "+err.Error(), true)
		return
	}
	i.loader.add(ctx, source, values)
}

func (i *importer) convert(row textfile.Row) ([][]byte, error) {
	switch {
	case row.Unclosed:
		return nil, errUnclosed
	case i.encoding.WasMisread(row.Text):
		return nil, fmt.Errorf("the row has bytes that are not %s; ENCODING names the file's encoding", i.encoding)
	case len(row.Fields) != len(i.columns):
		err := fmt.Errorf("Invalid row length %d should be %d", len(row.Fields), len(i.columns))
		if cause := i.checkDelimiter(row); cause != nil {
			return nil, fmt.Errorf("%w; %w", err, cause)
		}
		if len(row.Fields) == len(i.columns)+1 && row.Fields[len(i.columns)] == "" {
			return nil, fmt.Errorf("%w; the row ends with a separator: to ignore it, list one more column and name that in SKIPCOLS", err)
		}
		return nil, err
	case len(i.columns) > 1 && i.namesIn(row) != nil:
		if i.header || i.rowsRead > 1 {
			return nil, fmt.Errorf("the row holds the columns' names: SKIPROWS = %d skips it and the rows above", i.rowsRead+i.blanks)
		}
		return nil, errors.New("the row holds the columns' names: to skip a file's first row, add WITH HEADER = true")
	}
	values := make([][]byte, len(i.loader.variables))
	for at, column := range i.columns {
		marker := i.loader.markers[at]
		if marker < 0 {
			continue
		}
		t, text := i.loader.variables[marker].Type, row.Fields[at]
		v, err := parseField(&i.style, t, text)
		if err != nil {
			return nil, fmt.Errorf("Failed to parse %s for column %s: %w", render.Quote(clip(text)), column.Name, err)
		}
		if t.IsString() && slices.Contains(row.EmptyTexts, at) {
			v = []byte{}
		}
		if v == nil && column.IsKey() {
			advice := ""
			if t.IsString() && text == "" {
				advice = " An empty field is null; for it to be empty text, set NULL to something else."
			}
			return nil, fmt.Errorf("Cannot insert null value for primary key column '%s'.%s", column.Name, advice)
		}
		values[marker] = v
	}
	return values, nil
}
