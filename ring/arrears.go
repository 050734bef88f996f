package ring

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/placement"
)

// An arrear records that a node may lack writes to a table for which no hint exists. It stays with the node that found
// that out, and holds back its horizon, until a repair which began later has covered the table.
type arrear struct {
	Node  uint64           `json:"node"`
	Table schema.StorageID `json:"table"`
	Cause cause            `json:"cause"`
}

// cause is a set of bits, which are stored. With none, a write had no room among the hints.
type cause uint8

const (
	skipped  cause = 1 << iota // by the HintPolicy, so the repair must be asked for
	presumed                   // this node knows of no write of its own that was missed
)

func (a arrear) isSkipped() bool { return a.Cause&skipped != 0 }

const arrearKeyBytes = 8 + 4 + 1

func (a arrear) key() []byte {
	return append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, a.Node), uint32(a.Table)), byte(a.Cause))
}

func parseArrear(key []byte) arrear {
	return arrear{binary.BigEndian.Uint64(key), schema.StorageID(binary.BigEndian.Uint32(key[8:])), cause(key[12])}
}

// claim is an arrear as it stood when a repair began. Each further miss gives it another mark.
type claim struct {
	arrear
	Mark uint64 `json:"mark"`
}

type arrearsLedger struct {
	mutex sync.Mutex
	marks map[arrear]uint64
	// unshared are the skipped ones that other nodes have yet to be told of.
	unshared []arrear
	// departure is the latest of the ring's that has been made up for.
	departure uint64
	isLoaded  bool
}

// stopKey is stored while a node is stopped, if it had dealt with every write. Its value is the ledger's departure.
var stopKey = []byte("stop")

// loadOwed reads what this node owes to others. After a crash that is unknown: writes were on their way, hints were not
// yet on the disk, and a power cut takes the node's own last second too.
func (r *Ring) loadOwed(stored *view) error {
	if err := r.countHints(); err != nil {
		return err
	}
	ledger, wasStopped := &r.arrears, false
	ledger.marks, ledger.departure = map[arrear]uint64{}, stored.DepartureEpoch
	err := r.Store().ScanLocal(localtable.Arrears, nil, func(key, value []byte) bool {
		if len(key) == arrearKeyBytes {
			ledger.marks[parseArrear(key)] = rand.Uint64()
		} else {
			ledger.departure, wasStopped = (&packed.Reader{Rest: value}).Fixed(), true
		}
		return true
	})
	if err == nil && !stored.IsAlone() {
		r.Store().SetHorizon(dawn)
		if !wasStopped {
			err = r.presumeMissed(stored, numbers(stored.Nodes)...)
		}
		err = errors.Join(err, r.Store().PutLocal(localtable.Arrears, engine.Entry{Key: stopKey}), r.Store().SyncToDisk())
	}
	ledger.isLoaded = err == nil
	return err
}

// recordStop must come after the last call to another node has ended, and so has left its hint.
func (r *Ring) recordStop() error {
	if !r.arrears.isLoaded || r.State().IsAlone() {
		return nil
	}
	return r.Store().PutLocal(localtable.Arrears, engine.Entry{Key: stopKey, Value: packed.AppendFixed(nil, r.arrears.departure)})
}

// owe records that some nodes have missed writes to some tables, and reports whether any of that is news.
func (r *Ring) owe(nodes []uint64, tables []schema.StorageID, why cause) (isNew bool, err error) {
	r.arrears.mutex.Lock()
	defer r.arrears.mutex.Unlock()
	var added []engine.Entry
	for _, node := range nodes {
		for _, table := range tables {
			owed := arrear{node, table, why}
			if _, isKnown := r.arrears.marks[owed]; !isKnown {
				added = append(added, engine.Entry{Key: owed.key(), Value: []byte{}})
				if why == skipped {
					r.arrears.unshared = append(r.arrears.unshared, owed)
				}
			}
			r.arrears.marks[owed] = rand.Uint64()
		}
	}
	if len(added) == 0 {
		return false, nil
	}
	return true, r.Store().PutLocal(localtable.Arrears, added...)
}

// presumeMissed is owe for every table, when there is no telling what was missed.
func (r *Ring) presumeMissed(v *view, nodes ...uint64) error {
	var tables []schema.StorageID
	for _, table := range v.storedTables() {
		tables = append(tables, table.Storage)
	}
	why := presumed
	if r.config.Hints.Disabled {
		why |= skipped
	}
	_, err := r.owe(nodes, tables, why)
	return err
}

// shareSkipped has the live nodes hold this one's new skipped arrears too. They are the ones from which the stale node
// could take the writes, and so it learns to leave those tables alone even if this node is down or gone by then.
func (r *Ring) shareSkipped(v *view) error {
	r.arrears.mutex.Lock()
	unshared := r.arrears.unshared
	r.arrears.unshared = nil
	r.arrears.mutex.Unlock()
	if len(unshared) == 0 {
		return nil
	}
	body, err := json.Marshal(unshared)
	if err != nil {
		return err
	}
	for place := range (v.live() &^ v.self).Places() {
		r.send(v, v.peers[place], call{kind: kindSkipped, body: body}, nil)
	}
	return nil
}

func (r *Ring) serveSkipped(_ context.Context, in *incoming) error {
	var shared []arrear
	if err := in.decode(&shared); err != nil {
		return err
	}
	for _, owed := range shared {
		if _, err := r.owe([]uint64{owed.Node}, []schema.StorageID{owed.Table}, skipped|presumed); err != nil {
			return err
		}
	}
	return r.Store().SyncToDisk()
}

func (l *arrearsLedger) claims() (all []claim) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for owed, mark := range l.marks {
		all = append(all, claim{owed, mark})
	}
	return all
}

// settle forgets the arrears that are still as they were claimed.
func (r *Ring) settle(claims []claim) error {
	r.arrears.mutex.Lock()
	defer r.arrears.mutex.Unlock()
	var settled []engine.Entry
	for _, c := range claims {
		if mark, isOwed := r.arrears.marks[c.arrear]; isOwed && mark == c.Mark {
			delete(r.arrears.marks, c.arrear)
			settled = append(settled, engine.Entry{Key: c.key()})
		}
	}
	if len(settled) == 0 {
		return nil
	}
	return r.Store().PutLocal(localtable.Arrears, settled...)
}

// reviewArrears forgets those of nodes and tables that are gone. It returns the nodes that should now repair themselves,
// which is once they have had their hints.
func (r *Ring) reviewArrears() (behind []uint64, err error) {
	var void []claim
	nodes, claims := map[uint64]bool{}, r.arrears.claims()
	for _, c := range claims {
		if r.view().placeOf(c.Node) < 0 || r.Store().Table(c.Table) == nil {
			void = append(void, c)
		} else if !c.isSkipped() && r.hints.bytesFor(c.Node) == 0 {
			nodes[c.Node] = true
		}
	}
	return slices.Sorted(maps.Keys(nodes)), r.settle(void)
}

// Arrears returns how many tables a member may lack writes to, as far as this node knows and hints do not cover: those
// that it repairs by itself, and those that wait for a repair to be asked for.
func (r *Ring) Arrears(id uuid.UUID) (unasked, asked int) {
	mustAsk := map[schema.StorageID]bool{}
	for _, c := range r.arrears.claims() {
		if c.Node == placement.Number(id) {
			mustAsk[c.Table] = mustAsk[c.Table] || c.isSkipped()
		}
	}
	for _, isSkipped := range mustAsk {
		if isSkipped {
			asked++
		}
	}
	return len(mustAsk) - asked, asked
}

// hasMissed reports whether a node is known to lack a write that this one coordinated.
func (r *Ring) hasMissed(number uint64) bool {
	r.arrears.mutex.Lock()
	defer r.arrears.mutex.Unlock()
	for owed := range r.arrears.marks {
		if owed.Node == number && owed.Cause&presumed == 0 {
			return true
		}
	}
	return r.hints.bytesFor(number) > 0
}

// serveArrears settles the claims that it is given, and answers with the rest.
func (r *Ring) serveArrears(_ context.Context, in *incoming) error {
	var repaired []claim
	if err := in.decode(&repaired); err != nil {
		return err
	}
	if err := r.settle(repaired); err != nil {
		return err
	}
	rest, err := json.Marshal(r.arrears.claims())
	in.out = append(in.out, rest...)
	return err
}

// exchangeClaims tells every live node which claims a repair has met, and returns those that they still have, and who
// answered. A node that does not keeps its own, for a later repair.
func (r *Ring) exchangeClaims(ctx context.Context, v *view, repaired []claim) ([]claim, placement.Set, error) {
	body, err := json.Marshal(repaired)
	if err = errors.Join(err, r.settle(repaired)); err != nil {
		return nil, 0, err
	}
	others, open := v.live()&^v.self, r.arrears.claims()
	p := newPoll(v, nil, others)
	for place := range others.Places() {
		r.send(v, v.peers[place], call{kind: kindArrears, body: body, timeout: transferTimeout, isBulk: true}, p.expect(place))
	}
	for p.pending != 0 {
		var theirs []claim
		if answer := p.next(ctx, nil); answer.err == nil && json.Unmarshal(answer.body, &theirs) == nil {
			open = append(open, theirs...)
			p.agreed |= placement.Only(answer.place)
		}
	}
	return open, p.agreed, ctx.Err()
}

// reportRepaired settles the claims that a repair has met, once what it brought is on the disk.
func (r *Ring) reportRepaired(ctx context.Context, v *view, repaired []claim) error {
	if err := r.Store().SyncToDisk(); err != nil || len(repaired) == 0 {
		return err
	}
	_, _, err := r.exchangeClaims(ctx, v, repaired)
	return err
}
