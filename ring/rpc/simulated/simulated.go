// Package simulated is a network inside one process, which can be partitioned and can drop, delay and repeat frames.
// It is a part of the server, not a supported API.
package simulated

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/cassd/cassd/ring/rpc"
)

// Weather is what befalls each frame. The zero value delivers all, at once and in order.
type Weather struct {
	Drop, Repeat float64 // probabilities
	// A frame takes up to Delay, and one in Lingering takes up to a hundred times that.
	Delay     time.Duration
	Lingering float64
	// BytesPerSecond, unless it is zero, is what each connection carries each way.
	BytesPerSecond int
}

// World is the nodes' surroundings. It is safe for concurrent use.
type World struct {
	mutex   sync.Mutex
	random  *rand.Rand
	weather Weather
	hosts   map[string]*Host
	cut     map[[2]string]bool
	conns   map[*conn]bool
}

// NewWorld returns a calm world. The seed decides the fate of frames in bad weather.
func NewWorld(seed uint64) *World {
	return &World{
		random: rand.New(rand.NewPCG(seed, 0)), hosts: map[string]*Host{}, cut: map[[2]string]bool{}, conns: map[*conn]bool{},
	}
}

// SetWeather changes what befalls the frames that are sent from now on.
func (w *World) SetWeather(weather Weather) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.weather = weather
}

// Silence loses every frame from one address to another, and tells neither.
func (w *World) Silence(from, to string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.cut[[2]string{from, to}] = true
}

// Sever silences two addresses both ways, and ends their connections, so that each sees at once that the other is gone.
func (w *World) Sever(a, b string) {
	w.Silence(a, b)
	w.Silence(b, a)
	w.endConns(func(c *conn) bool { return c.from.address == a && c.to.address == b })
}

// Heal undoes every Silence and Sever.
func (w *World) Heal() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	clear(w.cut)
}

func (w *World) endConns(matches func(*conn) bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for c := range w.conns {
		if matches(c) {
			c.end()
			delete(w.conns, c)
		}
	}
}

// Host is one node's rpc.Network.
type Host struct {
	world     *World
	address   string
	accept    func(rpc.Connection)
	isGone    bool
	accepting sync.WaitGroup
}

// Host returns a network for a node at an address, of the form HOST:PORT.
func (w *World) Host(address string) *Host { return &Host{world: w, address: address} }

// Serve implements rpc.Network.
func (h *Host) Serve(accept func(rpc.Connection)) {
	h.world.mutex.Lock()
	defer h.world.mutex.Unlock()
	h.accept, h.world.hosts[h.address] = accept, h
}

// Unplug ends the host's connections, and lets it have no more.
func (h *Host) Unplug() {
	h.world.mutex.Lock()
	h.isGone = true
	h.world.mutex.Unlock()
	h.world.endConns(func(c *conn) bool { return c.from == h || c.to == h })
}

// Close implements rpc.Network.
func (h *Host) Close() {
	h.Unplug()
	h.accepting.Wait()
}

// Dial implements rpc.Network.
func (h *Host) Dial(_ context.Context, address string) (rpc.Connection, error) {
	w := h.world
	w.mutex.Lock()
	defer w.mutex.Unlock()
	other := w.hosts[address]
	if h.isGone || w.cut[[2]string{h.address, address}] {
		return nil, errors.New("no route to host")
	}
	if other == nil || other.isGone {
		return nil, syscall.ECONNREFUSED
	}
	ctx, end := context.WithCancel(context.Background())
	out, back := make(chan []byte, bufferedFrames), make(chan []byte, bufferedFrames)
	near := &conn{from: h, to: other, ctx: ctx, end: end, out: out, in: back}
	far := &conn{from: other, to: h, ctx: ctx, end: end, out: back, in: out}
	w.conns[near], w.conns[far] = true, true
	other.accepting.Go(func() {
		other.accept(far)
		far.Close()
	})
	return near, nil
}

const bufferedFrames = 256

// conn is one end of a connection.
type conn struct {
	from, to *Host
	ctx      context.Context
	end      context.CancelFunc
	out, in  chan []byte
	// busyUntil is when the frames that have been sent will have left. The world's mutex guards it.
	busyUntil time.Time
}

func (c *conn) Send(frame []byte) error {
	for _, delay := range c.fate(len(frame)) {
		deliver := func() {
			select {
			case c.out <- slices.Clone(frame):
			case <-c.ctx.Done():
			}
		}
		if delay == 0 {
			deliver()
		} else {
			time.AfterFunc(delay, deliver)
		}
	}
	return c.ctx.Err()
}

// fate returns the delay of each copy that arrives.
func (c *conn) fate(bytes int) (delays []time.Duration) {
	w := c.from.world
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if c.ctx.Err() != nil || w.cut[[2]string{c.from.address, c.to.address}] || w.random.Float64() < w.weather.Drop {
		return nil
	}
	var queued time.Duration
	if rate := w.weather.BytesPerSecond; rate > 0 {
		queued = max(time.Until(c.busyUntil), 0) + time.Duration(bytes)*time.Second/time.Duration(rate)
		c.busyUntil = time.Now().Add(queued)
	}
	for more := true; more; more = w.random.Float64() < w.weather.Repeat {
		longest := w.weather.Delay
		if w.random.Float64() < w.weather.Lingering {
			longest *= 100
		}
		delays = append(delays, queued+time.Duration(w.random.Float64()*float64(longest)))
	}
	return delays
}

func (c *conn) Receive() ([]byte, error) {
	select {
	case frame := <-c.in:
		return frame, nil
	case <-c.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (c *conn) Close() { c.from.world.endConns(func(other *conn) bool { return other.ctx == c.ctx }) }
