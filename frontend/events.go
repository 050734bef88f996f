package frontend

import (
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/ring/membership"
)

// maxQueuedEvents is how far a client may fall behind before it is disconnected. A driver reloads the schema when it
// reconnects, whereas a dropped event would leave it wrong for good.
const maxQueuedEvents = 1024

// subscription carries events to one connection.
type subscription struct {
	types atomic.Pointer[[]primitive.EventType]
	queue chan message.Event
	ended chan struct{}
}

// SchemaChanged tells every registered client of a change, and waits for none.
func (s *Server) SchemaChanged(change *message.SchemaChangeEvent) { s.publish(change) }

// MemberChanged is SchemaChanged for what becomes of another node.
func (s *Server) MemberChanged(change membership.MemberChange, client netip.AddrPort) {
	address := &primitive.Inet{Addr: client.Addr().AsSlice(), Port: int32(client.Port())}
	switch change {
	case membership.MemberAdded:
		s.publish(&message.TopologyChangeEvent{ChangeType: primitive.TopologyChangeTypeNewNode, Address: address})
	case membership.MemberRemoved:
		s.publish(&message.TopologyChangeEvent{ChangeType: primitive.TopologyChangeTypeRemovedNode, Address: address})
	case membership.MemberUp:
		s.publish(&message.StatusChangeEvent{ChangeType: primitive.StatusChangeTypeUp, Address: address})
	case membership.MemberDown:
		s.publish(&message.StatusChangeEvent{ChangeType: primitive.StatusChangeTypeDown, Address: address})
	}
}

func (s *Server) publish(event message.Event) {
	for _, c := range s.openConnections() {
		if events := c.events.Load(); events != nil && slices.Contains(*events.types.Load(), event.GetEventType()) {
			select {
			case events.queue <- event:
			default:
				c.disconnect()
			}
		}
	}
}

// EventsMissed disconnects every registered client, whose driver then reloads the schema.
func (s *Server) EventsMissed() {
	for _, c := range s.openConnections() {
		if c.events.Load() != nil {
			c.stopReading()
		}
	}
}

// subscribe starts the delivery of events, or adds to their types.
func (c *connection) subscribe(types []primitive.EventType) {
	if events := c.events.Load(); events != nil {
		events.types.Store(new(slices.Compact(slices.Sorted(slices.Values(slices.Concat(*events.types.Load(), types))))))
		return
	}
	events := &subscription{queue: make(chan message.Event, maxQueuedEvents), ended: make(chan struct{})}
	events.types.Store(&types)
	c.events.Store(events)
	reply := c.replyTo(wire.Header{Stream: wire.EventStream})
	c.workers.Go(func() {
		for {
			select {
			case event := <-events.queue:
				c.send(&replies{frames: reply.AppendEvent(nil, event)})
			case <-events.ended:
				return
			}
		}
	})
}

func (c *connection) unsubscribe() {
	if events := c.events.Swap(nil); events != nil {
		close(events.ended)
	}
}
