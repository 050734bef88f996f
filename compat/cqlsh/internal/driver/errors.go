package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/protocol"
)

// unsentError is a client.ConnectError in stock cqlsh's words.
type unsentError struct{ error }

func (e *unsentError) Unwrap() error { return e.error }

// reword changes only the failures to connect, which scripts wait through or look for.
func (s *Session) reword(err error) error {
	unsent, isUnsent := errors.AsType[*client.ConnectError](err)
	switch {
	case !isUnsent:
		return err
	case unsent.Keyspace != "":
		return &unsentError{fmt.Errorf("Unable to connect to any servers using keyspace '%s': %w", unsent.Keyspace, unsent.Cause)}
	default:
		return dialError(s.Config.Address, unsent.Cause)
	}
}

func dialError(address string, err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	host, port, _ := net.SplitHostPort(address) // JoinHostPort made it.
	cause := "ConnectionException(" + render.Quote(err.Error()) + ")"
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		cause = fmt.Sprintf(`ConnectionRefusedError(%d, "Tried connecting to [('%s', %s)]. Last error: Connection refused")`,
			int(syscall.ECONNREFUSED), host, port)
	case errors.Is(err, client.ErrLoginNeeded):
		cause = "AuthenticationFailed('Remote end requires authentication')"
	case client.HasCode(err, primitive.ErrorCodeAuthenticationError):
		cause = "AuthenticationFailed(" + render.Quote(fmt.Sprintf(
			`Failed to authenticate to %s: Error from server: code=0100 [Bad credentials] message="%s"`, address, err)) + ")"
	}
	return &unsentError{fmt.Errorf("('Unable to connect to any servers', {'%s': %s})", address, cause)}
}

// IsTransient reports whether the same request may yet succeed. If maybeApplied, a write may have happened all the same.
func IsTransient(err error) (transient, maybeApplied bool) {
	if _, unsent := errors.AsType[*unsentError](err); unsent || client.WasTurnedDown(err) {
		return true, false
	}
	unanswered := client.WasUnanswered(err)
	return unanswered, unanswered
}

// Explain words an error as stock cqlsh does. Scripts match on the names, which are those of its driver's exceptions.
func (s *Session) Explain(err error) string {
	if _, unsent := errors.AsType[*unsentError](err); unsent || errors.Is(err, client.ErrClosed) {
		return "NoHostAvailable: " + err.Error()
	}
	if errors.Is(err, client.ErrTimeout) {
		return "OperationTimedOut: " + err.Error() + "; --request-timeout sets how long to wait"
	}
	refusal, ok := errors.AsType[*wire.ServerError](err)
	if !ok {
		return err.Error()
	}
	if exists, ok := refusal.Details.(*message.AlreadyExists); ok {
		if exists.Table == "" {
			return fmt.Sprintf("AlreadyExists: Keyspace '%s' already exists", exists.Keyspace)
		}
		return fmt.Sprintf("AlreadyExists: Table '%s.%s' already exists", exists.Keyspace, exists.Table)
	}
	thrown := cmp.Or(exceptions[refusal.Code], exception{"ErrorMessage", "Unknown"})
	if thrown.summary == "" {
		return thrown.name + ": " + refusal.Message
	}
	text := fmt.Sprintf(`Error from server: code=%04x [%s] message="%s"%s`,
		uint32(refusal.Code), thrown.summary, refusal.Message, replicaInfo(refusal.Details))
	// After these the driver tries the next host, and finds none.
	switch thrown.name {
	case "Unavailable":
		text = thrown.name + "(" + render.Quote(text) + ")"
	case "":
		text = "<" + text + ">"
	default:
		return thrown.name + ": " + text
	}
	return fmt.Sprintf("NoHostAvailable: ('Unable to complete the operation against any hosts', {<Host: %s %s>: %s})",
		s.Config.Address, s.Node.Datacenter, text)
}

// exception is the driver's name for an error, and its summary of the code. It may lack either.
type exception struct{ name, summary string }

const timedOut = "Coordinator node timed out waiting for replica nodes' responses"

var exceptions = map[primitive.ErrorCode]exception{
	primitive.ErrorCodeSyntaxError:     {"SyntaxException", ""},
	primitive.ErrorCodeConfigError:     {"ConfigurationException", ""},
	primitive.ErrorCodeProtocolError:   {"ProtocolException", ""},
	primitive.ErrorCodeInvalid:         {"InvalidRequest", "Invalid query"},
	primitive.ErrorCodeUnauthorized:    {"Unauthorized", "Unauthorized"},
	primitive.ErrorCodeFunctionFailure: {"FunctionFailure", "User Defined Function failure"},
	primitive.ErrorCodeUnavailable:     {"Unavailable", "Unavailable exception"},
	primitive.ErrorCodeReadTimeout:     {"ReadTimeout", timedOut},
	primitive.ErrorCodeWriteTimeout:    {"WriteTimeout", timedOut},
	primitive.ErrorCodeReadFailure:     {"ReadFailure", "Replica(s) failed to execute read"},
	primitive.ErrorCodeWriteFailure:    {"WriteFailure", "Replica(s) failed to execute write"},
	primitive.ErrorCodeServerError:     {"", "Server error"},
	primitive.ErrorCodeOverloaded:      {"", "Coordinator node overloaded"},
	primitive.ErrorCodeIsBootstrapping: {"", "Coordinator node is bootstrapping"},
	primitive.ErrorCodeTruncateError:   {"", "Error during truncate"},
}

func replicaInfo(details message.Message) string {
	info := func(level primitive.ConsistencyLevel, format string, args ...any) string {
		return fmt.Sprintf(" info={'consistency': '%v', %s}", protocol.Consistency(level), fmt.Sprintf(format, args...))
	}
	const responses = "'required_responses': %d, 'received_responses': %d"
	switch e := details.(type) {
	case *message.Unavailable:
		return info(e.Consistency, "'required_replicas': %d, 'alive_replicas': %d", e.Required, e.Alive)
	case *message.ReadTimeout:
		return info(e.Consistency, responses, e.BlockFor, e.Received)
	case *message.WriteTimeout:
		return info(e.Consistency, responses+", 'write_type': '%s'", e.BlockFor, e.Received, string(e.WriteType))
	case *message.ReadFailure:
		return info(e.Consistency, responses+", %s", e.BlockFor, e.Received, failures(e.NumFailures, e.FailureReasons))
	case *message.WriteFailure:
		return info(e.Consistency, responses+", %s", e.BlockFor, e.Received, failures(e.NumFailures, e.FailureReasons))
	default:
		return ""
	}
}

func failures(count int32, reasons []*primitive.FailureReason) string {
	if len(reasons) == 0 {
		return fmt.Sprintf("'failures': %d", count)
	}
	codes := make([]string, len(reasons))
	for i, reason := range reasons {
		codes[i] = fmt.Sprintf("'%s': '0x%04x'", reason.Endpoint, uint16(reason.Code))
	}
	return fmt.Sprintf("'failures': %d, 'error_code_map': {%s}", len(reasons), strings.Join(codes, ", "))
}
