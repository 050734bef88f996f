package bulk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// tally counts an import's rows, and keeps those that fail. It is safe for concurrent use.
type tally struct {
	job     *Job
	stopped atomic.Bool

	mutex                     sync.Mutex
	progress                  *progress
	parseErrors, insertErrors int
	rejects                   *os.File
	encoder                   io.WriteCloser // of rejects
	fault                     error          // why it stopped
}

func (t *tally) accept(rows int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.progress.add(rows)
}

func (t *tally) reject(row origin, cause string, unparsed bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.job.Fail(fmt.Sprintf("Failed to import line %d of %s: %s", row.line, row.path, cause))
	count, limit, kind := &t.insertErrors, t.job.maxInsertErrors, "insert"
	if unparsed {
		count, limit, kind = &t.parseErrors, t.job.maxParseErrors, "parse"
	}
	*count++
	fault := t.keep(row.text)
	if fault == nil && limit >= 0 && *count > limit {
		fault = fmt.Errorf("Exceeded maximum number of %s errors %d; the rest of the input was not read", kind, limit)
	}
	if fault != nil && t.fault == nil {
		t.fault = fault
		t.stopped.Store(true)
	}
}

// keep adds a row to the error file as it was written, so that once mended it can be copied with the same options.
func (t *tally) keep(text string) (err error) {
	if t.rejects == nil {
		t.rejects, err = createAnew(t.job.errorFile)
		t.encoder = t.job.encoding.NewWriter(t.rejects)
		if t.job.header {
			text = string(t.job.dialect.AppendRow(nil, t.job.Columns)) + text
		}
	}
	if !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		text += "\n"
	}
	if err == nil {
		_, err = io.WriteString(t.encoder, t.job.encoding.Escape(text))
	}
	if err != nil {
		return fmt.Errorf("the import stopped, because failed rows cannot be kept (ERRFILE names their file): %w", err)
	}
	return nil
}

// createAnew first moves a file of that name aside: it holds the only copy of an earlier import's failures.
func createAnew(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() {
		err = os.Rename(path, path+time.Now().Format(".20060102_150405.000000"))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return os.Create(path)
}

func (t *tally) finish(files, skipped int) error {
	err := t.fault
	if t.rejects != nil {
		err = errors.Join(err, t.encoder.Close(), t.rejects.Close())
		t.job.Fail(fmt.Sprintf("Failed to process %d rows; failed rows written to %s", t.parseErrors+t.insertErrors, t.job.errorFile))
	}
	elapsed := t.progress.finish()
	return errors.Join(err,
		t.job.Print(fmt.Sprintf("\n%d rows imported from %d files in %s (%d skipped).\n", t.progress.rows, files, elapsed, skipped)))
}
