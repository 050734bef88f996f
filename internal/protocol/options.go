// Package protocol holds the native protocol's plain types, which the codec shares with the layers that act on them.
// It is a part of the server, not a supported API.
package protocol

import "github.com/cassd/cassd/internal/clock"

// Options are what a client sends with a statement.
type Options struct {
	// Values has one value for each bind marker, not yet validated. Nil is null, and value.Unset is unset.
	Values [][]byte
	// Names is parallel to Values if the client named them. The session puts them in the markers' order.
	Names             []string
	Consistency       Consistency
	SerialConsistency Consistency // the zero value stands for SERIAL, unless SerialIsAny
	SerialIsAny       bool
	PageSize          int // zero or less turns paging off
	PagingState       []byte
	Timestamp         clock.Micros
	HasTimestamp      bool
	Keyspace          string // overrides the session's
	NowInSeconds      clock.Seconds
	HasNowInSeconds   bool
}
