package consensus_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/ring/consensus"
)

// nodes is a group whose state is a word. A proposal is the next word, and is ignored unless it is longer.
type nodes struct {
	t      *testing.T
	mutex  sync.Mutex
	groups map[uint64]*consensus.Group // those that run
	words  map[uint64]string
}

func (n *nodes) must(err error) {
	if err != nil {
		n.t.Error(err)
	}
}

func (n *nodes) get(id uint64) (*consensus.Group, string) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.groups[id], n.words[id]
}

func (n *nodes) set(id uint64, group *consensus.Group) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.groups[id] = group
}

func (n *nodes) start(id uint64, store *engine.Store) (stop func()) {
	apply := func(word []byte) error {
		n.mutex.Lock()
		defer n.mutex.Unlock()
		if len(word) > len(n.words[id]) {
			n.words[id] = string(word)
		}
		return nil
	}
	all := []uint64{1, 2, 3}
	group, err := consensus.New(consensus.Config{
		ID: id, Store: store, Founds: id == 1, Apply: apply, Restore: apply, Changed: func() {}, Promised: func() {},
		Wanted: func() consensus.Wanted { return consensus.Wanted{Members: all, Staying: all, Voters: all} },
		Snapshot: func() ([]byte, error) {
			_, word := n.get(id)
			return []byte(word), nil
		},
		Send: func(to uint64, message []byte) {
			if other, _ := n.get(to); other != nil {
				n.must(other.Receive(id, message))
			}
		},
	})
	n.must(err)
	n.set(id, group)
	ctx, cancel := context.WithCancel(n.t.Context())
	var running sync.WaitGroup
	running.Go(func() { n.must(group.Run(ctx)) })
	return func() {
		n.set(id, nil)
		cancel()
		running.Wait()
	}
}

// expect proposes a word through a node, and checks the words of all.
func (n *nodes) expect(through uint64, word string, want ...string) {
	n.t.Helper()
	time.Sleep(10 * time.Second)
	group, _ := n.get(through)
	group.Propose([]byte(word))
	time.Sleep(10 * time.Second)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if got := []string{n.words[1], n.words[2], n.words[3]}; !slices.Equal(got, want) {
		n.t.Errorf("after %q the words are %q, not %q", word, got, want)
	}
}

func TestAChangeNeedsMostVotersAndReachesTheRestLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &nodes{t: t, groups: map[uint64]*consensus.Group{}, words: map[uint64]string{}}
		stores, stop := map[uint64]*engine.Store{}, map[uint64]func(){}
		for id := uint64(1); id <= 3; id++ {
			store, err := engine.Open(engine.Config{Memory: true, Clock: new(clock.Clock), Logger: slog.New(slog.DiscardHandler)})
			if err != nil {
				t.Fatal(err)
			}
			stores[id], stop[id] = store, n.start(id, store)
			t.Cleanup(func() {
				stop[id]()
				n.must(store.Close())
			})
		}
		n.expect(3, "a", "a", "a", "a")
		stop[1]() // the founder
		n.expect(3, "ab", "a", "ab", "ab")
		stop[2]()
		n.expect(3, "lost", "a", "ab", "ab")
		stop[1] = n.start(1, stores[1])
		n.expect(1, "abc", "abc", "ab", "abc")
	})
}
