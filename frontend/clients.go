package frontend

import (
	"crypto/tls"
	"net/netip"

	"github.com/cassd/cassd/frontend/wire"
)

// Client describes an open connection.
type Client struct {
	Address netip.AddrPort
	Version wire.Version
	// Options are those of STARTUP, such as DRIVER_NAME. They must not be changed.
	Options  map[string]string
	Keyspace string
	// Ready is false until a login that is needed has succeeded. Role is "" without one.
	Ready    bool
	Role     string
	Requests int64
	// TLS is nil on a plain connection.
	TLS *tls.ConnectionState
}

// Clients lists the connections that have been through STARTUP.
func (s *Server) Clients() []Client {
	var clients []Client
	for _, c := range s.openConnections() {
		agreed := c.startup.Load()
		if agreed == nil {
			continue
		}
		client := Client{
			Address: AddressOf(c.socket.RemoteAddr()), Version: agreed.version, Options: agreed.options,
			Keyspace: c.session.Keyspace(), Ready: !c.handler.AwaitsLogin(), Role: c.handler.Role(),
			Requests: c.requests.Load(),
		}
		if stream, ok := c.stream.(*tls.Conn); ok {
			client.TLS = new(stream.ConnectionState())
		}
		clients = append(clients, client)
	}
	return clients
}
