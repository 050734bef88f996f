package ring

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
	if !flag.Load() && !flag.Swap(true) {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// noteChange has a mark made soon. It is cheap enough for every write.
func (r *Ring) noteChange() { r.chronicle.note(&r.chronicle.hasChanged) }

// openHistory loads the record, and stores it as that of a store in use. The caller must sync it.
func (r *Ring) openHistory(isNew bool) error {
	record := historyRecord{Shard: r.id}
	stored, err := r.Store().GetLocal(localtable.Identity, historyKey)
	if err != nil {
		return err
	}
	if stored != nil {
		record = historyRecord{}
		if err := json.Unmarshal(stored, &record); err != nil {
			return fmt.Errorf("the store's history is damaged: %w", err)
		}
	}
	r.own.status.History, r.chronicle.shard, r.chronicle.isOpen = record.Marks, record.Shard, true
	r.chronicle.hasShard.Store(isNew && stored == nil)
	return r.storeHistory(historyRecord{Marks: record.Marks})
}

func (r *Ring) storeHistory(record historyRecord) error {
	encoded, _ := json.Marshal(record) // it has nothing that JSON cannot hold
	return r.Store().PutLocal(localtable.Identity, engine.Entry{Key: historyKey, Value: encoded})
}

// closeHistory records a clean stop. No mark is made after it, though a drain may still ask for one.
func (r *Ring) closeHistory() error {
	c := &r.chronicle
	c.writing.Lock()
	defer c.writing.Unlock()
	if !c.isOpen {
		return nil
	}
	c.isOpen = false
	if r.Store().Fault() == nil {
		return r.storeHistory(historyRecord{Marks: r.own.status.History, Shard: c.shard})
	}
	return nil
}

// mark makes a mark if the store has changed. Every later status carries it.
func (r *Ring) mark() error {
	c := &r.chronicle
	c.writing.Lock()
	defer c.writing.Unlock()
	if !c.isOpen || !c.hasChanged.Swap(false) || r.State().IsAlone() {
		return nil
	}
	next := r.status().History.extended(r.run)
	if err := errors.Join(r.storeHistory(historyRecord{Marks: next}), r.Store().SyncToDisk()); err != nil {
		return err
	}
	r.editStatus(func(s *Status) { s.History = next })
	r.announce()
	return nil
}

// keepMarking begins once the node has found no twin. Marks of two twins, each known to some peers, would shut both out.
func (r *Ring) keepMarking() {
	if r.network != nil && r.await(r.ctx, r.hasEntered.Load) != nil {
		return
	}
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-r.chronicle.wake:
		}
		err := r.mark()
		if r.chronicle.hasLearnt.Swap(false) {
			err = errors.Join(err, r.Sync())
		}
		if err != nil {
			r.health.fallSick(err)
		}
		pause(r.ctx, markPeriod)
	}
}

// markOf returns what this store remembers of a peer's.
func (r *Ring) markOf(number uint64) Mark {
	stored, err := r.Store().GetLocal(localtable.Identity, markKey(number))
	if err != nil {
		r.health.fallSick(err)
	}
	if len(stored) != 16 {
		return Mark{}
	}
	return Mark{Run: binary.LittleEndian.Uint64(stored), Serial: binary.LittleEndian.Uint64(stored[8:])}
}

// rememberMark keeps a peer's mark, if it is a later one. The caller holds p.mutex.
func (r *Ring) rememberMark(p *peer, m Mark) {
	if m.Serial <= p.mark.Serial {
		return
	}
	p.mark = m
	value := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, m.Run), m.Serial)
	if err := r.Store().PutLocal(localtable.Identity, engine.Entry{Key: markKey(p.number), Value: value}); err != nil {
		r.health.fallSick(err)
	}
	r.chronicle.note(&r.chronicle.hasLearnt)
}

// chooseShard settles, before a run's first counter update, which shard it adds to. Adding to an outdated sum would undo
// the increments since, so the last run's shard is used only if this store is sure to have all of it: that run ended
// cleanly, and every member accepts this one as the next. Otherwise a new shard begins, which is always right.
func (r *Ring) chooseShard(ctx context.Context) error {
	c := &r.chronicle
	if c.hasShard.Load() {
		return nil
	}
	c.choosing.Lock()
	defer c.choosing.Unlock()
	if c.hasShard.Load() {
		return nil
	}
	r.noteChange()
	if err := r.mark(); err != nil {
		return err
	}
	v := r.view()
	if c.shard == uuid.Nil || v.down() != 0 || v.live()&^r.greet(ctx, v, v.live()) != 0 {
		c.shard = uuid.New()
	}
	if err := r.Fate(); err != nil {
		return err
	}
	r.replica.UseShard(c.shard)
	c.hasShard.Store(true)
	return nil
}
