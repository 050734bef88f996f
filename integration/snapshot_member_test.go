package integration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cassd/cassd/server/node"
)

func TestAMembersPebbleFolderAloneStartsAsASingleNode(t *testing.T) {
	dir, restored := t.TempDir(), t.TempDir()
	member := startManagedRing(t, node.Config{}, node.Config{Dir: dir}).nodes[1]
	member.nodetool("snapshot -t s")
	must(t, os.CopyFS(filepath.Join(restored, "pebble"), os.DirFS(filepath.Join(dir, "snapshots", "s", "pebble"))))
	alone := startManaged(t, node.Config{Dir: restored})
	same(t, alone.hostID() == member.hostID(), false)
	same(t, countRows(t, connect(t, alone.Addr()), "system.peers"), 0)
}
