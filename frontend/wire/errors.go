package wire

import (
	"slices"
	"strings"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/internal/failure"
)

// The library lacks these two errors of version 5.
const cdcWriteFailure, casWriteUnknown = 0x1600, 0x1700

var errorCodes = [failure.Kinds]primitive.ErrorCode{
	failure.Protocol: primitive.ErrorCodeProtocolError, failure.BadCredentials: primitive.ErrorCodeAuthenticationError,
	failure.Unavailable: primitive.ErrorCodeUnavailable, failure.Overloaded: primitive.ErrorCodeOverloaded,
	failure.Bootstrapping: primitive.ErrorCodeIsBootstrapping, failure.Truncate: primitive.ErrorCodeTruncateError,
	failure.WriteTimeout: primitive.ErrorCodeWriteTimeout, failure.ReadTimeout: primitive.ErrorCodeReadTimeout,
	failure.ReadFailure: primitive.ErrorCodeReadFailure, failure.FunctionFailure: primitive.ErrorCodeFunctionFailure,
	failure.WriteFailure: primitive.ErrorCodeWriteFailure, failure.Syntax: primitive.ErrorCodeSyntaxError,
	failure.Unauthorized: primitive.ErrorCodeUnauthorized, failure.Invalid: primitive.ErrorCodeInvalid,
	failure.Config: primitive.ErrorCodeConfigError, failure.AlreadyExists: primitive.ErrorCodeAlreadyExists,
	failure.Unprepared: primitive.ErrorCodeUnprepared, failure.Server: primitive.ErrorCodeServerError,
	failure.CDCWriteFailure: cdcWriteFailure, failure.CASWriteUnknown: casWriteUnknown,
}

// kindOf takes a code that it does not know for the server's own fault.
func kindOf(code primitive.ErrorCode) failure.Kind {
	return failure.Kind(max(slices.Index(errorCodes[:], code), int(failure.Server)))
}

// AppendError appends an error, with the code and details of its failure.Kind.
func (r *Reply) AppendError(dst []byte, err error) []byte {
	e := knownTo(r.Version, *failure.From(err))
	// A message may quote a client's bytes, and some drivers hang up on text that is not UTF-8.
	text := fit(strings.ToValidUTF8(e.Message, "\uFFFD"))
	if detailed := withDetails(&e, text); detailed != nil {
		return r.AppendMessage(dst, detailed)
	}
	start := len(dst)
	dst = appendString(appendInt(r.begin(dst, primitive.OpCodeError), int(errorCodes[e.Kind])), text)
	if e.Kind == failure.CASWriteUnknown {
		dst = appendInt(appendInt(appendShort(dst, int(e.Replicas.Consistency)), e.Replicas.Responded), e.Replicas.Required)
	}
	return r.end(dst, start)
}

// knownTo replaces an error that a version has no code for with the nearest that it has.
func knownTo(version Version, e failure.Error) failure.Error {
	switch {
	case e.Kind == failure.FunctionFailure && version < V4, e.Kind == failure.CDCWriteFailure && version < V5:
		e.Kind = failure.Invalid
	case e.Kind == failure.ReadFailure && version < V4:
		e.Kind = failure.ReadTimeout
	case e.Kind == failure.WriteFailure && version < V4:
		e.Kind = failure.WriteTimeout
	case e.Kind == failure.CASWriteUnknown && version < V5:
		e.Kind, e.Replicas.WriteType = failure.WriteTimeout, string(primitive.WriteTypeCas)
	}
	return e
}

// withDetails returns the library's message for an error that has more than a text, or nil.
func withDetails(e *failure.Error, text string) message.Message {
	level, writeType := primitive.ConsistencyLevel(e.Replicas.Consistency), primitive.WriteType(e.Replicas.WriteType)
	responded, required := int32(e.Replicas.Responded), int32(e.Replicas.Required)
	reasons := make([]*primitive.FailureReason, len(e.Replicas.Failed))
	for i, failed := range e.Replicas.Failed {
		reasons[i] = &primitive.FailureReason{Endpoint: failed.Address.AsSlice(), Code: primitive.FailureCode(failed.Reason)}
	}
	switch e.Kind {
	case failure.AlreadyExists:
		return &message.AlreadyExists{ErrorMessage: text, Keyspace: e.Keyspace, Table: e.Name}
	case failure.Unprepared:
		return &message.Unprepared{ErrorMessage: text, Id: e.PreparedID}
	case failure.FunctionFailure:
		return &message.FunctionFailure{ErrorMessage: text, Keyspace: e.Keyspace, Function: e.Name, Arguments: e.ArgumentTypes}
	case failure.Unavailable:
		return &message.Unavailable{ErrorMessage: text, Consistency: level, Required: required, Alive: responded}
	case failure.ReadTimeout:
		return &message.ReadTimeout{
			ErrorMessage: text, Consistency: level, Received: responded, BlockFor: required, DataPresent: e.Replicas.DataPresent,
		}
	case failure.WriteTimeout:
		return &message.WriteTimeout{ErrorMessage: text, Consistency: level, Received: responded, BlockFor: required, WriteType: writeType}
	case failure.ReadFailure:
		return &message.ReadFailure{
			ErrorMessage: text, Consistency: level, Received: responded, BlockFor: required,
			NumFailures: int32(len(reasons)), FailureReasons: reasons, DataPresent: e.Replicas.DataPresent,
		}
	case failure.WriteFailure:
		return &message.WriteFailure{
			ErrorMessage: text, Consistency: level, Received: responded, BlockFor: required,
			NumFailures: int32(len(reasons)), FailureReasons: reasons, WriteType: writeType,
		}
	}
	return nil
}
