package membership

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startNode returns a member that has no coordinator, hints or repair.
func startNode(t *testing.T, world *simulated.World, number int) *Cluster {
	address, now, logger := netip.MustParseAddrPort(fmt.Sprintf("127.0.0.%d:7000", number)), new(clock.Clock), slog.New(slog.DiscardHandler)
	store, err := engine.Open(engine.Config{Memory: true, CacheBytes: 4 << 20, Clock: now, Logger: logger})
	must(t, err)
	listen := func(func() bool) (rpc.Network, netip.AddrPort, error) {
		return world.Host(address.String()), address, nil
	}
	c := New(Config{
		Discovery: Discovery{Seeds: []string{"127.0.0.1:7000"}, Listen: listen}, TokenCount: 1,
		Replica: &replica.Replica{Store: store, Clock: now}, Duties: duty.NewGroup(logger), Health: NewHealth(),
		HasMissed: func(uint64) bool { return false }, HintBytes: func(uint64) int64 { return 0 }, StartDuties: func() {},
	})
	t.Cleanup(func() { must(t, errors.Join(c.Close(), store.Close())) })
	must(t, c.Load())
	must(t, c.Start(t.Context()))
	c.Serve(t.Context(), netip.AddrPortFrom(address.Addr(), 9042))
	return c
}

func TestASilentMemberIsDownUntilItAnswersAndCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := simulated.NewWorld(1)
		first, second := startNode(t, world, 1), startNode(t, world, 2)
		if first.Topology().Live().Size() != 2 || second.State().ClusterID != first.State().ClusterID {
			t.Fatalf("the ring is %v", first.Members())
		}
		world.Silence("127.0.0.1:7000", "127.0.0.2:7000")
		time.Sleep(longSilence + 2*PingPeriod)
		if down := first.Topology().Down(); down.Size() != 1 || !down.Has(1) {
			t.Errorf("the places that are down are %b", down)
		}
		must(t, first.Alter(t.Context(), func(*meta.State) (*meta.Change, error) {
			return &meta.Change{Roles: map[string]*meta.Role{"late": meta.NewRole("late")}}, nil
		}))
		world.Heal()
		time.Sleep(2 * longSilence)
		if first.Topology().Down() != 0 || second.State().Roles["late"] == nil {
			t.Errorf("the ring is %v, and the second has the roles %v", first.Members(), second.State().Roles)
		}
	})
}

func TestACopyOfAStoreLacksTheOriginalsLaterMarks(t *testing.T) {
	copied := History{}.extended(1).extended(1)
	original, fork := copied.extended(2), copied.extended(3)
	if !original.includes(copied.latest()) || copied.includes(original.latest()) || fork.includes(original.latest()) {
		t.Errorf("%v, %v and %v are not told apart", copied, original, fork)
	}
	for run := range uint64(2 * rememberedRuns) {
		original = original.extended(10 + run)
	}
	if len(original) != rememberedRuns || !original.includes(copied.latest()) {
		t.Errorf("a long history is %v", original)
	}
}

func TestExactlyOneOfTwoTwinsGoesOn(t *testing.T) {
	var twins []*Status
	for i := range 8 {
		history := History{}.extended(1)
		if i&1 != 0 {
			history = history.extended(2)
		}
		twins = append(twins, &Status{Run: uint64(10 + i), History: history, IsServing: i&2 != 0, Started: clock.Micros(i & 4)})
	}
	for i, a := range twins {
		for _, b := range twins[:i] {
			if a.outranksTwin(b) == b.outranksTwin(a) || a.IsServing != b.IsServing && a.outranksTwin(b) != a.IsServing {
				t.Errorf("the runs %d and %d are ranked wrongly", a.Run, b.Run)
			}
		}
	}
}
