package engine

import (
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

// blobWrite gives a row 16 KiB that do not compress. The engine does not look at a value's type.
func blobWrite(table *schema.Table, p, a int, stamp mutation.Stamp) mutation.Update {
	update, blob := insertion(table, p, a, 0, stamp), make([]byte, 16<<10)
	_, _ = rand.NewChaCha8([32]byte{byte(p), byte(a)}).Read(blob)
	update.Rows[0].Cells[0].Value = blob
	return update
}

func TestDeadDataFreesItsSpaceWithinTheGrace(t *testing.T) {
	const partitions, rows, ttl = 4, 32, 300
	eachRow := func(kill func(*mutation.Update, mutation.Deletion)) func(*fixture) {
		return func(f *fixture) {
			for i := range partitions * rows {
				update := insertion(f.tables[0], i/rows, i%rows, 0, mutation.Stamp{Time: 2})
				kill(&update, mutation.Deletion{Present: true, Time: 2, At: f.now()})
				f.must(f.apply(update))
			}
		}
	}
	for name, kill := range map[string]func(*fixture){
		"expiry":    func(f *fixture) { f.config.Clock.Advance(ttl * time.Second) },
		"overwrite": eachRow(func(*mutation.Update, mutation.Deletion) {}),
		"row":       eachRow(func(u *mutation.Update, d mutation.Deletion) { u.Rows[0].Deletion = d }),
		"partition": eachRow(func(u *mutation.Update, d mutation.Deletion) { u.Deletion, u.Rows = d, nil }),
		"range": eachRow(func(u *mutation.Update, d mutation.Deletion) {
			u.Ranges, u.Rows = []mutation.RangeTombstone{{Slice: mutation.RowSlice(u.Rows[0].Key), Deletion: d}}, nil
		}),
		"collection": eachRow(func(u *mutation.Update, d mutation.Deletion) {
			stamp := mutation.Stamp{Time: d.Time, Expiry: d.At}
			u.Rows[0].Cells[0] = mutation.Cell{Column: colV, Kind: mutation.CollectionTombstone, Stamp: stamp}
		}),
		"drop table": func(f *fixture) { f.alter(f.tables[1]) },
		"drop column": func(f *fixture) {
			table := f.tables[0].Clone()
			table.Dropped = []schema.DroppedColumn{{Column: *table.ColumnByID(colV), Time: 2}}
			f.alter(table, f.tables[1])
		},
	} {
		for _, restarts := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				table, neighbour := newTable(), newTable()
				neighbour.Name, neighbour.Storage = "neighbour", table.Storage+1
				f := newFixture(t, Config{}, table, neighbour)
				for i := range partitions * rows {
					f.must(f.apply(blobWrite(table, i/rows, i%rows, mutation.NewStamp(1, ttl, f.now()))))
				}
				f.must(f.apply(insertion(neighbour, 1, 1, 1, mutation.Stamp{})))
				full := f.tableBytes()
				time.Sleep(2 * sweepInterval) // the bubble's clock, not the real one
				kill(f)
				if restarts {
					f.restart()
				}
				time.Sleep(2 * sweepInterval)
				if left := f.tableBytes(); left > full/20 {
					t.Errorf("%s, restart %t: %d of %d bytes are left", name, restarts, left, full)
				}
				if len(f.tables) == 1 {
					return
				}
				f.must(f.apply(insertion(f.tables[0], 0, 0, 7, mutation.Stamp{Time: 0})))
				for _, line := range f.read(wholeTable(f.tables[0]), 1000) {
					if strings.Contains(line, "v=7") {
						t.Errorf("%s: an older write is no longer hidden", name)
					}
				}
			})
		}
	}
}

func TestAShedValueIsStillItsCell(t *testing.T) {
	table, stamp := newTable(), mutation.NewStamp(5, 100, 1000)
	written := func(stamp mutation.Stamp) mutation.Row {
		row := insertion(table, 1, 1, 1, stamp).Rows[0]
		row.Marker = mutation.Marker{Present: true, Stamp: stamp}
		return row
	}
	late, shed := mutation.Judge{Table: table, Now: 1100}, written(stamp)
	if !late.Purge(&shed, mutation.Deletion{}) || shed.Cells[0].Value != nil || late.Purge(&shed, mutation.Deletion{}) {
		t.Fatalf("the purged row is %+v", shed)
	}
	// Against any other version, it wins or loses as the value would have.
	for _, other := range []mutation.Stamp{
		{Time: 4}, {Time: 5}, {Time: 6}, stamp, mutation.NewStamp(5, 50, 1000), mutation.NewStamp(5, 200, 1000),
	} {
		got, want := written(other), written(other)
		got.Merge(shed)
		want.Merge(written(stamp))
		late.Purge(&got, mutation.Deletion{})
		late.Purge(&want, mutation.Deletion{})
		if !got.Equal(&want) {
			t.Errorf("against %+v: got %+v, want %+v", other, got, want)
		}
	}
	f := newFixture(t, Config{Memory: true}, table)
	f.must(f.apply(mutation.Update{Table: table, Key: partitionKey(1), Rows: []mutation.Row{shed}}))
	early := wholeTable(table)
	early.Now = 1050
	if lines, _ := f.readPage(&early, 10); len(lines) != 0 {
		t.Errorf("a reader whose clock is behind sees %q", lines)
	}
	if tombstones := late.KeepLive(&shed, mutation.Deletion{}); tombstones != 1 {
		t.Errorf("it counts as %d tombstones", tombstones)
	}
}

func TestOldLogsGoOnceTheStoreIsCalm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, files := newTable(), vfs.NewMem()
		f := newFixture(t, Config{fs: files, CacheBytes: 128 << 20}, table)
		for i := range 3000 {
			f.must(f.apply(blobWrite(table, 1, i%4, mutation.Stamp{Time: clock.Micros(i)})))
		}
		time.Sleep(3 * sweepInterval) // the bubble's clock, not the real one
		names, err := files.List("store/pebble")
		f.must(err)
		var size int64
		for _, name := range names {
			info, err := files.Stat("store/pebble/" + name)
			f.must(err)
			size += info.Size()
		}
		if rows := len(f.read(wholeTable(table), 10)); rows != 4 || size > 1<<20 {
			t.Errorf("%d rows take %d bytes", rows, size)
		}
	})
}
