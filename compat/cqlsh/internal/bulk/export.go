package bulk

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/compat/cqlsh/internal/driver"
	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/protocol"
)

func (j *Job) copyTo(ctx context.Context) error {
	if j.Path == "" && j.rowsPerFile > 0 {
		return errors.New("MAXOUTPUTSIZE splits a file, and cannot be used with STDOUT")
	}
	// The first page comes before the file is opened, so that a refused query leaves an earlier export whole.
	query := j.selectQuery()
	page, err := j.fetch(ctx, query, nil)
	if err != nil {
		return err
	}
	e := exporter{Job: j}
	e.progress, err = j.startProgress()
	if err != nil {
		return err
	}
	if err = e.nextFile(); err == nil && j.Path != "" {
		err = j.announce(j.Columns)
	}
	if err == nil {
		err = e.export(ctx, query, page)
	}
	err = errors.Join(err, e.closeFile())
	elapsed := e.progress.finish()
	if j.Path == "" || e.files == 0 {
		return err
	}
	err = errors.Join(err, j.Print(fmt.Sprintf("\n%d rows exported to %d files in %s.\n", e.progress.rows, e.files, elapsed)))
	if e.rounded > 0 {
		j.Warn(fmt.Sprintf("%d values lost digits. To keep them all, leave out FLOATPRECISION and DOUBLEPRECISION.", e.rounded))
	}
	if err != nil {
		j.Fail("The export stopped early: the file lacks rows.")
	}
	return err
}

func (j *Job) selectQuery() string {
	keys := slices.DeleteFunc(slices.Clone(j.schema), func(c schema.Column) bool { return c.Kind != schema.PartitionKey })
	token := "token(" + quotedList(namesOf(keys)) + ")"
	var bounds []string
	if j.beginToken != "" {
		bounds = append(bounds, token+" > "+j.beginToken)
	}
	if j.endToken != "" {
		bounds = append(bounds, token+" <= "+j.endToken)
	}
	query := "SELECT " + quotedList(j.Columns) + " FROM " + j.tableName()
	if len(bounds) > 0 {
		query += " WHERE " + strings.Join(bounds, " AND ")
	}
	return query
}

func (j *Job) fetch(ctx context.Context, query string, pagingState []byte) (page *wire.Response, err error) {
	call := client.Query(query, protocol.Options{PageSize: j.pageSize, PagingState: pagingState})
	mayRetry := func(err error) bool {
		transient, _ := driver.IsTransient(err)
		return transient
	}
	err = j.retry(ctx, mayRetry, func() error {
		page, err = j.call(ctx, call, j.pageTimeout)
		return err
	})
	return page, err
}

type exporter struct {
	*Job
	progress *progress
	rounded  int

	file              *os.File // nil for STDOUT
	out               *bufio.Writer
	encoder           io.WriteCloser // under out
	files, rowsInFile int
}

// export writes each page while the next is on its way.
func (e *exporter) export(ctx context.Context, query string, page *wire.Response) error {
	for page.PagingState != nil {
		var next *wire.Response
		fetched := make(chan error)
		go func() {
			var err error
			next, err = e.fetch(ctx, query, page.PagingState)
			fetched <- err
		}()
		if err := errors.Join(e.write(page), <-fetched); err != nil {
			return err
		}
		page = next
	}
	return e.write(page)
}

func (e *exporter) write(page *wire.Response) error {
	fields := make([]string, len(page.Columns))
	for _, row := range page.Rows {
		if e.rowsPerFile > 0 && e.rowsInFile == e.rowsPerFile {
			if err := errors.Join(e.closeFile(), e.nextFile()); err != nil {
				return err
			}
		}
		var emptyTexts []int
		for i, v := range row {
			if v != nil && len(v) == 0 && e.style.Null == "" && page.Columns[i].Type.IsString() {
				emptyTexts = append(emptyTexts, i)
			}
			cell := e.style.Value(page.Columns[i].Type, v)
			fields[i] = cell.Text
			if cell.Rounded {
				e.rounded++
			}
		}
		if err := e.writeRow(fields, emptyTexts...); err != nil {
			return err
		}
		e.rowsInFile++
	}
	e.progress.add(len(page.Rows))
	return nil
}

func (e *exporter) writeRow(fields []string, emptyTexts ...int) error {
	for i, field := range fields {
		if err := e.encoding.Check(field); err != nil {
			return fmt.Errorf("Failed to export %s of column %s: %w", render.Quote(clip(field)), e.Columns[i], err)
		}
	}
	_, err := e.out.Write(e.dialect.AppendRow(e.out.AvailableBuffer(), fields, emptyTexts...))
	return err
}

// nextFile gives every file the header, since COPY FROM skips one in each.
func (e *exporter) nextFile() (err error) {
	const bufferBytes = 64 << 10
	if e.Path == "" {
		e.encoder = e.encoding.NewWriter(e.Output)
	} else {
		path := textfile.Expand(e.Path)
		if e.files > 0 {
			path += "." + strconv.Itoa(e.files)
		}
		e.file, err = os.Create(path)
		if err != nil {
			return fmt.Errorf("Can't open %s for writing: %s", render.Quote(path), render.FileError(err))
		}
		e.encoder = e.encoding.NewWriter(e.file)
	}
	e.out = bufio.NewWriterSize(e.encoder, bufferBytes)
	e.files, e.rowsInFile = e.files+1, 0
	if e.header {
		return e.writeRow(e.Columns)
	}
	return nil
}

func (e *exporter) closeFile() (err error) {
	if e.out != nil {
		err = errors.Join(e.out.Flush(), e.encoder.Close())
	}
	if e.file != nil {
		err = errors.Join(err, e.file.Close())
	}
	e.out, e.file = nil, nil
	return err
}
