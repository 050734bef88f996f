package request

import (
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/internal/protocol"
)

// The types that plans share with the codec.
type (
	Column       = resultset.Column
	Result       = resultset.Result
	Options      = protocol.Options
	SchemaChange = protocol.SchemaChange
	ChangeKind   = protocol.ChangeKind
	ChangeTarget = protocol.ChangeTarget
)

// The kinds and targets of a schema change.
const (
	Created        = protocol.Created
	Updated        = protocol.Updated
	Dropped        = protocol.Dropped
	TargetKeyspace = protocol.TargetKeyspace
	TargetTable    = protocol.TargetTable
	TargetType     = protocol.TargetType
)
