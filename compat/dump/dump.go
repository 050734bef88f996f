// Package dump prints a table's stored form, tombstones and all, as the JSON of Cassandra's sstabledump.
// It is a part of the server, not a supported API.
package dump

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

// ErrNoTable is wrapped by the error for a table that does not exist.
var ErrNoTable = errors.New("does not exist")

// Request is a dump as a user asks for it.
type Request struct {
	Keyspace, Table string
	// Keys name the partitions, or are nil for all. SplitKey reads each.
	Keys    []string
	MaxRows int
}

// Job is a dump with its names resolved.
type Job struct {
	Table *schema.Table
	Keys  []mutation.PartitionKey // in token order, or nil for all
	// MaxRows, if not zero, cuts each partition's "rows" short after so many entries, and marks it "truncated".
	MaxRows int
	// StampsEachCell gives every cell its write time and TTL. sstabledump leaves out those that a cell shares with its row,
	// so that a cell with no TTL looks like one with its row's.
	StampsEachCell bool
}

// Source is a running store or a stopped one.
type Source interface {
	Scan(query *mutation.Query) (mutation.Stream, error)
}

// Prepare finds the table and reads the keys.
func (r Request) Prepare(current schema.Schema) (*Job, error) {
	job := &Job{Table: current.Table(r.Keyspace, r.Table), MaxRows: r.MaxRows}
	if job.Table == nil { // as in CQL, a name need not be typed in lower case
		job.Table = current.Table(strings.ToLower(r.Keyspace), strings.ToLower(r.Table))
	}
	if job.Table == nil {
		return nil, fmt.Errorf("the table %q %w", r.Keyspace+"."+r.Table, ErrNoTable)
	}
	if job.Table.Computed {
		return nil, failure.Invalidf("%s.%s is computed when it is read, and has no stored form", r.Keyspace, r.Table)
	}
	for _, text := range r.Keys {
		key, err := parseKey(job.Table, text)
		if err != nil {
			return nil, fmt.Errorf("the key %q: %w", text, err)
		}
		job.Keys = append(job.Keys, key)
	}
	slices.SortFunc(job.Keys, mutation.PartitionKey.Compare)
	job.Keys = slices.CompactFunc(job.Keys, func(a, b mutation.PartitionKey) bool { return a.Compare(b) == 0 })
	return job, nil
}

func parseKey(table *schema.Table, text string) (key mutation.PartitionKey, err error) {
	texts := SplitKey(table, text)
	if len(texts) != len(table.PartitionKey) {
		return key, failure.Invalidf(`it has %d parts, and the table's has %d: put : between them, and write \: within one`,
			len(texts), len(table.PartitionKey))
	}
	parts := make([][]byte, len(texts))
	for i, column := range table.PartitionKey {
		parts[i], err = column.Type.Parse(texts[i])
		if err != nil {
			return key, err
		}
	}
	return mutation.NewPartitionKey(parts)
}

// SplitKey takes apart a partition key as Cassandra's tools spell it: a composite one has colons between its parts, and
// \: is a colon in a part.
func SplitKey(table *schema.Table, text string) (parts []string) {
	if len(table.PartitionKey) == 1 {
		return []string{text}
	}
	start := 0
	for i := range len(text) + 1 {
		if i == len(text) || text[i] == ':' && (i == 0 || text[i-1] != '\\') {
			parts, start = append(parts, strings.ReplaceAll(text[start:i], `\:`, ":")), i+1
		}
	}
	return parts
}

// Write streams the table as it is at one moment, and holds one row at a time. now says what has expired.
// After an error the JSON is left unclosed, so that it cannot be taken for the whole.
func (j *Job) Write(ctx context.Context, w io.Writer, source Source, now time.Time) error {
	stream, err := source.Scan(&mutation.Query{
		Table: j.Table, Keys: j.Keys, IsRange: j.Keys == nil, First: math.MinInt64, Last: math.MaxInt64, Slices: mutation.AllRows(),
	})
	if err != nil {
		return err
	}
	p := newPrinter(j, bufio.NewWriter(w), now)
	if err := cmp.Or(p.table(ctx, stream), stream.Close()); err != nil {
		return err
	}
	p.closeList(p.partitions, "")
	p.print("\n")
	return p.out.Flush()
}

// FromFolder dumps from a store that no server has open, and changes nothing in it.
func (r Request) FromFolder(ctx context.Context, w io.Writer, dir string) (err error) {
	store, err := engine.OpenStopped(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	records, err := store.Metadata()
	if err != nil {
		return err
	}
	state, err := meta.Load(records, nil)
	if err != nil {
		return err
	}
	job, err := r.Prepare(state.Schema)
	if err != nil {
		return err
	}
	return job.Write(ctx, w, store, time.Now())
}
