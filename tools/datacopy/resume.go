package datacopy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/internal/clock"
)

const (
	resumeFormat   = "cassd copy 1"
	maxResumeBytes = 64 << 20
	saveInterval   = time.Second
)

// resumeFile is the contents of the resume file.
type resumeFile struct {
	Format      string                    `json:"format"`
	From        string                    `json:"from"`
	To          string                    `json:"to"`
	Sample      float64                   `json:"sample"`
	Replication string                    `json:"replication"`
	Tables      map[string]*tableProgress `json:"tables"`
	// CounterTime is the write time that this copy gives to counters. One that has another was last changed by somebody else.
	// A file of the first release has none.
	CounterTime clock.Micros `json:"counter_time,omitempty"`
	// Checksum covers the rest, since a token that was changed would leave rows out in silence.
	Checksum uint32 `json:"checksum"`

	path  string // or "", and nothing is saved
	mutex sync.Mutex
}

// tableProgress says how far one table has come.
type tableProgress struct {
	// A table that was dropped and made again has another id.
	SourceID string `json:"source_id"`
	TargetID string `json:"target_id"`
	Shape    uint32 `json:"shape"`
	// Through has, for each range that has been begun, the token up to which the target has acknowledged every row.
	Through map[int]int64 `json:"through"`
	Rows    int64         `json:"rows"`

	mutex *sync.Mutex
}

// remainder is what is left of a range. A table that has not been begun has no progress.
func (b *tableProgress) remainder(i int, tokens span) span {
	if b == nil {
		return tokens
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if through, begun := b.Through[i]; begun {
		tokens.after = through
	}
	return tokens
}

func (b *tableProgress) advance(i int, through, rows int64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.Through[i], b.Rows = through, b.Rows+rows
}

func (b *tableProgress) forget(i int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	delete(b.Through, i)
	if len(b.Through) == 0 {
		b.Rows = 0
	}
}

func shapeSum(t *table) uint32 { return crc32.ChecksumIEEE([]byte(strings.Join(t.shape, "\n"))) }

// openResumeFile reads the resume file if there is one, and otherwise makes sure that it can be written.
func (j *job) openResumeFile(chosen []*definition, present catalog) (*resumeFile, error) {
	fresh := &resumeFile{
		Format: resumeFormat, From: j.From.Address, To: j.To.Address, Sample: j.Sample, Replication: j.Replication,
		CounterTime: j.target.metAt, path: j.ResumeFile,
	}
	if j.ResumeFile == "" {
		return fresh, nil
	}
	saved, err := readResumeFile(j.ResumeFile)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, fresh.save()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot resume from %s: %w", j.ResumeFile, err)
	}
	if len(saved.Tables) == 0 {
		return fresh, nil
	}
	if reason := saved.mismatch(fresh, tablesOf(chosen), present); reason != "" {
		return nil, fmt.Errorf("cannot resume from %s: %s; remove the file to copy from the start", j.ResumeFile, reason)
	}
	if saved.CounterTime == 0 {
		j.report.notef("%s is from a release whose copies could leave rows out, so this one begins at the start.", j.ResumeFile)
		return fresh, nil
	}
	j.report.notef("Resuming from %s.", j.ResumeFile)
	return saved, nil
}

func readResumeFile(path string) (*resumeFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	contents, err := io.ReadAll(io.LimitReader(file, maxResumeBytes))
	saved := &resumeFile{path: path}
	if err != nil || len(contents) == 0 { // mktemp makes an empty one
		return saved, err
	}
	if err := json.Unmarshal(contents, saved); err != nil {
		return nil, fmt.Errorf("it is not JSON as cassd copy writes it: %w", err)
	}
	if saved.Format != resumeFormat {
		return nil, fmt.Errorf("its format is not %q", resumeFormat)
	}
	claimed := saved.Checksum
	if _, err := saved.encode(); err != nil || saved.Checksum != claimed ||
		slices.Contains(slices.Collect(maps.Values(saved.Tables)), nil) {
		return nil, errors.New("it has been changed since it was written; remove it to copy from the start")
	}
	for _, table := range saved.Tables {
		table.mutex = &saved.mutex
	}
	return saved, nil
}

func (b *resumeFile) mismatch(wanted *resumeFile, tables []*table, present catalog) string {
	switch {
	case b.From != wanted.From || b.To != wanted.To:
		return fmt.Sprintf("it belongs to a copy from %s to %s", b.From, b.To)
	case b.Sample != wanted.Sample:
		return "it belongs to a copy with another --sample"
	case b.Replication != wanted.Replication:
		return "it belongs to a copy with another --replication"
	case len(b.Tables) != len(tables) || slices.ContainsFunc(tables, func(t *table) bool { return b.Tables[t.String()] == nil }):
		return "it belongs to a copy of other tables"
	}
	for _, t := range tables {
		switch saved, theirs := b.Tables[t.String()], present.find(t.definition); {
		case saved.SourceID != t.id || saved.Shape != shapeSum(t):
			return fmt.Sprintf("the source's %s has been altered or replaced since", t)
		case theirs == nil || saved.TargetID != theirs.table.id:
			return fmt.Sprintf("the target's %s has been dropped or replaced since", t)
		}
	}
	return ""
}

// begin gives an entry to each table that has none.
func (b *resumeFile) begin(chosen []*definition, created catalog) error {
	if b.Tables == nil {
		b.Tables = map[string]*tableProgress{}
	}
	for _, t := range tablesOf(chosen) {
		theirs := created.find(t.definition)
		if theirs == nil {
			return fmt.Errorf("%s was dropped from the target during the copy", t)
		}
		if b.Tables[t.String()] == nil {
			b.Tables[t.String()] = &tableProgress{
				SourceID: t.id, TargetID: theirs.table.id, Shape: shapeSum(t), Through: map[int]int64{}, mutex: &b.mutex,
			}
		}
	}
	return b.save()
}

func (b *resumeFile) encode() ([]byte, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.Checksum = 0
	unsummed, err := json.Marshal(b)
	if err != nil {
		return nil, err
	}
	b.Checksum = crc32.ChecksumIEEE(unsummed)
	return json.Marshal(b)
}

// save replaces the file whole. If the rename is lost to a power cut, the older file only repeats some work.
func (b *resumeFile) save() (err error) {
	if b.path == "" {
		return nil
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot write the resume file: %w", err)
		}
	}()
	contents, err := b.encode()
	if err != nil {
		return err
	}
	file, err := os.Create(b.path + ".partial")
	if err != nil {
		return err
	}
	_, err = file.Write(append(contents, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), b.path)
}

// keepSaving saves until stop is called, which saves once more. A failure to save ends the context.
func (b *resumeFile) keepSaving(ctx context.Context) (_ context.Context, stop func() error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var saver sync.WaitGroup
	saver.Go(func() {
		for client.Pause(ctx, saveInterval) == nil {
			if err := b.save(); err != nil {
				cancel(err)
			}
		}
	})
	return ctx, func() error {
		cancel(nil)
		saver.Wait()
		return b.save()
	}
}

func (b *resumeFile) remove() error {
	if b.path == "" {
		return nil
	}
	return os.Remove(b.path)
}
