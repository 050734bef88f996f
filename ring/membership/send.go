package membership

import (
	"context"
	"errors"

	"github.com/cassd/cassd/ring/rpc"
)

func (c *Cluster) headerFor(topo *Topology, verb rpc.Verb, to uint64) rpc.Header {
	return rpc.Header{Verb: verb, From: c.Number(), To: to, Epoch: topo.Epoch, Topology: topo.TopologyEpoch}
}

// send never waits, and does not keep the body. done, which may be nil, has the duties of a rpc.Done.
func (c *Cluster) send(topo *Topology, to *peer, call rpc.Call, done rpc.Done) {
	client := to.quick
	if call.IsBulk {
		client = to.bulk
	}
	var buffer [rpc.MaxHeaderBytes]byte
	head := c.headerFor(topo, call.Verb, to.number).Append(buffer[:0])
	if done == nil {
		client.Call(head, call.Body, 0, nil)
		return
	}
	client.Call(head, call.Body, call.Timeout, func(reply []byte, err error) {
		reply, err = rpc.ParseReply(reply, err)
		if err != nil {
			if outdated, is := errors.AsType[*rpc.OutdatedError](err); is {
				c.lag(to.source(outdated.Epoch))
			} else if errors.Is(err, rpc.ErrStranger) {
				client.HangUp() // so that the next call goes to wherever the peer has been heard from since
			}
		}
		done(reply, err)
	})
}

// Send is send for the peer at a place.
func (c *Cluster) Send(topo *Topology, place int, call rpc.Call, done rpc.Done) {
	c.send(topo, topo.peers[place], call, done)
}

// Ask sends a call and waits for its reply.
func (c *Cluster) Ask(ctx context.Context, topo *Topology, place int, call rpc.Call) ([]byte, error) {
	return rpc.AwaitReply(ctx, func(done rpc.Done) { c.Send(topo, place, call, done) })
}

// askAt is Ask for a node that need not be a peer, on a connection of its own.
func (c *Cluster) askAt(ctx context.Context, address string, number uint64, call rpc.Call) ([]byte, error) {
	client := rpc.NewClient(c.network, func() string { return address }, func() {})
	defer client.Close()
	head := c.headerFor(c.Topology(), call.Verb, number).Append(nil)
	return rpc.ParseReply(rpc.AwaitReply(ctx, func(done rpc.Done) { client.Call(head, call.Body, call.Timeout, done) }))
}
