package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/schema"
)

const (
	// partCacheBytes is for the store that a partial snapshot is written to. It sets the size of its memtables and files.
	partCacheBytes = 32 << 20
	// partSpareBytes must stay free on the disk beside a copy: for its log, and for the running store's next flush.
	partSpareBytes = 64 << 20
)

// Part is what a partial snapshot holds.
type Part struct {
	Records map[string][]byte // its metadata
	Tables  []*schema.Table   // those whose rows and indexes are copied
}

// Cutter chooses a part of the store that has those metadata records.
type Cutter func(records map[string][]byte) (Part, error)

// copyPart makes a new store in folder of a part of source. One iterator reads the metadata and the rows, so they are
// of one point in time, and nothing has to wait.
func (s *Store) copyPart(ctx context.Context, source *pebble.DB, cut Cutter, snapshot *Snapshot, folder string) (err error) {
	iter, err := source.NewIter(spanOptions(metadataTable.ID))
	if err != nil {
		return err
	}
	defer func() { err = nameCorruption(cmp.Or(err, iter.Close())) }()
	records := readRecords(iter)
	if err := iter.Error(); err != nil {
		return err
	}
	part, err := cut(records)
	if err != nil {
		return err
	}
	if err := s.checkDiskSpace(source, part); err != nil {
		return err
	}
	target, err := Open(Config{Dir: folder, CacheBytes: partCacheBytes, Clock: s.config.Clock, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	snapshot.IsPartial = true
	return cmp.Or(target.fill(ctx, iter, part), target.listFiles(snapshot, part.Tables), target.Close())
}

func (p Part) storage() (ids []schema.StorageID) {
	for _, table := range p.Tables {
		ids = append(ids, storageOf(table)...)
	}
	slices.Sort(ids)
	return ids
}

// checkDiskSpace keeps a copy from filling the disk, which would stop the running store.
func (s *Store) checkDiskSpace(source *pebble.DB, part Part) error {
	needed := uint64(partSpareBytes)
	for _, id := range part.storage() {
		size, err := source.EstimateDiskUsage(layout.Span(id))
		if err != nil {
			return err
		}
		needed += size
	}
	disk, err := vfs.Default.GetDiskUsage(s.config.Dir)
	if err == nil && disk.AvailBytes < needed {
		return fmt.Errorf("a snapshot of some tables is a copy, which needs %s, and the disk has %s free",
			humanize.IBytes(needed), humanize.IBytes(disk.AvailBytes))
	}
	return err
}

// fill writes the keys in their order, so that Pebble need not merge the files.
func (s *Store) fill(ctx context.Context, source *pebble.Iterator, part Part) error {
	w := s.newWriter(false)
	defer w.release()
	for name, record := range part.Records {
		w.set(metadataTable.key([]byte(name)), record)
	}
	ids := part.storage()
	for _, id := range ids {
		w.copyKeys(ctx, source, stateKey(id), stateKey(id+1), stateKey(id))
	}
	for _, id := range ids {
		lower, upper := layout.Span(id)
		w.copyKeys(ctx, source, lower, upper, lower)
	}
	return cmp.Or(w.commit(), s.Flush())
}
