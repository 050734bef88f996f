package rpc

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

const (
	// connectTimeout keeps the first seed from waiting long for one that is not there.
	connectTimeout = time.Second
	// maxConnections allows each of the most nodes several.
	maxConnections = 512
	// acceptRest follows a failure to accept, as when the process is out of files.
	acceptRest = 50 * time.Millisecond
	// sendPatience is how long the socket may take to accept sendBytes. It is not for a whole frame, which a slow network may
	// need much longer for. Linux wakes a writer only when a third of its buffer is free, so the peer may have to read more.
	sendPatience, sendBytes = time.Minute, 64 << 10
)

// tcpNetwork is the network of real nodes. TCP's keep-alives, which Go turns on, end the connections of a host that has gone.
type tcpNetwork struct {
	listener net.Listener
	guard    *Guard
	ctx      context.Context
	stop     context.CancelFunc
	serving  sync.WaitGroup
}

// NewTCP returns a network that owns the listener. Each connection, made or accepted, passes the guard first.
func NewTCP(listener net.Listener, guard *Guard) Network {
	n := &tcpNetwork{listener: netutil.LimitListener(listener, maxConnections), guard: guard}
	n.ctx, n.stop = context.WithCancel(context.Background())
	return n
}

func (n *tcpNetwork) Serve(accept func(Connection)) {
	n.serving.Go(func() {
		for n.ctx.Err() == nil {
			if socket, err := n.listener.Accept(); err == nil {
				n.serving.Go(func() { n.admit(socket, accept) })
			} else if n.ctx.Err() == nil {
				time.Sleep(acceptRest)
			}
		}
	})
}

func (n *tcpNetwork) admit(socket net.Conn, accept func(Connection)) {
	hangUp := func() { _ = socket.Close() } // it may be closed already
	defer hangUp()
	defer context.AfterFunc(n.ctx, hangUp)()
	_ = socket.SetDeadline(time.Now().Add(dialTimeout)) // on a socket that has failed, the next read says so
	secured, err := n.guard.admit(socket)
	if err != nil {
		return
	}
	_ = socket.SetDeadline(time.Time{})
	accept(newTCPConnection(socket, secured))
}

func (n *tcpNetwork) Close() {
	n.stop()
	_ = n.listener.Close() // nothing is lost if that fails
	n.serving.Wait()
}

func (n *tcpNetwork) Dial(ctx context.Context, address string) (Connection, error) {
	socket, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	secured, err := n.guard.greet(ctx, socket)
	if err != nil {
		_ = socket.Close() // the end of ctx may have closed it
		return nil, err
	}
	return newTCPConnection(socket, secured), nil
}

// tcpConnection sends each frame after its length.
type tcpConnection struct {
	socket, secured net.Conn
	out             *bufio.Writer // so that the two share a TLS record
	length          [4]byte       // of the frame that is being received
}

func newTCPConnection(socket, secured net.Conn) *tcpConnection {
	return &tcpConnection{socket: socket, secured: secured, out: bufio.NewWriterSize(secured, 16<<10)}
}

// Send closes the connection if it fails, so that a Receive which is waiting ends too.
func (c *tcpConnection) Send(frame []byte) error {
	_, _ = c.out.Write(binary.BigEndian.AppendUint32(c.out.AvailableBuffer(), uint32(len(frame)))) // Flush reports the errors
	for piece := range slices.Chunk(frame, sendBytes) {
		_ = c.socket.SetWriteDeadline(time.Now().Add(sendPatience))
		_, _ = c.out.Write(piece)
	}
	err := c.out.Flush()
	if err != nil {
		c.Close()
	}
	return err
}

var errFrameTooLarge = fmt.Errorf("a frame is larger than %d MiB", maxFrameBytes>>20)

// Receive takes the memory for a large frame as that arrives, and not on the sender's word.
func (c *tcpConnection) Receive() (frame []byte, err error) {
	if _, err := io.ReadFull(c.secured, c.length[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(c.length[:])
	if size > maxFrameBytes {
		return nil, errFrameTooLarge
	}
	for had := 0; had < int(size); had = len(frame) {
		frame = append(frame, make([]byte, min(int(size)-had, max(had, 2*fullFrameBytes)))...)
		if _, err := io.ReadFull(c.secured, frame[had:]); err != nil {
			return nil, err
		}
	}
	return frame, nil
}

// Close skips TLS's farewell, which could wait for a peer that does not read.
func (c *tcpConnection) Close() { _ = c.socket.Close() }
