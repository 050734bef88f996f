package driver

import (
	"context"
	"errors"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
)

// unconnected can word errors, and no more.
var unconnected = &Session{Config: Config{Config: client.Config{Address: "127.0.0.1:9042"}}, Node: Node{Datacenter: "dc1"}}

func refusal(code primitive.ErrorCode, details message.Message) error {
	return &wire.ServerError{Code: code, Message: "why", Details: details}
}

func TestRefusalsHaveThePythonDriversNames(t *testing.T) {
	const (
		noHost = "NoHostAvailable: ('Unable to complete the operation against any hosts', {<Host: 127.0.0.1:9042 dc1>: "
		quorum = primitive.ConsistencyLevelQuorum
	)
	failed := []*primitive.FailureReason{{Endpoint: net.IPv4(127, 0, 0, 2), Code: 1}}
	for _, c := range []struct {
		err  error
		want string
	}{
		{errors.New("plain"), "plain"},
		{refusal(primitive.ErrorCodeSyntaxError, nil), "SyntaxException: why"},
		{refusal(primitive.ErrorCodeInvalid, nil), `InvalidRequest: Error from server: code=2200 [Invalid query] message="why"`},
		{refusal(0x7777, nil), `ErrorMessage: Error from server: code=7777 [Unknown] message="why"`},
		{refusal(primitive.ErrorCodeAlreadyExists, &message.AlreadyExists{Keyspace: "ks"}), "AlreadyExists: Keyspace 'ks' already exists"},
		{
			refusal(primitive.ErrorCodeAlreadyExists, &message.AlreadyExists{Keyspace: "ks", Table: "t"}),
			"AlreadyExists: Table 'ks.t' already exists",
		},
		{
			refusal(primitive.ErrorCodeOverloaded, nil),
			noHost + `<Error from server: code=1001 [Coordinator node overloaded] message="why">})`,
		},
		{
			refusal(primitive.ErrorCodeUnavailable, &message.Unavailable{Consistency: quorum, Required: 2, Alive: 1}),
			noHost + `Unavailable('Error from server: code=1000 [Unavailable exception] message="why" ` +
				`info={\'consistency\': \'QUORUM\', \'required_replicas\': 2, \'alive_replicas\': 1}')})`,
		},
		{
			refusal(primitive.ErrorCodeReadFailure, &message.ReadFailure{Consistency: quorum, BlockFor: 2, FailureReasons: failed}),
			`ReadFailure: Error from server: code=1300 [Replica(s) failed to execute read] message="why" info={'consistency': 'QUORUM', ` +
				`'required_responses': 2, 'received_responses': 0, 'failures': 1, 'error_code_map': {'127.0.0.2': '0x0001'}}`,
		},
	} {
		if got := unconnected.Explain(c.err); got != c.want {
			t.Errorf("\ngot  %s\nwant %s", got, c.want)
		}
	}
}

func TestFailuresToConnectHaveTheWordsThatScriptsLookFor(t *testing.T) {
	for want, failure := range map[string]*client.ConnectError{
		"[('127.0.0.1', 9042)]. Last error: Connection refused":      {Cause: syscall.ECONNREFUSED},
		"AuthenticationFailed('Remote end requires authentication')": {Cause: client.ErrLoginNeeded},
		`[Bad credentials] message="why"`:                            {Cause: refusal(primitive.ErrorCodeAuthenticationError, nil)},
		"ConnectionException('odd')":                                 {Cause: errors.New("odd")},
		"using keyspace 'ks': why":                                   {Keyspace: "ks", Cause: refusal(primitive.ErrorCodeInvalid, nil)},
	} {
		got := unconnected.Explain(unconnected.reword(failure))
		if !strings.HasPrefix(got, "NoHostAvailable: ") || !strings.Contains(got, want) {
			t.Errorf("got %s, want it to hold %s", got, want)
		}
	}
	if err := unconnected.reword(&client.ConnectError{Cause: context.Canceled}); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupt became %v", err)
	}
}

func TestOnlyAnUnansweredRequestMayHaveBeenApplied(t *testing.T) {
	for _, c := range []struct {
		err                     error
		transient, maybeApplied bool
	}{
		{nil, false, false},
		{refusal(primitive.ErrorCodeInvalid, nil), false, false},
		{refusal(primitive.ErrorCodeOverloaded, nil), true, false},
		{unconnected.reword(&client.ConnectError{Cause: client.ErrTimeout}), true, false},
		{refusal(primitive.ErrorCodeWriteTimeout, nil), true, true},
		{client.ErrTimeout, true, true},
		{client.ErrClosed, true, true},
	} {
		if transient, maybeApplied := IsTransient(c.err); transient != c.transient || maybeApplied != c.maybeApplied {
			t.Errorf("%#v: got %t and %t", c.err, transient, maybeApplied)
		}
	}
}
