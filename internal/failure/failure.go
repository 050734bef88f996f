// Package failure holds the typed errors that every layer returns and that the frontend maps to wire codes.
// It is a part of the server, not a supported API.
package failure

import (
	"errors"
	"fmt"
	"net/netip"
)

// Kind says which of Cassandra's errors a client is to see.
type Kind uint8

// The kinds of error. Server is the zero value, so that an unclassified error is never blamed on the client.
const (
	Server Kind = iota
	Protocol
	BadCredentials
	Unavailable
	Overloaded
	WriteTimeout
	ReadTimeout
	ReadFailure
	FunctionFailure
	WriteFailure
	Syntax
	Unauthorized
	Invalid
	Config
	AlreadyExists
	Unprepared
	Bootstrapping
	Truncate
	CASWriteUnknown
	CDCWriteFailure

	// Kinds is how many there are.
	Kinds
)

var kindNames = [Kinds]string{
	Server: "server", Protocol: "protocol", BadCredentials: "bad_credentials",
	Unavailable: "unavailable", Overloaded: "overloaded", WriteTimeout: "write_timeout",
	ReadTimeout: "read_timeout", ReadFailure: "read_failure", FunctionFailure: "function_failure",
	WriteFailure: "write_failure", Syntax: "syntax", Unauthorized: "unauthorized",
	Invalid: "invalid", Config: "config", AlreadyExists: "already_exists",
	Unprepared: "unprepared", Bootstrapping: "is_bootstrapping", Truncate: "truncate",
	CASWriteUnknown: "cas_write_unknown", CDCWriteFailure: "cdc_write_failure",
}

// String is the kind's name in metrics and in the console.
func (k Kind) String() string { return kindNames[k] }

// Error is a refusal or a fault to report to a client. Only the details that belong to its Kind are set.
type Error struct {
	Kind    Kind
	Message string
	// IsWarningToo has the message sent as a warning as well, as Cassandra does for a guardrail.
	IsWarningToo bool

	Keyspace      string   // AlreadyExists, FunctionFailure
	Name          string   // AlreadyExists: the table, or "" for a keyspace. FunctionFailure: the function.
	ArgumentTypes []string // FunctionFailure
	PreparedID    []byte   // Unprepared
	Replicas      Replicas // Unavailable, the timeouts, ReadFailure and WriteFailure
}

// Replicas counts the replicas behind an error, which drivers' retry policies act on.
type Replicas struct {
	Consistency uint16 // the protocol's code for the level
	Required    int
	Responded   int // for Unavailable, those that are alive
	Failed      []ReplicaFailure
	WriteType   string // SIMPLE, BATCH, CAS and so on
	DataPresent bool   // for ReadTimeout and ReadFailure, the replica that was asked for the rows has answered
}

// ReplicaFailure is one replica's reason for failing a request.
type ReplicaFailure struct {
	Address netip.Addr
	Reason  Reason
}

// Reason is the protocol's code for why a replica failed.
type Reason uint16

// The reasons that a replica gives.
const (
	ReasonUnknown           Reason = 0
	ReasonTooManyTombstones Reason = 1
	ReasonReadSize          Reason = 4
)

func (e *Error) Error() string { return e.Message }

// Newf returns an error of a kind that carries no details.
func Newf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Invalidf refuses a statement that parses but cannot be run.
func Invalidf(format string, args ...any) error { return Newf(Invalid, format, args...) }

// Syntaxf refuses a statement that does not parse.
func Syntaxf(format string, args ...any) error { return Newf(Syntax, format, args...) }

// Configf refuses a keyspace's or a table's options.
func Configf(format string, args ...any) error { return Newf(Config, format, args...) }

// Protocolf refuses a frame that breaks the native protocol.
func Protocolf(format string, args ...any) error { return Newf(Protocol, format, args...) }

// Unauthorizedf refuses a statement that the client may not run.
func Unauthorizedf(format string, args ...any) error { return Newf(Unauthorized, format, args...) }

// From returns the Error in err's chain. Any other error is the server's own fault.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Kind: Server, Message: err.Error()}
}
