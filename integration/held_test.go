package integration

import (
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
)

const (
	saveClean    = "INSERT INTO system_cassd.checkpoints (name) VALUES ('clean')"
	restoreClean = "UPDATE system_cassd.control SET value = 'clean' WHERE name = 'restore'"
	clearFaults  = "TRUNCATE system_cassd.faults"
)

// hold sends statements, and returns when faults have struck them all.
func (c *rawClient) hold(statements ...string) {
	for i, statement := range statements {
		c.write(c.encode(10+i, rawQuery(statement)))
	}
	ask[*message.Supported](c, &message.Options{})
}

func TestARestoreEndsHeldRequests(t *testing.T) {
	server, session := startControlled(t, faultyTable, saveClean)
	c := startRaw(t, server.Addr(), v4)
	// A driver would send its statement again after a timeout, or on a new connection.
	for _, injected := range []any{nil, "write_timeout", "disconnect"} {
		execute(t, session, injectFault, "INSERT|CREATE", injected, "1h", nil, false)
		c.hold("INSERT INTO ks.t (k) VALUES (1)", "INSERT INTO ks.t (k) VALUES (2) IF NOT EXISTS", "CREATE TABLE ks.u (k int PRIMARY KEY)")
		executeAll(t, session, restoreClean, clearFaults)
		for range 3 {
			c.expectError(primitive.ErrorCodeInvalid, "A checkpoint was restored")
		}
		same(t, firstColumn(t, session, "SELECT count(*) FROM t"), "0")
	}

	// A restore that fails ends nothing, and one that has passed does not end what is held later.
	execute(t, session, injectFault, "INSERT", nil, "1h", nil, false)
	c.hold("INSERT INTO ks.t (k) VALUES (3)")
	ask[*message.Invalid](c, rawQuery("UPDATE system_cassd.control SET value = 'absent' WHERE name = 'restore'"))
	execute(t, session, clearFaults)
	expect[*message.VoidResult](c)
	same(t, firstColumn(t, session, "SELECT k FROM t"), "3")
}

func TestWritesLetGoJustBeforeARestoreDoNotOutliveIt(t *testing.T) {
	server, session := startControlled(t, faultyTable, saveClean)
	c := startRaw(t, server.Addr(), v4)
	writes := make([]string, 1000)
	for i := range writes {
		writes[i] = "INSERT INTO ks.t (k, v) VALUES (1, 1)"
	}
	for range 5 {
		execute(t, session, injectFault, "INSERT", nil, "1h", nil, false)
		c.hold(writes...)
		executeAll(t, session, clearFaults, restoreClean)
		for range writes {
			c.receive()
		}
		same(t, firstColumn(t, session, "SELECT count(*) FROM t"), "0")
	}
}
