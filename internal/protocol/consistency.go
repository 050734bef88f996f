package protocol

// Consistency is a consistency level, numbered as in the native protocol.
type Consistency uint16

// The consistency levels.
const (
	Any Consistency = iota
	One
	Two
	Three
	Quorum
	All
	LocalQuorum
	EachQuorum
	Serial
	LocalSerial
	LocalOne
	NodeLocal
)

var consistencyNames = [...]string{
	"ANY", "ONE", "TWO", "THREE", "QUORUM", "ALL", "LOCAL_QUORUM", "EACH_QUORUM", "SERIAL", "LOCAL_SERIAL", "LOCAL_ONE",
	"NODE_LOCAL",
}

// IsValid reports whether the protocol has a level with this number.
func (c Consistency) IsValid() bool { return int(c) < len(consistencyNames) }

func (c Consistency) String() string { return consistencyNames[c] }

// IsSerial reports whether c is a level of Paxos.
func (c Consistency) IsSerial() bool { return c == Serial || c == LocalSerial }

// IsLocal reports whether c counts only the replicas in the coordinator's datacenter.
func (c Consistency) IsLocal() bool { return c == LocalOne || c == LocalQuorum || c == LocalSerial }
