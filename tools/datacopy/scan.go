package datacopy

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
)

// Cassandra counts a page in rows, so its size in bytes is steered by the rows seen so far, from a small start.
const (
	pageBytes     = 1 << 20
	firstPageRows = 8
	maxPageRows   = 2000
	pageGrowth    = 4
)

// scanner reads one table of one server. It is safe for concurrent use.
type scanner struct {
	*side
	query    *statement
	maxRows  int
	pageRows atomic.Int64
}

func (j *job) newScanner(s *side) *scanner {
	t := s.table
	scan := &scanner{side: s, maxRows: maxPageRows, query: statementf("SELECT %s, %s%s%s, %s FROM %s WHERE %[1]s > ? AND %[1]s <= ?",
		t.token(), each(t.primaryKey, "", ", "), s.selection(t.statics), s.selection(t.regulars), markerSelector, t)}
	if j.RowsPerSecond > 0 {
		// Progress is saved by the page, so a page should take about a second.
		scan.maxRows = min(max(j.RowsPerSecond/j.Parallel, 1), maxPageRows)
	}
	scan.pageRows.Store(int64(min(firstPageRows, scan.maxRows)))
	return scan
}

// cursor reads a span in order, and holds one page.
type cursor struct {
	*scanner
	span
	position
	level protocol.Consistency
	ended bool
	// pageStart is the position from which the page was fetched.
	pageStart position
	// rows are what is left of the page, and readAt is the time that their TTLs were counted from.
	rows   []row
	readAt clock.Seconds
}

// position is a place between two pages.
type position struct {
	pagingState []byte
	last        *row
}

func (s *scanner) open(tokens span) *cursor {
	return &cursor{scanner: s, span: tokens, level: s.level, ended: tokens.isEmpty()}
}

// fill fetches a page unless rows are left, and reports whether there are any.
func (c *cursor) fill(ctx context.Context) (bool, error) {
	for len(c.rows) == 0 && !c.ended {
		response, err := c.fetch(ctx)
		if err != nil {
			return false, err
		}
		c.pageStart = c.position
		c.pagingState, c.ended = response.PagingState, response.PagingState == nil
		if err := c.decode(response.Rows); err != nil {
			return false, c.blame(err)
		}
	}
	return len(c.rows) > 0, nil
}

// isDone reports whether all the span's rows have been taken.
func (c *cursor) isDone() bool { return c.ended && len(c.rows) == 0 }

func (c *cursor) take() *row {
	next := &c.rows[0]
	c.rows = c.rows[1:]
	return next
}

// skipTo passes the rows that come before another side's row, and takes the one that has its key, if there is one.
func (c *cursor) skipTo(ctx context.Context, wanted *row) (*row, error) {
	for {
		if more, err := c.fill(ctx); !more {
			return nil, err
		}
		order := c.table.compareRows(&c.rows[0], wanted)
		if order > 0 {
			return nil, nil
		}
		next := c.take()
		if order == 0 {
			return next, nil
		}
	}
}

func (c *cursor) fetch(ctx context.Context) (response *wire.Response, err error) {
	size := c.pageRows.Load()
	err = c.retry(ctx, func(ctx context.Context, conn *client.Conn) (err error) {
		c.readAt = now()
		options := c.optionsAt(c.readAt, value.FromInt64(c.after), value.FromInt64(c.through))
		options.Consistency, options.PageSize, options.PagingState = c.level, int(size), c.pagingState
		if response, err = c.query.execute(ctx, conn, options); err != nil {
			size = max(size/pageGrowth, 1) // A smaller page is quicker, and meets fewer tombstones.
		}
		return err
	})
	if err == nil && len(response.Rows) > 0 {
		const sliceBytes = 24
		total := 0
		for _, values := range response.Rows {
			for _, v := range values {
				total += sliceBytes + len(v)
			}
		}
		fitting := int64(pageBytes * len(response.Rows) / total)
		c.pageRows.Store(max(min(fitting, pageGrowth*size, int64(c.maxRows)), 1))
	}
	return response, err
}

// decode makes a row of each partition's static cells, which the answer repeats in all its rows.
func (c *cursor) decode(answer [][][]byte) error {
	t := c.table
	keyEnd := 1 + len(t.primaryKey)
	staticEnd := keyEnd + selectorsPerColumn*len(t.statics)
	regularEnd := staticEnd + selectorsPerColumn*len(t.regulars)
	c.rows = make([]row, 0, len(answer))
	for _, values := range answer {
		if len(values) != regularEnd+1 {
			return errors.New("it sent other columns than those selected")
		}
		r := row{token: value.ToInt64(values[0]), key: values[1:keyEnd], counts: true, marker: decodeMarker(values[regularEnd], c.readAt)}
		staticOnly := len(t.statics) > 0 && r.key[len(t.partitionKey)] == nil
		if len(t.statics) > 0 && (c.last == nil || t.comparePartitions(c.last, &r) != 0) {
			statics := row{token: r.token, key: r.key[:len(t.partitionKey)], static: true, counts: staticOnly}
			if err := c.add(statics, values[keyEnd:staticEnd]); err != nil {
				return err
			}
		}
		if !staticOnly {
			if err := c.add(r, values[staticEnd:regularEnd]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *cursor) add(r row, values [][]byte) (err error) {
	r.cells, err = c.decodeCells(c.table.columnsOf(&r), values, c.readAt)
	if err != nil {
		return err
	}
	if r.static && !slices.ContainsFunc(r.cells, func(c cell) bool { return c.value != nil }) {
		return nil
	}
	// Two sides can be read in step only if both come in this order. Else a list or a counter would be written twice.
	if c.last != nil && c.table.compareRows(c.last, &r) >= 0 {
		return errors.New("it sent rows in an order that the copy does not know, which a custom type in the key can cause")
	}
	if r.static || c.table.hasCounters() {
		r.marker = marker{shown: true} // Neither can have one.
	}
	r.ends = max(r.lastExpiry(), r.marker.expires)
	c.rows = append(c.rows, r)
	c.last = &c.rows[len(c.rows)-1]
	return nil
}
