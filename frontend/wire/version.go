package wire

import (
	"fmt"

	"github.com/datastax/go-cassandra-native-protocol/primitive"
)

// Version is a version of the native protocol.
type Version uint8

// The versions that are served. V6 is in beta, and differs from V5 only in the flag that each of its frames carries.
const (
	V3 Version = 3
	V4 Version = 4
	V5 Version = 5
	V6 Version = 6
)

// Versions names those that are served.
func Versions() []string { return []string{V3.Name(), V4.Name(), V5.Name(), V6.Name()} }

// IsServed reports whether requests in this version are answered.
func (v Version) IsServed() bool { return v >= V3 && v <= V6 }

// Name is the version as SUPPORTED and errors spell it.
func (v Version) Name() string {
	if v == V6 {
		return "6/v6-beta"
	}
	return fmt.Sprintf("%[1]d/v%[1]d", v)
}

// Released returns the version that is out of beta and has the same messages. It is what cassd speaks to other servers.
func (v Version) Released() Version { return min(v, V5) }

func (v Version) library() primitive.ProtocolVersion { return primitive.ProtocolVersion(v.Released()) }
