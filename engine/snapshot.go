package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/cassd/cassd/engine/schema"
)

// A snapshot is a data folder of its own under the store's, with a manifest. It is built under another name and renamed,
// so one that is listed is whole. A full one is made of hard links to the store's files. Tables share files, so a
// partial one is a new store into which they are copied.
const (
	snapshotsFolder  = "snapshots"
	snapshotManifest = "snapshot.json"
	// snapshotIDFile holds the time at which a snapshot was taken. It lies among Pebble's files, which may be restored alone.
	snapshotIDFile = "cassd-snapshot"
	// unfinishedFolder is outside snapshotsFolder. What a crash leaves there goes at the next change to the snapshots.
	unfinishedFolder = "snapshot-unfinished"
	maxSnapshotName  = 200
)

// ErrSnapshotExists refuses a second snapshot of one name and one table.
var ErrSnapshotExists = errors.New("the snapshot exists")

// Snapshot is the manifest of a copy of the store at one point in time. It is stored as JSON.
type Snapshot struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// Expires, if set, is when the store removes it.
	Expires time.Time `json:"expires,omitzero"`
	// Tables are those that it was taken for, and is kept for.
	Tables []SnapshotTable `json:"tables"`
	// IsPartial says that it is a copy of some tables, and shares no file with the store.
	IsPartial bool `json:"partial,omitempty"`
	// Folder is Name, with ~2, ~3 and so on added if the name was used before for other tables.
	Folder string `json:"-"`
}

// SnapshotTable is one table of a snapshot.
type SnapshotTable struct {
	Keyspace string           `json:"keyspace"`
	Name     string           `json:"name"`
	Files    map[string]int64 `json:"files"` // its bytes in each

	// OwnFiles are those that the store itself no longer has.
	OwnFiles map[string]int64 `json:"-"`
}

// TakeSnapshot saves the whole store, every write that has returned included, and lists the tables as its contents.
// A table has one snapshot of a name. With a ttl of zero, it is kept until it is cleared.
func (s *Store) TakeSnapshot(name string, ttl time.Duration, tables []*schema.Table) (*Snapshot, error) {
	return s.takeSnapshot(name, ttl, tables, func(snapshot *Snapshot, folder string) error {
		return cmp.Or(s.listFiles(snapshot, tables), s.linkStore(folder))
	})
}

// TakePartialSnapshot is TakeSnapshot for a part of the store. The snapshot holds no byte of the rest.
func (s *Store) TakePartialSnapshot(
	ctx context.Context, name string, ttl time.Duration, tables []*schema.Table, cut Cutter,
) (*Snapshot, error) {
	return s.takeSnapshot(name, ttl, tables, func(snapshot *Snapshot, folder string) error {
		return s.copyPart(ctx, s.db, cut, snapshot, folder)
	})
}

func (s *Store) takeSnapshot(
	name string, ttl time.Duration, tables []*schema.Table, fill func(*Snapshot, string) error,
) (*Snapshot, error) {
	if s.config.Memory {
		return nil, errors.New("this node keeps nothing on disk (--memory), so it cannot take a snapshot")
	}
	if !regexp.MustCompile(`^[\w+=:-][\w+=.:-]*$`).MatchString(name) || len(name) > maxSnapshotName {
		return nil, fmt.Errorf("a snapshot's name may have up to %d letters, digits and signs from _+=.:- and no dot first",
			maxSnapshotName)
	}
	s.snapshotting.Lock()
	defer s.snapshotting.Unlock()
	snapshot := &Snapshot{Name: name, Created: time.Now().UTC()}
	if ttl > 0 {
		snapshot.Expires = snapshot.Created.Add(ttl)
		defer wake(s.expiryWanted)
	}
	for _, table := range tables {
		snapshot.Tables = append(snapshot.Tables, SnapshotTable{Keyspace: table.Keyspace, Name: table.Name})
	}
	if err := s.chooseFolder(snapshot); err != nil {
		return nil, err
	}
	return snapshot, s.writeSnapshot(snapshot, fill)
}

// listFiles gives each table of a snapshot its share of this store's files.
func (s *Store) listFiles(snapshot *Snapshot, stored []*schema.Table) error {
	byName := map[[2]string]*schema.Table{}
	for _, table := range stored {
		byName[[2]string{table.Keyspace, table.Name}] = table
	}
	for i := range snapshot.Tables {
		listed := &snapshot.Tables[i]
		listed.Files = map[string]int64{}
		table := byName[[2]string{listed.Keyspace, listed.Name}]
		if table == nil || table.Computed {
			continue
		}
		shares, err := s.Files(table)
		if err != nil {
			return err
		}
		for _, share := range shares {
			listed.Files[snapshot.uniqueName(share.File)] = share.Bytes
		}
	}
	return nil
}

// uniqueName keeps a partial snapshot's file from being taken for the store's file of the same number.
func (s *Snapshot) uniqueName(file string) string {
	if s.IsPartial {
		return s.Folder + "/" + file
	}
	return file
}

// SnapshotID returns bytes that tell the snapshot which the store's folder was made as from every other, or nil.
func (s *Store) SnapshotID() ([]byte, error) {
	if s.config.Memory || s.config.fs != nil {
		return nil, nil
	}
	id, err := os.ReadFile(filepath.Join(s.config.Dir, "pebble", snapshotIDFile))
	if !errors.Is(err, os.ErrNotExist) {
		return id, err
	}
	manifest, err := os.ReadFile(filepath.Join(s.config.Dir, snapshotManifest)) // all that format 1 had
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	var snapshot Snapshot
	if err := cmp.Or(err, json.Unmarshal(manifest, &snapshot)); err != nil {
		return nil, fmt.Errorf("cannot read %s in %s: %w", snapshotManifest, s.config.Dir, err)
	}
	return snapshot.Created.MarshalText()
}

func (s *Store) chooseFolder(snapshot *Snapshot) error {
	existing, err := s.readSnapshots()
	if err != nil {
		return err
	}
	for _, other := range existing {
		if other.Name == snapshot.Name && (other.overlaps(snapshot) || len(snapshot.Tables) == 0) {
			return ErrSnapshotExists
		}
	}
	snapshot.Folder = s.freeFolder(snapshot.Name)
	return nil
}

func (s *Store) freeFolder(name string) string {
	folder := name
	for n := 2; exists(s.snapshotPath(folder)); n++ {
		folder = fmt.Sprintf("%s~%d", name, n)
	}
	return folder
}

func (s *Snapshot) overlaps(other *Snapshot) bool {
	taken := map[[2]string]bool{}
	for _, table := range s.Tables {
		taken[[2]string{table.Keyspace, table.Name}] = true
	}
	return slices.ContainsFunc(other.Tables, func(t SnapshotTable) bool { return taken[[2]string{t.Keyspace, t.Name}] })
}

// writeSnapshot has fill make a data folder, adds the manifest, and puts it in the place of any that the snapshot had.
func (s *Store) writeSnapshot(snapshot *Snapshot, fill func(*Snapshot, string) error) (err error) {
	unfinished := filepath.Join(s.config.Dir, unfinishedFolder)
	if err := cmp.Or(os.RemoveAll(unfinished), makeDurableDir(vfs.Default, s.snapshotPath())); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(unfinished)) }()
	if err := fill(snapshot, unfinished); err != nil {
		return err
	}
	if err := writeManifest(unfinished, snapshot); err != nil {
		return err
	}
	// The new folder is listed before the old one goes, so that a crash leaves at least one.
	listed := s.freeFolder(snapshot.Folder)
	if err := renameDurably(unfinished, s.snapshotPath(listed)); err != nil || listed == snapshot.Folder {
		return err
	}
	if err := s.removeSnapshot(snapshot); err != nil {
		return err
	}
	return renameDurably(s.snapshotPath(listed), s.snapshotPath(snapshot.Folder))
}

// linkStore makes a data folder whose sorted tables are hard links to the store's.
func (s *Store) linkStore(folder string) error {
	pebbleDir := filepath.Join(folder, "pebble")
	if err := s.durable(func() error { return s.db.Checkpoint(pebbleDir, pebble.WithFlushedWAL()) }); err != nil {
		return err
	}
	if err := sealManifest(vfs.Default, pebbleDir); err != nil {
		return err
	}
	return s.checkFormat(vfs.Default, folder)
}

func writeManifest(folder string, snapshot *Snapshot) error {
	id, idErr := snapshot.Created.MarshalText()
	manifest, err := json.Marshal(snapshot)
	if err := cmp.Or(idErr, err); err != nil {
		return err
	}
	return errors.Join(writeDurably(filepath.Join(folder, "pebble", snapshotIDFile), id),
		writeDurably(filepath.Join(folder, snapshotManifest), append(manifest, '\n')))
}

func writeDurably(path string, content []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close(), syncDir(vfs.Default, filepath.Dir(path)))
}

func renameDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncDir(vfs.Default, filepath.Dir(to))
}

// Snapshots lists the snapshots in the order of their folders' names, and the bytes of the sorted tables that only
// they keep on disk.
func (s *Store) Snapshots() (snapshots []*Snapshot, ownBytes int64, err error) {
	s.snapshotting.Lock()
	defer s.snapshotting.Unlock()
	if snapshots, err = s.readSnapshots(); err != nil || len(snapshots) == 0 {
		return nil, 0, err
	}
	levels, err := s.db.SSTables()
	if err != nil {
		return nil, 0, err
	}
	live := map[string]bool{}
	for _, file := range slices.Concat(levels...) {
		live[fileName(file)] = true
	}
	counted := map[string]bool{}
	for _, snapshot := range snapshots {
		for i := range snapshot.Tables {
			table := &snapshot.Tables[i]
			table.OwnFiles = maps.Clone(table.Files)
			maps.DeleteFunc(table.OwnFiles, func(name string, _ int64) bool { return live[name] })
		}
		files, err := os.ReadDir(s.snapshotPath(snapshot.Folder, "pebble"))
		if err != nil {
			return nil, 0, err
		}
		for _, file := range files {
			if name := snapshot.uniqueName(file.Name()); strings.HasSuffix(name, ".sst") && !live[name] && !counted[name] {
				info, err := file.Info()
				if err != nil {
					return nil, 0, err
				}
				counted[name], ownBytes = true, ownBytes+info.Size()
			}
		}
	}
	return snapshots, ownBytes, nil
}

func (s *Store) readSnapshots() ([]*Snapshot, error) {
	if s.config.Memory || !exists(s.snapshotPath()) {
		return nil, nil
	}
	folders, err := os.ReadDir(s.snapshotPath())
	if err != nil {
		return nil, err
	}
	var snapshots []*Snapshot
	for _, folder := range folders {
		path := s.snapshotPath(folder.Name(), snapshotManifest)
		encoded, err := os.ReadFile(path)
		if !folder.IsDir() || errors.Is(err, fs.ErrNotExist) { // not ours, such as an archive that somebody made
			continue
		}
		snapshot := &Snapshot{Folder: folder.Name()}
		if err = cmp.Or(err, json.Unmarshal(encoded, snapshot)); err != nil {
			return nil, fmt.Errorf("cannot read %s; remove its folder to go on: %w", path, err)
		}
		snapshots = append(snapshots, snapshot)
	}
	return snapshots, nil
}

// ClearSnapshots takes some keyspaces, or with none all, out of the snapshots that are chosen. A snapshot goes with its
// last table. One that has others is replaced by the part of it that cutRest chooses.
func (s *Store) ClearSnapshots(ctx context.Context, chosen func(*Snapshot) bool, keyspaces []string, cutRest Cutter) error {
	s.snapshotting.Lock()
	defer s.snapshotting.Unlock()
	snapshots, err := s.readSnapshots()
	for _, snapshot := range snapshots {
		if !chosen(snapshot) {
			continue
		}
		before := len(snapshot.Tables)
		snapshot.Tables = slices.DeleteFunc(snapshot.Tables, func(t SnapshotTable) bool {
			return slices.Contains(keyspaces, t.Keyspace)
		})
		switch after := len(snapshot.Tables); {
		case len(keyspaces) == 0 || after == 0 && before > 0:
			err = errors.Join(err, s.removeSnapshot(snapshot))
		case after < before:
			err = errors.Join(err, s.cutSnapshot(ctx, snapshot, cutRest))
		}
	}
	return err
}

func (s *Store) cutSnapshot(ctx context.Context, snapshot *Snapshot, cut Cutter) error {
	return s.writeSnapshot(snapshot, func(snapshot *Snapshot, folder string) error {
		old, err := OpenStopped(s.snapshotPath(snapshot.Folder))
		if err != nil {
			return err
		}
		return errors.Join(s.copyPart(ctx, old.store.db, cut, snapshot, folder), old.Close())
	})
}

func (s *Store) removeSnapshot(snapshot *Snapshot) error {
	unfinished := filepath.Join(s.config.Dir, unfinishedFolder)
	return errors.Join(os.RemoveAll(unfinished), os.Rename(s.snapshotPath(snapshot.Folder), unfinished), os.RemoveAll(unfinished))
}

func (s *Store) snapshotPath(names ...string) string {
	return filepath.Join(append([]string{s.config.Dir, snapshotsFolder}, names...)...)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
