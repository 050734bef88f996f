package placement

import "github.com/cassd/cassd/internal/protocol"

// Consistency is a consistency level.
type Consistency = protocol.Consistency

// The consistency levels.
const (
	Any         = protocol.Any
	One         = protocol.One
	Two         = protocol.Two
	Three       = protocol.Three
	Quorum      = protocol.Quorum
	All         = protocol.All
	LocalQuorum = protocol.LocalQuorum
	EachQuorum  = protocol.EachQuorum
	Serial      = protocol.Serial
	LocalSerial = protocol.LocalSerial
	LocalOne    = protocol.LocalOne
	NodeLocal   = protocol.NodeLocal
)
