package request

import (
	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/engine/mutation"
)

// Settings are those of cassandra.yaml that change a statement's answer. They are fixed while a node runs.
type Settings struct {
	BatchWarnBytes, BatchFailBytes int
	UnloggedWarnPartitions         int
	MaxMutationBytes               int
	TombstonesWarn, TombstonesFail int
	// ReadSize, if set, limits the bytes of the values in one page of a SELECT.
	ReadSize *SizeThresholds

	Views, Masking Feature
	// SASI allows new SASI indexes. Those that exist serve queries either way.
	SASI bool
	// Functions lets users define functions, and ScriptedFunctions also in JavaScript, as releases before 5.0 did.
	Functions, ScriptedFunctions bool
	// ExpiryEndsIn2038 keeps expiry times within what Cassandra 4's files can hold.
	ExpiryEndsIn2038 bool
	// ThrowOnOverload stands in for the STARTUP option, for a client of protocol 5 that does not send it.
	ThrowOnOverload bool

	// Guardrails are those that a node starts with, or nil for the defaults. GuardrailsForAll has them bind superusers too,
	// and everybody if there are no logins.
	Guardrails       *guardrail.Config
	GuardrailsForAll bool

	// DefaultFactor is the replication factor of a keyspace that names none.
	DefaultFactor     int
	DefaultIndexIsSAI bool
	// DefaultCompaction, if set, is the compaction of a table that names none, with its options filled in.
	DefaultCompaction map[string]string
	// Memtables are the configurations, beside "default", that a table may name.
	Memtables []string

	// IndexMustNameClass refuses a CREATE INDEX without USING, and UseIsProhibited refuses USE.
	IndexMustNameClass, UseIsProhibited bool
	// TableIDsFollowNames derives the ID of a table from its name, as use_deterministic_table_id asks.
	TableIDsFollowNames bool
	Lacks               Lacks
}

// SizeThresholds are in bytes. One that is not set is math.MaxInt.
type SizeThresholds struct{ Warn, Fail int }

// DefaultSettings returns Cassandra's defaults, but with views and masking on and the storage format of 5.0.
func DefaultSettings() Settings {
	return Settings{
		BatchWarnBytes: 5 << 10, BatchFailBytes: 50 << 10, UnloggedWarnPartitions: 10, MaxMutationBytes: 16 << 20,
		TombstonesWarn: 1000, TombstonesFail: mutation.DefaultMaxTombstones, DefaultFactor: 1,
	}
}

// Feature is the state of something that Cassandra ships switched off.
type Feature uint8

// The states of a Feature.
const (
	// Unconfigured is on, with a warning that Cassandra will need a setting.
	Unconfigured Feature = iota
	Enabled
	Disabled
)
