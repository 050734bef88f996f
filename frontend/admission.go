package frontend

import (
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
)

// Admission narrows which clients are served. The zero value does not.
type Admission struct {
	// Max and MaxPerAddress bound the open connections, if they are above zero. One too many is closed at once, as in Cassandra.
	Max, MaxPerAddress int
	// NewestProtocolOnly refuses the versions of the protocol before 5.
	NewestProtocolOnly bool
}

func (a Admission) checkVersion(version wire.Version) error {
	if a.NewestProtocolOnly && version.IsServed() && version < wire.V5 {
		return failure.Protocolf("Rejecting Protocol Version %[1]d/v%[1]d < 5/v5.", version)
	}
	return nil
}

// hasRoomFor needs the server's mutex. It warns of the first refusal alone, so that a client cannot flood the log.
func (s *Server) hasRoomFor(c *connection) bool {
	limit, hasRoom := s.config.maxConnections, len(s.connections) < s.config.maxConnections
	if hasRoom && s.config.Admission.MaxPerAddress > 0 {
		limit = s.config.Admission.MaxPerAddress
		hasRoom = s.connectionsFrom[c.remote()] < limit
	}
	if !hasRoom {
		s.fullWarning.Do(func() {
			s.config.Logger.Warn("Refusing clients: there are too many connections", "limit", limit, "client", c.remote())
		})
	}
	return hasRoom
}

// remember and forget need the server's mutex.
func (s *Server) remember(c *connection) {
	s.connections[c] = struct{}{}
	s.connectionsFrom[c.remote()]++
}

func (s *Server) forget(c *connection) {
	delete(s.connections, c)
	s.connectionsFrom[c.remote()]--
	if s.connectionsFrom[c.remote()] == 0 {
		delete(s.connectionsFrom, c.remote())
	}
}
