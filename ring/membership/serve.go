package membership

import (
	"context"
	"errors"
	"time"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// catchUpTimeout is how long a request waits for this node to reach the state that it was made for.
const catchUpTimeout = 5 * time.Second

var errBehind = failure.Newf(failure.Server, "The replica has not caught up with the ring")

func (c *Cluster) ownHandlers() map[rpc.Verb]rpc.Handler {
	return map[rpc.Verb]rpc.Handler{
		rpc.VerbProbe: {Run: c.discoverer.serveProbe, IsQuick: rpc.Always, AnyEpoch: true, AnyCaller: true},
		rpc.VerbJoin:  {Run: c.serveJoin, AnyEpoch: true, AnyCaller: true},
		rpc.VerbPing:  {Run: c.servePing, AnyEpoch: true},
		rpc.VerbEcho:  {Run: c.serveEcho, IsQuick: rpc.Always, AnyEpoch: true},
		rpc.VerbState: {Run: c.serveState, AnyEpoch: true},
		rpc.VerbRaft:  {Run: c.serveRaft, IsQuick: rpc.Always, AnyEpoch: true},
	}
}

// Register adds the handlers of some verbs. It must precede Start.
func (c *Cluster) Register(handlers map[rpc.Verb]rpc.Handler) {
	for verb, handler := range handlers {
		c.handlers[verb] = handler
	}
}

// Handle gives a request to its verb's handler, once this node has the state that it was made for.
func (c *Cluster) Handle(request, spare []byte) rpc.Answer {
	in := rpc.ParseRequest(request)
	h, topo := &c.handlers[in.Verb], c.Topology()
	switch {
	case in.Err() != nil || h.Run == nil:
		return c.refuse(in, packed.ErrMalformed)
	case in.To != c.Number() && !h.AnyCaller:
		return rpc.Answer{Reply: rpc.StrangerReply()}
	case in.Epoch > topo.Epoch && !h.AnyEpoch:
		if sender := topo.peerOf(in.From); sender != nil {
			c.lag(sender.source(in.Epoch))
		}
	case h.IsQuick != nil && h.IsQuick(in):
		return c.answer(c.duties.Context(), h, in, spare)
	}
	return rpc.Answer{Later: func(ctx context.Context) rpc.Answer {
		if !h.AnyEpoch && !c.Reach(ctx, in.Epoch) {
			return rpc.Answer{Reply: rpc.FailureReply(errBehind)}
		}
		return c.answer(ctx, h, in, nil)
	}}
}

// Reach reports whether this node has got to an epoch soon enough.
func (c *Cluster) Reach(ctx context.Context, epoch uint64) bool {
	hasReached := func() bool { return c.State().Epoch >= epoch }
	return hasReached() || c.duties.AwaitFor(ctx, catchUpTimeout, hasReached)
}

func (c *Cluster) answer(ctx context.Context, h *rpc.Handler, in *rpc.Request, spare []byte) rpc.Answer {
	in.Out = rpc.DoneReply(spare)
	if h.Stores {
		if err := c.beginStoring(); err != nil {
			return c.refuse(in, err)
		}
	}
	if err := c.duties.Contained(func() error { return h.Run(ctx, in) }); err != nil {
		return c.refuse(in, err)
	}
	return rpc.Answer{Reply: in.Out, Wrote: h.AwaitsSync}
}

func (c *Cluster) refuse(in *rpc.Request, err error) rpc.Answer {
	if replica.IsOutdated(err) {
		c.store.AwaitAlter()
		if epoch := c.State().Epoch; epoch > in.Epoch {
			return rpc.Answer{Reply: rpc.OutdatedReply(epoch)}
		}
	}
	if _, isKnown := errors.AsType[*failure.Error](err); !isKnown && !errors.Is(err, context.Canceled) {
		c.own.failures.Do(func() { c.logger.Error("Another node's request failed", "kind", int(in.Verb), "error", err) })
	}
	return rpc.Answer{Reply: rpc.FailureReply(err)}
}

// AsReply gives the error of a call to this node's own replica the form that another's would have.
func (c *Cluster) AsReply(err error) error {
	if err != nil && replica.IsOutdated(err) {
		c.store.AwaitAlter()
		return &rpc.OutdatedError{Epoch: c.State().Epoch}
	}
	return err
}

func (c *Cluster) serveState(_ context.Context, in *rpc.Request) error {
	state, err := c.encodeState()
	in.Out = append(in.Out, state...)
	return err
}

func (c *Cluster) serveRaft(_ context.Context, in *rpc.Request) error {
	if group := c.group.Load(); group != nil && c.isAcceptedBy(c.Topology().peerOf(in.From)) {
		return group.Receive(in.From, in.Rest)
	}
	return nil
}
