package ring

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/replica"
)

// ErrStaleSchema refuses a request, with nothing stored, because its table changed after it was planned. Plan it again.
var ErrStaleSchema = engine.ErrStaleSchema

// DefaultPort is the port between nodes, which tools take for a part of a node's name, so a lone node gives it too.
const DefaultPort = 7000

// viewPatience is how long a read waits for its view to be built. It is less than a request may take.
const viewPatience = 10 * time.Second

// Decision looks at a partition's rows and returns the updates to make, stamped with that time, or none.
// The updates must not share the rows' bytes.
type Decision func(rows *mutation.Cursor, at clock.Micros) ([]mutation.Update, error)

// Read lends visit a cursor over the query's live rows. It returns visit's error, or else the one that cut them short.
func (r *Ring) Read(ctx context.Context, query *mutation.Query, level protocol.Consistency,
	visit func(*mutation.Cursor) error,
) error {
	switch {
	case level == protocol.Any:
		return failure.Invalidf("ANY ConsistencyLevel is only supported for writes")
	case level.IsSerial() && len(query.Keys) > 1:
		return failure.Invalidf("SERIAL/LOCAL_SERIAL consistency may only be requested for one partition at a time")
	}
	if err := r.replica.Store.AwaitView(ctx, query.Table, viewPatience); err != nil {
		return err
	}
	topo := r.cluster.Topology()
	if keyspace := topo.Schema[query.Table.Keyspace]; keyspace == nil {
		return ErrStaleSchema
	} else if !topo.IsAlone() {
		if isSerial(query, level) || !isHeldHere(topo, keyspace, query, termsOf(topo, level)) {
			return r.readReplicated(ctx, topo, query, level, visit)
		}
	} else if query.IsRange || len(query.Keys) > 0 {
		if err := r.solitude.assure(topo, query.Table, level); err != nil {
			return err
		}
	}
	// On a lone node every conditional write is whole before it is visible, so a serial read is a plain one.
	return r.localReadFailure(r.replica.Read(ctx, query, visit), topo, query.Table, level)
}

// isSerial reports whether a read needs Paxos. No condition is ever set on a view.
func isSerial(query *mutation.Query, level protocol.Consistency) bool {
	return level.IsSerial() && len(query.Keys) == 1 && query.Table.View == nil
}

func (r *Ring) readReplicated(ctx context.Context, topo *membership.Topology, query *mutation.Query, level protocol.Consistency,
	visit func(*mutation.Cursor) error,
) error {
	if query.IsRange || len(query.Keys) > 1 {
		parts := r.newFanOut(ctx, query, termsOf(topo, level))
		defer parts.stop() // even a panic must give its slots back
		err := r.replica.Visit(ctx, parts, query, visit)
		return r.readFailure(err, level, &parts.last)
	}
	if !isSerial(query, level) {
		return r.visitReading(r.newReading(ctx, query, termsOf(topo, level)), query, visit)
	}
	rows, err := r.readSerially(ctx, query, termsOf(topo, level))
	if err != nil {
		return err
	}
	return r.visitReading(rows, query, visit)
}

func (r *Ring) visitReading(rows *reading, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	return r.readFailure(r.replica.Visit(rows.ctx, rows, query, visit), rows.level, &rows.last)
}

// Write stores updates. It may reorder and edit them, and keeps none. Those of one partition key are atomic, and all are if
// isLogged or the node is alone.
func (r *Ring) Write(ctx context.Context, updates []mutation.Update, level protocol.Consistency, now clock.Seconds, isLogged bool) error {
	if level.IsSerial() {
		return failure.Invalidf("You must use conditional updates for serializable writes")
	}
	if len(updates) == 0 {
		return nil
	}
	if err := r.cluster.BeginWrite(); err != nil {
		return err
	}
	topo := r.cluster.Topology()
	updates = mutation.Coalesce(updates)
	for i := range updates {
		if err := r.checkWrite(topo, &updates[i], level); err != nil {
			return err
		}
	}
	if err := r.replica.Store.WithRoom(ctx, func() error { return r.replica.Store.CheckRoom(updates) }); err != nil {
		return err
	}
	if topo.IsAlone() {
		return replanned(r.replica.Write(updates, now, topo.TopologyEpoch))
	}
	return r.writeReplicated(ctx, topo, write{terms: termsOf(topo, level), updates: updates, writeType: writeSimple}, now, isLogged)
}

func (r *Ring) checkWrite(topo *membership.Topology, update *mutation.Update, level protocol.Consistency) error {
	table := update.Table
	switch {
	case level == protocol.Any && table.HasCounters():
		return failure.Invalidf("Consistency level ANY is not yet supported for counter table %s", table.Name)
	case topo.IsAlone():
		if err := r.solitude.assure(topo, table, level); err != nil {
			return err
		}
	case level == protocol.NodeLocal:
		return failure.Invalidf("NODE_LOCAL writes are not supported in a ring of several nodes")
	case topo.Schema.Table(table.Keyspace, table.Name) != table:
		return ErrStaleSchema
	}
	return r.replica.Store.CheckViewKeys(update)
}

// replanned has a lone node's write tried again if a second node was admitted before it had its lock.
func replanned(err error) error {
	if err != nil && errors.Is(err, replica.ErrMoved) {
		return ErrStaleSchema
	}
	return err
}

// CompareAndSet reads the query's one partition and stores what decide returns, with no other conditional write to it
// in between.
func (r *Ring) CompareAndSet(ctx context.Context, query *mutation.Query, serial, commit protocol.Consistency,
	decide Decision,
) error {
	if !serial.IsSerial() {
		return failure.Invalidf("Invalid consistency for conditional update. Must be one of SERIAL or LOCAL_SERIAL")
	}
	if commit.IsSerial() {
		return failure.Invalidf("%s is not supported as conditional update commit consistency. Use ANY if you mean "+
			`"make sure it is accepted but I don't care how many replicas commit it for non-SERIAL reads"`, commit)
	}
	if err := r.cluster.BeginWrite(); err != nil {
		return err
	}
	topo := r.cluster.Topology()
	if topo.Schema.Table(query.Table.Keyspace, query.Table.Name) != query.Table {
		return ErrStaleSchema
	}
	for _, level := range []protocol.Consistency{serial, commit} {
		if err := r.assureWrite(ctx, topo, query.Table, query.Keys[0].Token, level); err != nil {
			return err
		}
	}
	return r.replica.Store.WithRoom(ctx, func() error {
		if !topo.IsAlone() {
			return r.compareAndSetReplicated(ctx, query, termsOf(topo, serial), commit, decide)
		}
		err := r.replica.ReadThenWrite(ctx, query, topo.TopologyEpoch, r.checked(decide))
		return r.localReadFailure(replanned(err), topo, query.Table, serial)
	})
}

// checked adds to a decision the checks that Write makes of a client's values.
func (r *Ring) checked(decide Decision) Decision {
	return func(rows *mutation.Cursor, at clock.Micros) ([]mutation.Update, error) {
		updates, err := decide(rows, at)
		if err == nil && len(updates) > 0 {
			err = r.replica.Store.CheckRoom(updates)
		}
		for i := 0; i < len(updates) && err == nil; i++ {
			err = r.replica.Store.CheckViewKeys(&updates[i])
		}
		return updates, err
	}
}

// readFailure gives the errors that cut a read short the form in which a coordinator reports them.
func (r *Ring) readFailure(err error, level protocol.Consistency, last *poll) error {
	if err == nil {
		return nil
	}
	if len(last.demands) == 0 {
		return r.describeCut(err, level, 1, r.ownReplica())
	}
	return r.describeCut(err, level, last.demands[0].Required, last.Addresses(last.agreed))
}

// localReadFailure is readFailure for a read of this node alone.
func (r *Ring) localReadFailure(err error, topo *membership.Topology, table *schema.Table, level protocol.Consistency) error {
	if err == nil {
		return nil
	}
	return r.describeCut(err, level, r.solitude.required(topo, table, level), r.ownReplica())
}

func (r *Ring) ownReplica() []netip.AddrPort {
	if own := r.Local().Ring; own.IsValid() {
		return []netip.AddrPort{own}
	}
	return []netip.AddrPort{netip.AddrPortFrom(r.address, DefaultPort)}
}

func (r *Ring) describeCut(err error, level protocol.Consistency, required int, replicas []netip.AddrPort) error {
	counts := failure.Replicas{Consistency: uint16(level), Required: required}
	switch {
	case errors.Is(err, mutation.ErrTooManyTombstones):
		return replicaFailure(counts, replicas, failure.ReasonTooManyTombstones)
	case errors.Is(err, context.DeadlineExceeded):
		return timeout(counts)
	case errors.Is(err, ErrStaleSchema):
		r.replica.Store.AwaitAlter()
	}
	return err
}
