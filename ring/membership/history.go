package membership

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/localtable"
)

// A store that has been copied, or put back from a copy, has forgotten writes that it acknowledged and promises that it
// made to Paxos and Raft. It cannot tell that by itself, so its peers do:
//   - A store that has changed makes a mark, which is on its disk before anybody hears of it. So no power cut loses one.
//   - Each peer keeps the latest mark that it has heard of, and has no dealings with a store whose history lacks that.

const (
	// markPeriod is the least time between marks. A copy that misses only the changes of one period is not found out.
	markPeriod = 250 * time.Millisecond
	// rememberedRuns bounds a history. A peer that has missed more runs than that cannot judge it.
	rememberedRuns = 16
)

// Both are kept in localtable.Identity:
//
//	"history"                    a historyRecord, as JSON
//	"mark" | peer's number (8)   run (8) | serial (8), both little-endian
var historyKey = []byte("history")

func markKey(number uint64) []byte { return binary.BigEndian.AppendUint64([]byte("mark"), number) }

// Mark is a point in a store's history.
type Mark struct {
	// Run is the random number of the process that made it.
	Run uint64 `json:"run"`
	// Serial rises through all of the store's runs, from 1.
	Serial uint64 `json:"serial"`
}

// History has the last mark of each of a store's latest runs that made any, the newest last. It is immutable.
type History []Mark

func (h History) latest() Mark {
	if len(h) == 0 {
		return Mark{}
	}
	return h[len(h)-1]
}

func (h History) includes(m Mark) bool {
	if m.Serial == 0 || len(h) >= rememberedRuns && m.Serial < h[0].Serial {
		return true
	}
	return slices.ContainsFunc(h, func(own Mark) bool { return own.Run == m.Run && own.Serial >= m.Serial })
}

func (h History) extended(run uint64) History {
	next := Mark{Run: run, Serial: h.latest().Serial + 1}
	if h.latest().Run == run {
		h = h[:len(h)-1]
	}
	return append(slices.Clone(h[max(len(h)+1-rememberedRuns, 0):]), next)
}

// historyRecord is what historyKey holds.
type historyRecord struct {
	Marks History `json:"marks,omitempty"`
	// Shard is the counter shard that the store last added to. Only a clean stop leaves it.
	Shard uuid.UUID `json:"shard,omitzero"`
}

// chronicle keeps this node's history.
type chronicle struct {
	// hasChanged says that the store has something which no mark stands for yet, and hasLearnt that a peer's is unsynced.
	hasChanged, hasLearnt atomic.Bool
	wake                  chan struct{}

	writing sync.Mutex // held while a mark is made; it guards isOpen
	isOpen  bool

	choosing sync.Mutex // guards shard
	shard    uuid.UUID
	hasShard atomic.Bool
}

func (c *chronicle) note(flag *atomic.Bool) {
	wasSet := flag.Load() || flag.Swap(true)
	if !wasSet {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// noteChange has a mark made soon. It is cheap enough for every write.
func (c *Cluster) noteChange() { c.chronicle.note(&c.chronicle.hasChanged) }

// openHistory loads the record, and stores it as that of a store in use. The caller must sync it.
func (c *Cluster) openHistory(isNew bool) error {
	record := historyRecord{Shard: c.id}
	stored, err := c.store.GetLocal(localtable.Identity, historyKey)
	if err != nil {
		return err
	}
	if stored != nil {
		record = historyRecord{}
		if err := json.Unmarshal(stored, &record); err != nil {
			return fmt.Errorf("the store's history is damaged: %w", err)
		}
	}
	c.own.status.History, c.chronicle.shard, c.chronicle.isOpen = record.Marks, record.Shard, true
	c.chronicle.hasShard.Store(isNew && stored == nil)
	return c.storeHistory(historyRecord{Marks: record.Marks})
}

func (c *Cluster) storeHistory(record historyRecord) error {
	encoded, _ := json.Marshal(record) // it has nothing that JSON cannot hold
	return c.store.PutLocal(localtable.Identity, engine.Entry{Key: historyKey, Value: encoded})
}

// closeHistory records a clean stop. No mark is made after it, though a drain may still ask for one.
func (c *Cluster) closeHistory() error {
	h := &c.chronicle
	h.writing.Lock()
	defer h.writing.Unlock()
	if !h.isOpen {
		return nil
	}
	h.isOpen = false
	if c.store.Fault() == nil {
		return c.storeHistory(historyRecord{Marks: c.own.status.History, Shard: h.shard})
	}
	return nil
}

// mark makes a mark if the store has changed. Every later status carries it.
func (c *Cluster) mark() error {
	h := &c.chronicle
	h.writing.Lock()
	defer h.writing.Unlock()
	isDue := h.isOpen && h.hasChanged.Swap(false)
	if !isDue || c.State().IsAlone() {
		return nil
	}
	next := c.Status().History.extended(c.run)
	if err := errors.Join(c.storeHistory(historyRecord{Marks: next}), c.store.SyncToDisk()); err != nil {
		return err
	}
	c.EditStatus(func(s *Status) { s.History = next })
	c.Announce()
	return nil
}

// keepMarking begins once the node has found no twin. Marks of two twins, each known to some peers, would shut both out.
func (c *Cluster) keepMarking() {
	if c.network != nil && c.duties.Await(c.duties.Context(), c.hasEntered.Load) != nil {
		return
	}
	for {
		select {
		case <-c.duties.Context().Done():
			return
		case <-c.chronicle.wake:
		}
		err := c.mark()
		hasLearnt := c.chronicle.hasLearnt.Swap(false)
		if hasLearnt {
			err = errors.Join(err, c.store.Sync())
		}
		if err != nil {
			c.health.FallSick(err)
		}
		duty.Sleep(c.duties.Context(), markPeriod)
	}
}

// markOf returns what this store remembers of a peer's.
func (c *Cluster) markOf(number uint64) Mark {
	stored, err := c.store.GetLocal(localtable.Identity, markKey(number))
	if err != nil {
		c.health.FallSick(err)
	}
	if len(stored) != 16 {
		return Mark{}
	}
	return Mark{Run: binary.LittleEndian.Uint64(stored), Serial: binary.LittleEndian.Uint64(stored[8:])}
}

// rememberMark keeps a peer's mark, if it is a later one. The caller holds p.mutex.
func (c *Cluster) rememberMark(p *peer, m Mark) {
	if m.Serial <= p.mark.Serial {
		return
	}
	p.mark = m
	value := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, m.Run), m.Serial)
	if err := c.store.PutLocal(localtable.Identity, engine.Entry{Key: markKey(p.number), Value: value}); err != nil {
		c.health.FallSick(err)
	}
	c.chronicle.note(&c.chronicle.hasLearnt)
}

// ChooseShard settles, before a run's first counter update, which shard it adds to. Adding to an outdated sum would undo
// the increments since, so the last run's shard is used only if this store is sure to have all of it: that run ended
// cleanly, and every member accepts this one as the next. Otherwise a new shard begins, which is always right.
func (c *Cluster) ChooseShard(ctx context.Context) error {
	h := &c.chronicle
	if h.hasShard.Load() {
		return nil
	}
	h.choosing.Lock()
	defer h.choosing.Unlock()
	if h.hasShard.Load() {
		return nil
	}
	c.noteChange()
	if err := c.mark(); err != nil {
		return err
	}
	topo := c.Topology()
	isWhole := h.shard != uuid.Nil && topo.Down() == 0 && topo.Live()&^c.greet(ctx, topo, topo.Live()) == 0
	if !isWhole {
		h.shard = uuid.New()
	}
	if err := c.Fate(); err != nil {
		return err
	}
	c.replica.UseShard(h.shard)
	h.hasShard.Store(true)
	return nil
}
