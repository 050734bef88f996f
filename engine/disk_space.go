package engine

import (
	"math"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// DiskSpace returns the bytes that the store's files take, and those that its disk has left. A store in memory, or one whose
// disk cannot be measured, counts as having all the room that it could want.
func (s *Store) DiskSpace() (used, free int64) {
	used, free = int64(s.db.Metrics().DiskSpaceUsage()), math.MaxInt64/2
	if s.config.Memory {
		return used, free
	}
	if disk, err := vfs.Default.GetDiskUsage(s.config.Dir); err == nil {
		free = int64(disk.AvailBytes)
	}
	return used, free
}
