package replica

import (
	"context"
	"errors"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/rpc"
)

// ProposerPatience is how long a proposer is given to commit.
const ProposerPatience = 2 * rpc.WriteTimeout

// Handlers serves the verbs that need nothing but the replica.
func (r *Replica) Handlers() map[rpc.Verb]rpc.Handler {
	return map[rpc.Verb]rpc.Handler{
		rpc.VerbWrite: {Run: r.serveWrite, IsQuick: rpc.Always, Stores: true, AwaitsSync: true},
		rpc.VerbRead:  {Run: r.ServeRead, IsQuick: isQuickRead},
		rpc.VerbUnpin: {Run: r.serveUnpin, IsQuick: rpc.Always, AnyEpoch: true},
	}
}

// Now is the time by which cells expire.
func (r *Replica) Now() clock.Seconds { return clock.Seconds(r.Clock.Now().Unix()) }

// ParseSound returns updates that may be stored, at least one.
func (r *Replica) ParseSound(encoded []byte, mayLead bool) ([]mutation.Update, error) {
	updates, err := codec.ParseUpdates(encoded, r.Store.Table)
	if err != nil {
		return nil, err
	} else if len(updates) == 0 {
		return nil, packed.ErrMalformed
	}
	return updates, codec.Check(updates, mayLead)
}

// WriteEncoded stores updates under whatever definitions their tables have now. Cells name their columns by ID, so
// that is sound.
func (r *Replica) WriteEncoded(encoded []byte, topology uint64) error {
	return UntilCurrent(func() error {
		updates, err := r.ParseSound(encoded, false)
		if err != nil {
			return err
		}
		return r.Write(updates, 0, topology)
	})
}

// UntilCurrent repeats work, which must look its tables up afresh, for as long as they are altered under it.
func UntilCurrent(work func() error) error {
	for {
		if err := work(); !errors.Is(err, engine.ErrStaleSchema) {
			return err
		}
	}
}

// IsOutdated reports whether this node's replica refused a request, with nothing done, for the state that it was made for.
func IsOutdated(err error) bool {
	return errors.Is(err, ErrMoved) || errors.Is(err, codec.ErrUnknownTable) || errors.Is(err, engine.ErrStaleSchema)
}

// CheckProposal refuses an update that is not of that partition alone.
func (r *Replica) CheckProposal(table *schema.Table, key mutation.PartitionKey, encoded []byte) error {
	switch {
	case table == nil:
		return codec.ErrUnknownTable
	case !codec.IsKeyOf(table, key):
		return packed.ErrMalformed
	case len(encoded) == 0:
		return nil
	}
	updates, err := r.ParseSound(encoded, false)
	if err == nil && (len(updates) != 1 || updates[0].Table.Storage != table.Storage || updates[0].Key.Compare(key) != 0) {
		return packed.ErrMalformed
	}
	return err
}

func (r *Replica) serveWrite(_ context.Context, in *rpc.Request) error {
	return r.WriteEncoded(in.Rest, in.Topology)
}

// PageRequest asks a replica for a page of about so many rows.
type PageRequest struct {
	Query *mutation.Query
	Rows  int
	Pin   Pin
}

// Append starts with whether the page is quick to read, so that the replica need not parse the rest to know.
func (p *PageRequest) Append(dst []byte, withPin bool) []byte {
	dst = packed.AppendBool(dst, !p.Query.IsRange && len(p.Query.Lookups) == 0)
	dst = codec.AppendQuery(packed.AppendUint(dst, uint64(p.Rows)), p.Query)
	if withPin {
		dst = packed.AppendUint(packed.AppendFixed(dst, p.Pin.ID), uint64(p.Pin.Use))
	}
	return dst
}

func isQuickRead(in *rpc.Request) bool { return len(in.Rest) > 0 && in.Rest[0] != 0 }

// ServeRead answers a PageRequest.
func (r *Replica) ServeRead(ctx context.Context, in *rpc.Request) error {
	isQuick, rows := in.Bool(), int(min(in.Uint(), codec.MaxPageRows))
	query, err := codec.ParseQuery(&in.Reader, r.Store.Table)
	if err != nil {
		return err
	}
	if !isQuick {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, rpc.RangeTimeout)
		defer cancel()
	}
	if !in.More() {
		in.Out, err = r.AppendPage(ctx, in.Out, query, rows, in.Topology)
		return err
	}
	pin := Pin{ID: in.Fixed(), Use: PinUse(in.Uint())}
	if in.Err() != nil {
		return in.Err()
	}
	in.Out, err = r.AppendPinnedPage(ctx, in.Out, query, rows, in.Topology, pin)
	return err
}

func (r *Replica) serveUnpin(_ context.Context, in *rpc.Request) error {
	r.Unpin(in.Fixed())
	return in.Err()
}

// IsUnpinned reports whether an error, which may be from another node, is ErrUnpinned.
func IsUnpinned(err error) bool {
	return failure.From(err).Message == ErrUnpinned.Error()
}
