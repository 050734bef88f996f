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

	"github.com/cassd/cassd/ring/link"
)

// Weather is what befalls each frame. The zero value delivers all, at once and in order.
type Weather struct {
	Drop, Repeat float64 // probabilities
	// A frame takes up to Delay, and one in Lingering takes up to a hundred times that.
	Delay     time.Duration
	Lingering float64
	// BytesPerSecond, unless it is zero, is what each pipe carries each way.
	BytesPerSecond int
}

// World is the nodes' surroundings. It is safe for concurrent use.
type World struct {
	mutex   sync.Mutex
	random  *rand.Rand
	weather Weather
	hosts   map[string]*Host
	cut     map[[2]string]bool
	pipes   map[*pipe]bool
}

// NewWorld returns a calm world. The seed decides the fate of frames in bad weather.
func NewWorld(seed uint64) *World {
	return &World{
		random: rand.New(rand.NewPCG(seed, 0)), hosts: map[string]*Host{}, cut: map[[2]string]bool{}, pipes: map[*pipe]bool{},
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

// Sever silences two addresses both ways, and ends their pipes, so that each sees at once that the other is gone.
func (w *World) Sever(a, b string) {
	w.Silence(a, b)
	w.Silence(b, a)
	w.endPipes(func(p *pipe) bool { return p.from.address == a && p.to.address == b })
}

// Heal undoes every Silence and Sever.
func (w *World) Heal() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	clear(w.cut)
}

func (w *World) endPipes(matches func(*pipe) bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for p := range w.pipes {
		if matches(p) {
			p.end()
			delete(w.pipes, p)
		}
	}
}

// Host is one node's link.Network.
type Host struct {
	world     *World
	address   string
	accept    func(link.Pipe)
	isGone    bool
	accepting sync.WaitGroup
}

// Host returns a network for a node at an address, of the form HOST:PORT.
func (w *World) Host(address string) *Host { return &Host{world: w, address: address} }

// Serve implements link.Network.
func (h *Host) Serve(accept func(link.Pipe)) {
	h.world.mutex.Lock()
	defer h.world.mutex.Unlock()
	h.accept, h.world.hosts[h.address] = accept, h
}

// Unplug ends the host's pipes, and lets it have no more.
func (h *Host) Unplug() {
	h.world.mutex.Lock()
	h.isGone = true
	h.world.mutex.Unlock()
	h.world.endPipes(func(p *pipe) bool { return p.from == h || p.to == h })
}

// Close implements link.Network.
func (h *Host) Close() {
	h.Unplug()
	h.accepting.Wait()
}

// Dial implements link.Network.
func (h *Host) Dial(_ context.Context, address string) (link.Pipe, error) {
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
	out, back := make(chan []byte, pipeFrames), make(chan []byte, pipeFrames)
	near := &pipe{from: h, to: other, ctx: ctx, end: end, out: out, in: back}
	far := &pipe{from: other, to: h, ctx: ctx, end: end, out: back, in: out}
	w.pipes[near], w.pipes[far] = true, true
	other.accepting.Go(func() {
		other.accept(far)
		far.Close()
	})
	return near, nil
}

const pipeFrames = 256

// pipe is one end of a connection.
type pipe struct {
	from, to *Host
	ctx      context.Context
	end      context.CancelFunc
	out, in  chan []byte
	// busyUntil is when the frames that have been sent will have left. The world's mutex guards it.
	busyUntil time.Time
}

func (p *pipe) Send(frame []byte) error {
	for _, delay := range p.fate(len(frame)) {
		deliver := func() {
			select {
			case p.out <- slices.Clone(frame):
			case <-p.ctx.Done():
			}
		}
		if delay == 0 {
			deliver()
		} else {
			time.AfterFunc(delay, deliver)
		}
	}
	return p.ctx.Err()
}

// fate returns the delay of each copy that arrives.
func (p *pipe) fate(bytes int) (delays []time.Duration) {
	w := p.from.world
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if p.ctx.Err() != nil || w.cut[[2]string{p.from.address, p.to.address}] || w.random.Float64() < w.weather.Drop {
		return nil
	}
	var queued time.Duration
	if rate := w.weather.BytesPerSecond; rate > 0 {
		queued = max(time.Until(p.busyUntil), 0) + time.Duration(bytes)*time.Second/time.Duration(rate)
		p.busyUntil = time.Now().Add(queued)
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

func (p *pipe) Receive() ([]byte, error) {
	select {
	case frame := <-p.in:
		return frame, nil
	case <-p.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (p *pipe) Close() { p.from.world.endPipes(func(other *pipe) bool { return other.ctx == p.ctx }) }
