package engine

import (
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Abandon makes the store count for nothing, as a provisional one does: the next Open starts afresh.
func (s *Store) Abandon() error { return s.unsettle() }

func markProvisional(files vfs.FS, dir string) error {
	file, err := files.Create(files.PathJoin(dir, provisionalMarker), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), syncDir(files, dir))
}
