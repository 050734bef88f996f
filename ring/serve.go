package ring

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// catchUpTimeout is how long a request waits for this node to reach the state that it was made for.
const catchUpTimeout = 5 * time.Second

var errBehind = failure.Newf(failure.Server, "The replica has not caught up with the ring")

// incoming is another node's request.
type incoming struct {
	header
	packed.Reader
	// out is the reply so far, to which a handler appends.
	out []byte
}

type handler struct {
	run func(*Ring, context.Context, *incoming) error
	// isQuick is nil for a kind that always needs a goroutine.
	isQuick func(*incoming) bool
	// writes holds the reply back until the log has been synced.
	writes bool
	// anyEpoch is for the kinds by which a node catches up, and anyCaller for those of a node that is not a member yet.
	anyEpoch, anyCaller bool
}

func always(*incoming) bool { return true }

func handlerOf(k kind) handler {
	switch k {
	case kindProbe:
		return handler{run: (*Ring).serveProbe, isQuick: always, anyEpoch: true, anyCaller: true}
	case kindEcho:
		return handler{run: (*Ring).serveEcho, isQuick: always, anyEpoch: true}
	case kindJoin:
		return handler{run: (*Ring).serveJoin, anyEpoch: true, anyCaller: true}
	case kindPing:
		return handler{run: (*Ring).servePing, anyEpoch: true}
	case kindState:
		return handler{run: (*Ring).serveState, anyEpoch: true}
	case kindRaft:
		return handler{run: (*Ring).serveRaft, isQuick: always, anyEpoch: true}
	case kindWrite:
		return handler{run: (*Ring).serveWrite, isQuick: always, writes: true}
	case kindLead:
		return handler{run: (*Ring).serveLead, writes: true}
	case kindLogBatch:
		return handler{run: (*Ring).serveLogBatch, isQuick: always, writes: true}
	case kindForgetBatch:
		return handler{run: (*Ring).serveForgetBatch, isQuick: always}
	case kindRead:
		return handler{run: (*Ring).serveRead, isQuick: isQuickRead}
	case kindUnpin:
		return handler{run: (*Ring).serveUnpin, isQuick: always, anyEpoch: true}
	case kindCompare:
		return handler{run: (*Ring).serveCompare}
	case kindPrepare, kindPropose, kindSyncedPeek:
		return handler{run: (*Ring).serveBallot}
	case kindPeek:
		return handler{run: (*Ring).serveBallot, isQuick: always}
	case kindCommit, kindForeignCommit:
		return handler{run: (*Ring).serveCommit}
	case kindArrears:
		return handler{run: (*Ring).serveArrears}
	case kindSkipped:
		return handler{run: (*Ring).serveSkipped}
	case kindBallots:
		return handler{run: (*Ring).serveBallots}
	}
	return handler{}
}

// handle is the rpc.Server.
func (r *Ring) handle(request, spare []byte) rpc.Answer {
	in := &incoming{Reader: packed.Reader{Rest: request}}
	in.header = parseHeader(&in.Reader)
	h, v := handlerOf(in.kind), r.view()
	switch {
	case in.Err() != nil || h.run == nil:
		return r.refuse(in, packed.ErrMalformed)
	case in.to != placement.Number(r.id) && !h.anyCaller:
		return rpc.Answer{Reply: []byte{replyStranger}}
	case in.epoch > v.Epoch && !h.anyEpoch:
		if sender := v.peerOf(in.from); sender != nil {
			r.lag(sender.source(in.epoch))
		}
	case h.isQuick != nil && h.isQuick(in):
		return r.answer(r.ctx, h, in, spare)
	}
	return rpc.Answer{Later: func(ctx context.Context) rpc.Answer {
		if !h.anyEpoch && !r.reach(ctx, in.epoch) {
			return rpc.Answer{Reply: appendFailure(errBehind)}
		}
		return r.answer(ctx, h, in, nil)
	}}
}

// reach reports whether this node has got to an epoch soon enough.
func (r *Ring) reach(ctx context.Context, epoch uint64) bool {
	hasReached := func() bool { return r.State().Epoch >= epoch }
	return hasReached() || r.awaitFor(ctx, catchUpTimeout, hasReached)
}

func (r *Ring) answer(ctx context.Context, h handler, in *incoming, spare []byte) rpc.Answer {
	in.out = spare[:0]
	in.out = append(in.out, replyDone)
	if h.writes || in.kind == kindPrepare || in.kind == kindPropose || in.kind == kindCommit || in.kind == kindForeignCommit {
		if err := r.beginStoring(); err != nil {
			return r.refuse(in, err)
		}
	}
	if err := r.contained(func() error { return h.run(r, ctx, in) }); err != nil {
		return r.refuse(in, err)
	}
	return rpc.Answer{Reply: in.out, Wrote: h.writes}
}

func (r *Ring) refuse(in *incoming, err error) rpc.Answer {
	if isOutdated(err) {
		r.Store().AwaitAlter()
		if epoch := r.State().Epoch; epoch > in.epoch {
			return rpc.Answer{Reply: packed.AppendUint([]byte{replyOutdated}, epoch)}
		}
	}
	if _, isKnown := errors.AsType[*failure.Error](err); !isKnown && !errors.Is(err, context.Canceled) {
		r.own.failures.Do(func() { r.logger.Error("Another node's request failed", "kind", int(in.kind), "error", err) })
	}
	return rpc.Answer{Reply: appendFailure(err)}
}

// isOutdated reports whether this node's replica refused a request, with nothing done, for the state that it was made for.
func isOutdated(err error) bool {
	return errors.Is(err, replica.ErrMoved) || errors.Is(err, codec.ErrUnknownTable) || errors.Is(err, ErrStaleSchema)
}

// asReply gives the error of a call to this node's own replica the form that another's would have.
func (r *Ring) asReply(err error) error {
	if err != nil && isOutdated(err) {
		r.Store().AwaitAlter()
		return &outdatedError{r.State().Epoch}
	}
	return err
}

func appendFailure(err error) []byte {
	encoded, _ := json.Marshal(failure.From(err)) // it has nothing that JSON cannot hold
	return append([]byte{replyFailed}, encoded...)
}

func (in *incoming) decode(into any) error {
	if err := json.Unmarshal(in.Rest, into); err != nil {
		return fmt.Errorf("%w: %w", packed.ErrMalformed, err)
	}
	return nil
}

func (r *Ring) serveState(_ context.Context, in *incoming) error {
	state, err := r.encodeState()
	in.out = append(in.out, state...)
	return err
}

func (r *Ring) serveRaft(_ context.Context, in *incoming) error {
	if group := r.group.Load(); group != nil && r.isAcceptedBy(r.view().peerOf(in.from)) {
		return group.Receive(in.from, in.Rest)
	}
	return nil
}
