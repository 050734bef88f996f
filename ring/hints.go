package ring

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

// A hint is a write that a replica has not acknowledged. Its key is the node's number, a serial one and the topology that
// it was made for, and its value is an expiry and the updates. It holds the horizon back, so it is safe at any age.

// maxHintBytes bounds the hints for one node. What it misses beyond that becomes arrears.
const maxHintBytes = 256 << 20

// HintPolicy says which missed writes get no hint, and no repair until one is asked for. The zero value skips none.
type HintPolicy struct {
	Disabled bool
	// Window, unless it is zero, is how long a node that is down gets hints.
	Window time.Duration
}

var errDown = fmt.Errorf("%w: it is down", rpc.ErrNotSent)

// hintLedger counts the bytes of the hints for each node.
type hintLedger struct {
	mutex sync.Mutex
	bytes map[uint64]int64
	bound int64
	// isUnsynced says that a hint may have been stored after its write was acknowledged.
	isUnsynced bool
	downSince  map[uint64]time.Time
	lastSerial atomic.Uint64
	// couriers has the numbers of the nodes to which hints are being delivered.
	couriers sync.Map
}

// add reports whether the new total is within the bound.
func (l *hintLedger) add(number uint64, bytes int) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	total := l.bytes[number] + int64(bytes)
	l.bytes[number], l.isUnsynced = total, true
	if total == 0 {
		delete(l.bytes, number)
	}
	return total <= l.bound
}

func (l *hintLedger) bytesFor(number uint64) int64 {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.bytes[number]
}

func (l *hintLedger) isEmpty() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return len(l.bytes) == 0
}

// review notes who is down. It returns the nodes that have hints, and whether any have been added since the last review.
func (l *hintLedger) review(v *view) (numbers []uint64, needsSync bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	earlier := l.downSince
	l.downSince = map[uint64]time.Time{}
	for place := range v.down().Places() {
		number := placement.Number(v.Nodes[place].ID)
		since, wasDown := earlier[number]
		if !wasDown {
			since = time.Now()
		}
		l.downSince[number] = since
	}
	needsSync, l.isUnsynced = l.isUnsynced, false
	return slices.Collect(maps.Keys(l.bytes)), needsSync
}

func (l *hintLedger) skips(policy HintPolicy, number uint64) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	since, isDown := l.downSince[number]
	return policy.Disabled || policy.Window > 0 && isDown && time.Since(since) >= policy.Window
}

func (r *Ring) countHints() error {
	r.hints.bytes, r.hints.bound = map[uint64]int64{}, maxHintBytes
	return r.Store().ScanLocal(localtable.Hints, nil, func(key, value []byte) bool {
		r.hints.add(binary.BigEndian.Uint64(key), len(key)+len(value))
		r.hints.lastSerial.Store(max(r.hints.lastSerial.Load(), binary.BigEndian.Uint64(key[8:])))
		return true
	})
}

func (r *Ring) now() clock.Seconds { return clock.Seconds(r.replica.Clock.Now().Unix()) }

// missable is what becomes of a consignment if a node does not take it. It outlasts the request, unlike the updates.
type missable struct {
	encoded  []byte
	tables   []schema.StorageID
	topology uint64
	// isReplay overrides the policy and the bound, since there may be no other copy. It only moves within the store.
	isReplay bool
}

func tablesOf(updates []mutation.Update) (tables []schema.StorageID) {
	for i := range updates {
		if !slices.Contains(tables, updates[i].Table.Storage) {
			tables = append(tables, updates[i].Table.Storage)
		}
	}
	return tables
}

// hint reports whether it has stored one. If not, it has recorded arrears.
func (r *Ring) hint(number uint64, missed *missable) bool {
	var why cause
	if !missed.isReplay && r.hints.skips(r.config.Hints, number) {
		why = skipped
	} else if r.storeHint(number, missed) == nil {
		return true
	}
	// A store that fails here cannot record a clean stop either, so its next start makes up for the loss.
	isNew, _ := r.owe([]uint64{number}, missed.tables, why)
	if p := r.view().peerOf(number); isNew && p != nil && why == skipped {
		r.logger.Warn("A node gets no hints, as configured, and will need nodetool repair", "address", p.lastStatus().Ring)
	} else if isNew && p != nil {
		r.logger.Warn("A node has missed more writes than hints hold, and will repair itself", "address", p.lastStatus().Ring)
	}
	return false
}

var errHintBound = errors.New("the hints for it are at their bound")

func (r *Ring) storeHint(number uint64, missed *missable) error {
	key := make([]byte, 0, hintKeyBytes)
	for _, part := range []uint64{number, r.hints.lastSerial.Add(1), missed.topology} {
		key = binary.BigEndian.AppendUint64(key, part)
	}
	size, err := len(key)+8+len(missed.encoded), errHintBound
	if fits := r.hints.add(number, size); fits || missed.isReplay {
		value := append(packed.AppendFixed(make([]byte, 0, size), mutation.Never), missed.encoded...)
		err = r.Store().PutLocal(localtable.Hints, engine.Entry{Key: key, Value: value})
	}
	if err != nil {
		r.hints.add(number, -size)
	}
	return err
}

const hintKeyBytes = 24

// hintTopology is zero for a hint of format 1, which does not say.
func hintTopology(key []byte) uint64 {
	if len(key) < hintKeyBytes {
		return 0
	}
	return binary.BigEndian.Uint64(key[16:])
}

// revive returns the write that a hint or a logged batch stands for. It has no updates if none is still worth writing.
// Only those of format 1 expire: no horizon kept the tombstones that may have come after them.
func (r *Ring) revive(value []byte) (w write, err error) {
	stored := packed.Reader{Rest: value}
	w = write{terms: r.view().termsOf(placement.Any), writeType: writeSimple, isReplay: true}
	if expiry := clock.Seconds(stored.Fixed()); expiry < r.now() {
		return w, stored.Err()
	}
	w.updates, err = codec.ParseUpdates(stored.Rest, r.Store().Table)
	if errors.Is(err, codec.ErrUnknownTable) {
		err = nil
	}
	return w, err
}
