package node

import (
	"context"
	"net/netip"
	"sync"

	"github.com/cassd/cassd/compat/nodetool"
)

// transport is what a database needs in order to close its CQL ports and open them again.
type transport struct {
	mutex sync.Mutex // orders the switches and the drain
	// tlsAddress is that of the second port, or "".
	tlsAddress string
	// release gives up the hold on the main port while that is closed, and is otherwise nil.
	release func()
}

// setServing opens or closes the CQL ports, and returns when the other nodes know of it.
func (n *Node) setServing(ctx context.Context, isOn bool) error {
	n.transport.mutex.Lock()
	defer n.transport.mutex.Unlock()
	switch {
	case isOn && n.server.IsClosed():
		return nodetool.Usagef("Unable to start native transport because the node was drained.")
	case isOn == n.server.IsServing():
		return nil
	case isOn:
		return n.resumeClients(ctx)
	}
	n.logger.Info("Stop listening for CQL clients")
	n.ring.Cluster().SetSuspended(ctx, true)
	err := n.server.Suspend()
	n.transport.release = reserve(n.Addr())
	return err
}

func (n *Node) resumeClients(ctx context.Context) error {
	open, err := openPorts(Config{Listen: n.Addr(), TLSListen: n.transport.tlsAddress, Logger: n.logger})
	if err != nil {
		return err
	}
	n.transport.releasePort()
	n.logListening()
	n.server.Resume(open.main, open.tls)
	n.ring.Cluster().SetSuspended(ctx, false)
	return nil
}

func (t *transport) releasePort() {
	if t.release != nil {
		t.release()
		t.release = nil
	}
}

// drain closes the CQL ports for good.
func (n *Node) drain() error {
	n.controls.Faults.Clear() // so that no request waits out a delay
	n.transport.mutex.Lock()
	defer n.transport.mutex.Unlock()
	n.transport.releasePort()
	n.ring.Cluster().Serve(context.Background(), netip.AddrPort{})
	return n.server.Close()
}
