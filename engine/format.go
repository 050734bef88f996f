package engine

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// formatVersion is recorded in the name of an empty file, which is made in one step and read before Pebble has
	// touched anything. docs/internals/storage.md says how the versions differ.
	formatVersion = 2
	formatMarker  = "cassd-format-"
)

func formatPath(files vfs.FS, dir string, version int) string {
	return files.PathJoin(dir, formatMarker+strconv.Itoa(version))
}

// formatOf returns the version of a store that can be read, or zero if the folder holds none.
func formatOf(files vfs.FS, dir string) (version int, err error) {
	names, err := files.List(dir)
	if err != nil {
		return 0, fmt.Errorf("cannot read the data folder %s: %w", dir, err)
	}
	for _, name := range names {
		if text, isMarker := strings.CutPrefix(name, formatMarker); isMarker {
			found, err := strconv.Atoi(text)
			if err != nil || found < 1 || found > formatVersion {
				return 0, fmt.Errorf("the store in %s has format version %s, and this cassd reads up to version %d: use a newer cassd",
					dir, text, formatVersion)
			}
			version = max(version, found)
		}
	}
	return version, nil
}

// checkFormat refuses a store of a later format, and marks a new one.
func (s *Store) checkFormat(files vfs.FS, dir string) error {
	if version, err := formatOf(files, dir); err != nil || version > 0 {
		return err
	}
	if s.config.fs == nil {
		if err := RefuseCassandraFiles(dir); err != nil {
			return err
		}
	}
	// Pebble syncs this folder, as the parent of its own, when it opens.
	if err := createEmpty(files, formatPath(files, dir, formatVersion)); err != nil {
		return fmt.Errorf("cannot write to the data folder %s: %w", dir, err)
	}
	return nil
}

// raiseFormat migrates a store of an earlier format. All that those hold is read as it stands, so only the marker changes,
// which keeps out the releases that would misread what is written from now on. The caller holds the folder's lock.
func raiseFormat(files vfs.FS, dir string) error {
	version, err := formatOf(files, dir)
	if err != nil || version == formatVersion {
		return err
	}
	return errors.Join(files.Rename(formatPath(files, dir, version), formatPath(files, dir, formatVersion)), syncDir(files, dir))
}
