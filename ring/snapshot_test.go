package ring_test

import (
	"log/slog"
	"net/netip"
	"path/filepath"
	"testing"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/rpc"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

func TestASnapshotOfAMemberStartsAlone(t *testing.T) {
	c, folder := &cluster{t: t, world: simulated.NewWorld(0)}, t.TempDir()
	open := func(dir string, number, seed int) *ring.Ring {
		address := addressOf(number)
		r, err := ring.Open(t.Context(), ring.Config{
			Store: engine.Config{Dir: dir, Clock: new(clock.Clock), Logger: slog.New(slog.DiscardHandler)},
			Discovery: membership.Discovery{
				Seeds: []string{addressOf(seed).String()},
				Listen: func(func() bool) (rpc.Network, netip.AddrPort, error) {
					return c.world.Host(address.String()), address, nil
				},
			},
		})
		c.must(err)
		r.Cluster().Serve(t.Context(), address)
		return r
	}
	founder, member := open(t.TempDir(), 1, 1), open(folder, 2, 1)
	_, err := member.Store().TakeSnapshot("copy", 0, nil)
	c.must(err)
	snapshot := filepath.Join(folder, "snapshots", "copy")
	copied := open(snapshot, 3, 3)
	if !copied.State().IsAlone() || copied.Local().ID == member.Local().ID || copied.State().ClusterID == member.State().ClusterID {
		t.Errorf("the snapshot starts as %s in %+v", copied.Local().ID, copied.State())
	}
	joiner := open(t.TempDir(), 4, 3)
	c.must(copied.Close())
	if copied = open(snapshot, 3, 3); len(copied.State().Nodes) != 2 {
		t.Errorf("after a restart its own ring has %d members", len(copied.State().Nodes))
	}
	for _, r := range []*ring.Ring{founder, member, copied, joiner} {
		c.must(r.Close())
	}
}
