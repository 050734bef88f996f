package datacopy

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

const (
	terminalInterval = 250 * time.Millisecond
	logInterval      = 5 * time.Second
	eraseLine        = "\r\x1b[K"
)

// reporter is safe for concurrent use.
type reporter struct {
	out, log   io.Writer
	isTerminal bool

	mutex       sync.Mutex
	differences int64
	lastRetry   time.Time
}

// printable keeps a name or a key from breaking its line, or from steering a terminal.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// print needs the mutex. A copy is not given up because nobody reads its log.
func (r *reporter) print(to io.Writer, line, end string) {
	if r.isTerminal {
		_, _ = io.WriteString(r.log, eraseLine)
	}
	_, _ = io.WriteString(to, printable(line)+end)
}

func (r *reporter) notef(format string, args ...any) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.print(r.log, fmt.Sprintf(format, args...), "\n")
}

func (r *reporter) differencef(format string, args ...any) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.differences++
	r.print(r.out, fmt.Sprintf(format, args...), "\n")
}

// retrying tells of a failure, unless it has just told of one: they come in bunches.
func (r *reporter) retrying(err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if time.Since(r.lastRetry) >= logInterval {
		r.lastRetry = time.Now()
		r.print(r.log, "Trying again after an error from "+err.Error(), "\n")
	}
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

func since(start time.Time) string { return fmt.Sprintf("%.1f s", time.Since(start).Seconds()) }

// meter shows the progress of one pass over one table.
type meter struct {
	*reporter
	table             *table
	verb              string
	started, shown    time.Time
	rows, rowsAtStart int64
	share             float64
}

func (r *reporter) measure(t *table, verb string, rows int64) *meter {
	return &meter{reporter: r, table: t, verb: verb, started: time.Now(), shown: time.Now(), rows: rows, rowsAtStart: rows}
}

// advance adds rows, and a share of the table's tokens.
func (m *meter) advance(rows int64, share float64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.rows, m.share = m.rows+rows, m.share+share
	interval, end := logInterval, "\n"
	if m.isTerminal {
		interval, end = terminalInterval, ""
	}
	if time.Since(m.shown) >= interval {
		m.shown = time.Now()
		speed := float64(m.rows-m.rowsAtStart) / time.Since(m.started).Seconds()
		m.print(m.log, fmt.Sprintf("%s: %d%%, %s %s, %s a second",
			m.table, int(100*m.share), counted(m.rows, "row"), m.verb, humanize.Comma(int64(speed))), end)
	}
}

func (m *meter) stop(finished bool) {
	if finished {
		m.notef("%s: %s %s in %s.", m.table, counted(m.rows, "row"), m.verb, since(m.started))
	} else {
		m.notef("%s: stopped at %d%%.", m.table, int(100*m.share))
	}
}
