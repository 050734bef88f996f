package node

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/cassd/cassd/frontend"
)

// ports are where clients reach CQL.
type ports struct {
	main, tls net.Listener // tls may be nil
	advertise netip.Addr   // may be zero
}

func openPorts(config Config) (p ports, err error) {
	if config.Advertise != "" {
		p.advertise, err = resolve(config.Advertise)
		if err != nil {
			return p, fmt.Errorf("cannot resolve the broadcast_rpc_address %s: %w", config.Advertise, err)
		}
	}
	if config.release != nil {
		config.release()
	}
	p.main, err = listen(config.Listen)
	if err != nil {
		return p, fmt.Errorf("cannot listen for CQL clients on %s: %w", config.Listen, err)
	}
	if config.TLSListen != "" {
		p.tls, err = listen(config.TLSListen)
		if err != nil {
			return p, errors.Join(fmt.Errorf("cannot listen for TLS clients on %s: %w", config.TLSListen, err), p.main.Close())
		}
		config.Logger.Info("Listening for TLS clients on a port of their own", "address", p.tls.Addr())
	}
	return p, nil
}

func resolve(host string) (netip.Addr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return netip.Addr{}, err
	}
	return frontend.AddressOf(resolved).Addr(), nil
}

// reportedAddress names the node in errors about replicas. It is needed before any port is open.
func reportedAddress(listen string) netip.Addr {
	if literal, err := netip.ParseAddrPort(listen); err == nil && !literal.Addr().IsUnspecified() {
		return literal.Addr()
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// A killed process keeps its ports until the kernel has freed its memory, which for a JVM takes a good part of a second.
const (
	portPatience = time.Second
	portRetry    = time.Millisecond
)

// listen waits a little for a port that is taken, so that a script can kill one server and start the next at once.
// It keeps 0.0.0.0 to IPv4, where Go would open every IPv6 address as well.
func listen(address string) (net.Listener, error) {
	network := "tcp"
	if literal, err := netip.ParseAddrPort(address); err == nil && literal.Addr().Is4() {
		network = "tcp4"
	}
	for deadline := time.Now().Add(portPatience); ; time.Sleep(portRetry) {
		listener, err := net.Listen(network, address)
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return listener, err
		}
	}
}

// reserve keeps a stopped node's port from being picked by another server, to which its drivers would then connect. An open
// connection holds it, so callers are refused as by any stopped node. If the port is lost after all, the restart says so.
func reserve(address string) (release func()) {
	listener, err := listen(address)
	if err != nil {
		return func() {}
	}
	return reserveInPlaceOf(listener)
}

// reserveInPlaceOf closes a listener, and reserves its port.
func reserveInPlaceOf(listener net.Listener) (release func()) {
	var ends []net.Conn
	if near, err := net.Dial("tcp", listener.Addr().String()); err == nil {
		ends = append(ends, near)
		if far, err := listener.Accept(); err == nil {
			ends = append(ends, far)
		}
	}
	_ = listener.Close()
	return func() {
		for _, end := range ends {
			_ = end.Close() // nothing was sent on it
		}
	}
}

const commonPortTries = 100

// listenOnCommonPort picks a port that is free on all of some hosts.
func listenOnCommonPort(hosts []netip.Addr) (listeners []net.Listener, err error) {
	for range commonPortTries {
		listeners, err = tryCommonPort(hosts)
		if err == nil {
			return listeners, nil
		}
	}
	return nil, fmt.Errorf("cannot find a port that is free on every node's address: %w", err)
}

func tryCommonPort(hosts []netip.Addr) (listeners []net.Listener, _ error) {
	var port uint16
	for _, host := range hosts {
		listener, err := net.Listen("tcp", netip.AddrPortFrom(host, port).String())
		if err != nil {
			for _, opened := range listeners {
				_ = opened.Close() // nothing was accepted on it
			}
			return nil, err
		}
		listeners, port = append(listeners, listener), frontend.AddressOf(listener.Addr()).Port()
	}
	return listeners, nil
}
