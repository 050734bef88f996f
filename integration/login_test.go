package integration

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"github.com/gocql/gocql"

	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/server/node"
)

func challenged(t *testing.T, address string) *rawClient {
	t.Helper()
	c := dialRaw(t, address, v4)
	ask[*message.Authenticate](c, message.NewStartup())
	return c
}

func credentials(name, password string) *message.AuthResponse {
	return &message.AuthResponse{Token: []byte("\x00" + name + "\x00" + password)}
}

func logIn(t *testing.T, address, name, password string) *rawClient {
	t.Helper()
	c := challenged(t, address)
	ask[*message.AuthSuccess](c, credentials(name, password))
	return c
}

func refuseLogin(t *testing.T, address, name, password, phrase string) {
	t.Helper()
	c := challenged(t, address)
	c.write(c.encode(1, credentials(name, password)))
	c.expectError(primitive.ErrorCodeAuthenticationError, phrase)
}

func TestNothingIsServedBeforeLogin(t *testing.T) {
	t.Parallel()
	c := challenged(t, startNode(t, node.Config{Auth: true}).Addr())
	ask[*message.AuthenticationError](c, credentials("cassandra", "wrong"))
	for _, request := range []message.Message{
		rawQuery("SELECT * FROM system.local"),
		&message.Prepare{Query: "SELECT * FROM system.local"},
		&message.Execute{QueryId: []byte{1}},
		&message.Batch{Children: []*message.BatchChild{{Query: "DELETE FROM ks.t WHERE k = 1"}}},
		&message.Register{EventTypes: []primitive.EventType{primitive.EventTypeSchemaChange}},
	} {
		c.write(c.encode(1, request))
		c.expectError(primitive.ErrorCodeProtocolError, "expecting SASL_RESPONSE")
	}
	ask[*message.AuthSuccess](c, credentials("cassandra", "cassandra"))
	c.run("SELECT * FROM system.local")
}

func TestADriverWithCredentialsConnectsWithAndWithoutAuth(t *testing.T) {
	t.Parallel()
	for auth, want := range map[bool]string{true: "cassandra", false: "anonymous"} {
		session := connect(t, startNode(t, node.Config{Auth: auth}).Addr(), func(c *gocql.ClusterConfig) {
			c.Authenticator = gocql.PasswordAuthenticator{Username: "cassandra", Password: "cassandra"}
		})
		var name string
		must(t, session.Query(
			"SELECT username FROM system_views.clients WHERE connection_stage = 'ready' ALLOW FILTERING").Scan(&name))
		same(t, name, want)
	}
}

func TestBadLoginsAreRefused(t *testing.T) {
	t.Parallel()
	address, root := protectedServer(t)
	root.run("ALTER ROLE team WITH HASHED PASSWORD = '" + cheapHash + "'")
	refuseLogin(t, address, "ann", "wrong", "Provided username ann and/or password are incorrect")
	refuseLogin(t, address, "nobody", "secret", "Provided username nobody and/or password are incorrect")
	refuseLogin(t, address, strings.Repeat("x", 70_000), "secret", "x and/or password are incorrect")
	refuseLogin(t, address, "team", "secret", "team is not permitted to log in")
	refuseLogin(t, address, "ann", "", "Password must not be null")
	refuseLogin(t, address, "", "secret", "Authentication ID must not be null")
}

func TestFailedLoginsAreThrottledForAWhile(t *testing.T) {
	t.Parallel()
	now := new(clock.Clock)
	address := startNode(t, node.Config{Auth: true, Clock: now}).Addr()
	logIn(t, address, "cassandra", "cassandra").run(createLogin("ann"))
	guesser := challenged(t, address)
	for guesses := 0; ; guesses++ {
		refusal := ask[*message.AuthenticationError](guesser, credentials("ann", "wrong"))
		if strings.Contains(refusal.ErrorMessage, "Too many failed logins") {
			break
		}
		if guesses > 20 {
			t.Fatal("guessing was never stopped")
		}
	}
	logIn(t, address, "cassandra", "cassandra")
	now.Advance(time.Minute)
	logIn(t, address, "ann", "secret")
}

func TestRolesSurviveARestart(t *testing.T) {
	t.Parallel()
	config := node.Config{Auth: true, Dir: t.TempDir()}
	server := startNode(t, config)
	logIn(t, server.Addr(), "cassandra", "cassandra").run(createLogin("ann"), "CREATE ROLE team", "GRANT team TO ann",
		"GRANT SELECT ON system_auth.roles TO team", "ALTER ROLE cassandra WITH PASSWORD = 'changed'")
	must(t, server.Close())
	address := startNode(t, config).Addr()
	refuseLogin(t, address, "cassandra", "cassandra", "incorrect")
	logIn(t, address, "ann", "secret").run("SELECT * FROM system_auth.roles")
}

func TestPasswordsReachNoLogTraceOrError(t *testing.T) {
	t.Parallel()
	const password = "hunter2"
	var seen logBuffer
	logger := slog.New(slog.NewTextHandler(&seen, &slog.HandlerOptions{Level: slog.LevelDebug}))
	address := startNode(t, node.Config{Auth: true, Logger: logger}).Addr()
	root := logIn(t, address, "cassandra", "cassandra")
	note := func(request message.Message) {
		reply := root.traced(request).Body.Message
		if rows, ok := reply.(*message.RowsResult); ok {
			_, _ = fmt.Fprintf(&seen, "%s\n", rows.Data)
		}
		_, _ = fmt.Fprintln(&seen, reply)
	}
	for _, statement := range []string{
		"CREATE ROLE ann WITH PASSWORD = '%s'", "CREATE ROLE ann WITH PASSWORD = '%s'", "ALTER USER ann WITH PASSWORD '%s'",
		"ALTER ROLE ann WITH HASHED PASSWORD = '%s'", "ALTER ROLE ann WITH PASSWORD = %s", "ALTER ROLE ann WITH PASSWORD = '%s",
		"ALTER ROLE ann WITH PASSWORD '%s'", "ALTER ROLE ann WITH PASSWORD = '%s' AND", "CREATE ROLE bob PASSWORD = '%s'",
	} {
		note(rawQuery(fmt.Sprintf(statement, password)))
		note(&message.Prepare{Query: fmt.Sprintf(statement, password)})
	}
	ask[*message.AuthenticationError](challenged(t, address), credentials("cassandra", password))
	for _, table := range []string{"system_traces.sessions", "system_traces.events", "system.prepared_statements"} {
		note(rawQuery("SELECT * FROM " + table))
	}
	if text := seen.String(); strings.Contains(text, password) || !strings.Contains(text, "ALTER ROLE ann ***") {
		t.Fatal(text)
	}
	same(t, len(ask[*message.RowsResult](root, rawQuery("SELECT prepared_id FROM system.prepared_statements")).Data), 0)
}
