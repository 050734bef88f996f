package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// provisionalMarker is the name of an empty file that lies in the data folder from before a provisional store's first
// write until Settle. No client has written to such a store, so the next Open may discard it.
const provisionalMarker = "cassd-provisional"

// beginAfresh discards a store that was never settled, and marks a new one. The caller holds the folder's lock.
func (s *Store) beginAfresh() error {
	names, err := s.files.List(s.pebbleDir())
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "LOCK" })
	_, err = s.files.Stat(s.provisionalPath())
	unsettled := err == nil
	if !unsettled && (len(names) > 0 || !s.config.Provisional) {
		return nil
	}
	if unsettled {
		s.config.Logger.Warn("Discarding a store whose initialisation did not finish, or that was given up for another ring",
			"folder", s.dir)
		for _, name := range names {
			if err := s.files.RemoveAll(s.files.PathJoin(s.pebbleDir(), name)); err != nil {
				return err
			}
		}
		if err := syncDir(s.files, s.pebbleDir()); err != nil {
			return err
		}
	}
	s.provisional = s.config.Provisional
	if !s.provisional {
		return s.unmarkProvisional()
	}
	return s.Abandon()
}

func (s *Store) provisionalPath() string { return s.files.PathJoin(s.dir, provisionalMarker) }

// Abandon makes the store count for nothing, as a provisional one does: the next Open starts afresh.
func (s *Store) Abandon() error {
	return cmp.Or(createEmpty(s.files, s.provisionalPath()), syncDir(s.files, s.dir))
}

func (s *Store) unmarkProvisional() error {
	return errors.Join(s.files.Remove(s.provisionalPath()), syncDir(s.files, s.dir))
}

// IsProvisional reports whether the store was made with Config.Provisional by this Open, and is not yet settled.
func (s *Store) IsProvisional() bool { return s.provisional }

// Settle makes a provisional store, with all that has been written to it, permanent. Nothing else may be using it.
func (s *Store) Settle() error {
	if !s.config.Memory {
		// The log may not have reached the disk, and the marker must not go first.
		if err := s.Flush(); err != nil {
			return err
		}
	}
	s.provisional = false
	return s.unmarkProvisional()
}

// RefuseCassandraFiles keeps cassd out of a folder that Cassandra has used: an empty store beside its files would
// look like lost data.
func RefuseCassandraFiles(dir string) error {
	for _, pattern := range []string{
		"system_schema", "system/local-*", "*/*-*/*-Data.db", "CommitLog-*",
		"data/system_schema", "data/system/local-*", "data/*/*/*-Data.db", "commitlog/CommitLog-*",
	} {
		if found, _ := fs.Glob(os.DirFS(dir), pattern); len(found) > 0 {
			return fmt.Errorf("the data folder %s holds Apache Cassandra's own files (%s), which cassd cannot read and "+
				"has left untouched: give cassd an empty folder or volume", dir, found[0])
		}
	}
	return nil
}
