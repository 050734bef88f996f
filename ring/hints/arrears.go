package hints

import (
	"encoding/binary"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

// An arrear records that a node may lack writes to a table for which no hint exists. It stays with the node that found
// that out, and holds back its horizon, until a repair which began later has covered the table.
//
//	key:  node's number (8) | table's storage (4) | cause (1)
type arrear struct {
	Node  uint64           `json:"node"`
	Table schema.StorageID `json:"table"`
	Cause cause            `json:"cause"`
}

// cause is a set of bits, which are stored. With none, a write had no room among the hints.
type cause uint8

const (
	skipped  cause = 1 << iota // by the Policy, so the repair must be asked for
	presumed                   // this node knows of no write of its own that was missed
)

const arrearKeyBytes = 8 + 4 + 1

func (a arrear) key() []byte {
	return append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, a.Node), uint32(a.Table)), byte(a.Cause))
}

func parseArrear(key []byte) arrear {
	return arrear{binary.BigEndian.Uint64(key), schema.StorageID(binary.BigEndian.Uint32(key[8:])), cause(key[12])}
}

// Claim is an arrear as it stood when a repair began. Each further miss gives it another nonce.
type Claim struct {
	arrear
	Nonce uint64 `json:"mark"`
}

// IsSkipped reports whether the repair must be asked for.
func (c Claim) IsSkipped() bool { return c.Cause&skipped != 0 }

// Dawn is the horizon that keeps every tombstone.
const Dawn clock.Seconds = 1

// Arrears holds a node's arrears. It is safe for concurrent use, but for Departure.
type Arrears struct {
	// Departure is the latest of the ring's that has been made up for.
	Departure uint64
	store     *engine.Store
	hints     *Store
	isLoaded  bool

	mutex  sync.Mutex
	nonces map[arrear]uint64
	// unshared are the skipped ones that other nodes have yet to be told of.
	unshared []arrear
}

// NewArrears returns those of the node that has these hints. They must be loaded before they are used.
func NewArrears(hints *Store) *Arrears {
	return &Arrears{store: hints.store, hints: hints, nonces: map[arrear]uint64{}}
}

// stopKey is stored while a node is stopped, if it had dealt with every write. Its value is Departure.
var stopKey = []byte("stop")

// Load reads what this node owes to others. After a crash that is unknown: writes were on their way, hints were not
// yet on the disk, and a power cut takes the node's own last second too.
func (a *Arrears) Load(stored *meta.State) error {
	wasStopped := false
	a.Departure = stored.DepartureEpoch
	err := a.store.ScanLocal(localtable.Arrears, nil, func(key, value []byte) bool {
		if len(key) == arrearKeyBytes {
			a.nonces[parseArrear(key)] = rand.Uint64()
		} else {
			a.Departure, wasStopped = (&packed.Reader{Rest: value}).Fixed(), true
		}
		return true
	})
	if err == nil && !stored.IsAlone() {
		a.store.SetHorizon(Dawn)
		if !wasStopped {
			err = a.PresumeMissed(stored, placement.Numbers(stored.Nodes)...)
		}
		err = errors.Join(err, a.store.PutLocal(localtable.Arrears, engine.Entry{Key: stopKey}), a.store.SyncToDisk())
	}
	a.isLoaded = err == nil
	return err
}

// RecordStop must come after the last call to another node has ended, and so has left its hint.
func (a *Arrears) RecordStop() error {
	if !a.isLoaded {
		return nil
	}
	return a.store.PutLocal(localtable.Arrears, engine.Entry{Key: stopKey, Value: packed.AppendFixed(nil, a.Departure)})
}

// owe records that some nodes have missed writes to some tables, and reports whether any of that is news.
func (a *Arrears) owe(nodes []uint64, tables []schema.StorageID, why cause) (isNew bool, err error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	var added []engine.Entry
	for _, node := range nodes {
		for _, table := range tables {
			owed := arrear{node, table, why}
			if _, isKnown := a.nonces[owed]; !isKnown {
				added = append(added, engine.Entry{Key: owed.key(), Value: []byte{}})
				if why == skipped {
					a.unshared = append(a.unshared, owed)
				}
			}
			a.nonces[owed] = rand.Uint64()
		}
	}
	if len(added) == 0 {
		return false, nil
	}
	return true, a.store.PutLocal(localtable.Arrears, added...)
}

// PresumeMissed is owe for every table, when there is no telling what was missed.
func (a *Arrears) PresumeMissed(state *meta.State, nodes ...uint64) error {
	var tables []schema.StorageID
	for _, table := range state.BaseTables() {
		tables = append(tables, table.Storage)
	}
	why := presumed
	if a.hints.Policy().Disabled {
		why |= skipped
	}
	_, err := a.owe(nodes, tables, why)
	return err
}

// Claims returns all the arrears as they stand.
func (a *Arrears) Claims() (all []Claim) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for owed, nonce := range a.nonces {
		all = append(all, Claim{owed, nonce})
	}
	return all
}

// Settle forgets the arrears that are still as they were claimed.
func (a *Arrears) Settle(claims []Claim) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	var settled []engine.Entry
	for _, c := range claims {
		if nonce, isOwed := a.nonces[c.arrear]; isOwed && nonce == c.Nonce {
			delete(a.nonces, c.arrear)
			settled = append(settled, engine.Entry{Key: c.key()})
		}
	}
	if len(settled) == 0 {
		return nil
	}
	return a.store.PutLocal(localtable.Arrears, settled...)
}

// Review forgets those of nodes and tables that are gone. It returns the nodes that should now repair themselves,
// which is once they have had their hints.
func (a *Arrears) Review(isMember func(number uint64) bool) (behind []uint64, err error) {
	var void []Claim
	nodes, claims := map[uint64]bool{}, a.Claims()
	for _, c := range claims {
		if !isMember(c.Node) || a.store.Table(c.Table) == nil {
			void = append(void, c)
		} else if !c.IsSkipped() && a.hints.BytesFor(c.Node) == 0 {
			nodes[c.Node] = true
		}
	}
	return slices.Sorted(maps.Keys(nodes)), a.Settle(void)
}

// Count returns how many tables a member may lack writes to, as far as this node knows and hints do not cover: those
// that it repairs by itself, and those that wait for a repair to be asked for.
func (a *Arrears) Count(id uuid.UUID) (unasked, asked int) {
	mustAsk := map[schema.StorageID]bool{}
	for _, c := range a.Claims() {
		if c.Node == placement.Number(id) {
			mustAsk[c.Table] = mustAsk[c.Table] || c.IsSkipped()
		}
	}
	for _, isSkipped := range mustAsk {
		if isSkipped {
			asked++
		}
	}
	return len(mustAsk) - asked, asked
}

// HasMissed reports whether a node is known to lack a write that this one coordinated.
func (a *Arrears) HasMissed(number uint64) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for owed := range a.nonces {
		if owed.Node == number && owed.Cause&presumed == 0 {
			return true
		}
	}
	return a.hints.BytesFor(number) > 0
}
