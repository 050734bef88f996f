package protocol

// SchemaChange names what a statement created, updated or dropped. It is both a result and an event.
type SchemaChange struct {
	Change         ChangeKind
	Target         ChangeTarget
	Keyspace, Name string
	Arguments      []string // the types of a function's or an aggregate's
}

// ChangeKind is the protocol's word for what happened.
type ChangeKind string

// The kinds of change.
const (
	Created ChangeKind = "CREATED"
	Updated ChangeKind = "UPDATED"
	Dropped ChangeKind = "DROPPED"
)

// ChangeTarget is the protocol's word for what changed. A view counts as a table, and an index as a change to its table.
type ChangeTarget string

// The targets of a change.
const (
	TargetKeyspace  ChangeTarget = "KEYSPACE"
	TargetTable     ChangeTarget = "TABLE"
	TargetType      ChangeTarget = "TYPE"
	TargetFunction  ChangeTarget = "FUNCTION"
	TargetAggregate ChangeTarget = "AGGREGATE"
)
