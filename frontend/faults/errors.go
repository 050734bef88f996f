package faults

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

const (
	// Disconnect is the error that closes the connection with no answer.
	Disconnect = "disconnect"
	unprepared = "unprepared"

	timedOut = "Operation timed out - received only %d responses."
	failed   = "Operation failed - received %d responses and 1 failures: UNKNOWN"
)

// answers has the kind of each error that can be injected, and the phrase by which clients know it. The phrase of an error
// that carries Received has a place for it.
var answers = map[string]struct {
	kind   failure.Kind
	phrase string
}{
	"already_exists":    {failure.AlreadyExists, "Object already exists"},
	"bad_credentials":   {failure.BadCredentials, "Provided username and/or password are incorrect"},
	"cas_write_unknown": {failure.CASWriteUnknown, "CAS operation result is unknown - proposal accepted by %d but not a quorum."},
	"cdc_write_failure": {failure.CDCWriteFailure, "Rejecting mutation: the space for change data capture is full"},
	"config_error":      {failure.Config, "Invalid configuration"},
	"function_failure":  {failure.FunctionFailure, "execution of a function failed"},
	"invalid":           {failure.Invalid, "Invalid request"},
	"is_bootstrapping":  {failure.Bootstrapping, "Cannot read from a bootstrapping node"},
	"overloaded":        {failure.Overloaded, "Server is in overloaded state. Cannot accept more requests at this point"},
	"protocol_error":    {failure.Protocol, "Protocol error"},
	"read_failure":      {failure.ReadFailure, failed},
	"read_timeout":      {failure.ReadTimeout, timedOut},
	"server_error":      {failure.Server, "Internal error"},
	"syntax_error":      {failure.Syntax, "Syntax error"},
	"truncate_error":    {failure.Truncate, "Error during truncate"},
	"unauthorized":      {failure.Unauthorized, "Permission denied"},
	"unavailable":       {failure.Unavailable, "Cannot achieve consistency level"},
	unprepared:          {failure.Unprepared, "Prepared query not found"},
	"write_failure":     {failure.WriteFailure, failed},
	"write_timeout":     {failure.WriteTimeout, timedOut},
}

// ErrorNames lists the values of Fault.Error.
func ErrorNames() []string {
	names := slices.AppendSeq([]string{Disconnect}, maps.Keys(answers))
	slices.Sort(names)
	return names
}

// Request is what an error tells a driver's retry policy about the request that met it.
type Request struct {
	Consistency, SerialConsistency protocol.Consistency
	// WriteType is the protocol's word for the kind of write: SIMPLE, BATCH, UNLOGGED_BATCH, COUNTER or CAS.
	WriteType string
	Replica   netip.Addr
}

// Answer returns the error to send, by default that of a request whose only replica did not respond. The fault must have
// an Error other than Disconnect.
func (h *Hit) Answer(request Request) error {
	answer := answers[h.Error]
	replicas := failure.Replicas{
		Consistency: uint16(request.Consistency), WriteType: request.WriteType,
		Required: valueOr(h.Required, 1), Responded: valueOr(h.Received, 0), DataPresent: h.DataPresent,
		Failed: []failure.ReplicaFailure{{Address: request.Replica, Reason: failure.ReasonUnknown}},
	}
	if answer.kind == failure.Unavailable {
		answer.phrase += " " + request.Consistency.String()
		replicas.Responded = valueOr(h.Alive, 0)
	} else if slices.Contains(carryReceived, h.Error) {
		answer.phrase = fmt.Sprintf(answer.phrase, replicas.Responded)
	}
	// Drivers retry a logged batch that never reached the batch log, and leave one that did to the server. A conditional
	// write times out at its serial level.
	switch {
	case request.WriteType == "BATCH" && !h.Applied:
		replicas.WriteType = "BATCH_LOG"
	case answer.kind == failure.CASWriteUnknown, answer.kind == failure.WriteTimeout && request.WriteType == "CAS":
		replicas.Consistency = uint16(cmp.Or(request.SerialConsistency, protocol.Serial))
	}
	return &failure.Error{
		Kind: answer.kind, Replicas: replicas, PreparedID: h.preparedID,
		Message: fmt.Sprintf("%s (injected by fault '%s')", answer.phrase, h.Name),
	}
}
