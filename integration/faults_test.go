package integration

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/frame"
	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"github.com/gocql/gocql"

	"github.com/cassd/cassd/frontend/faults"
)

const (
	faultyTable = "CREATE TABLE t (k int PRIMARY KEY, v int)"
	injectFault = "INSERT INTO system_cassd.faults (name, pattern, error, delay, times, applied) VALUES ('f', ?, ?, ?, ?, ?)"
)

// errorCode reads a reply without the library, which lacks two of the errors, and returns what follows the message too.
func (c *rawClient) errorCode() (code int, details []byte) {
	c.t.Helper()
	reply, err := frame.NewRawCodec().DecodeRawFrame(c)
	must(c.t, err)
	same(c.t, reply.Header.OpCode, primitive.OpCodeError)
	return int(binary.BigEndian.Uint32(reply.Body)), reply.Body[6+binary.BigEndian.Uint16(reply.Body[4:]):]
}

func TestEachInjectedError(t *testing.T) {
	server, session := startControlled(t, faultyTable)
	codes := map[string][3]int{ // in versions 3, 4 and 5
		"server_error": {0, 0, 0}, "protocol_error": {0xA, 0xA, 0xA}, "bad_credentials": {0x100, 0x100, 0x100},
		"unavailable": {0x1000, 0x1000, 0x1000}, "overloaded": {0x1001, 0x1001, 0x1001},
		"is_bootstrapping": {0x1002, 0x1002, 0x1002}, "truncate_error": {0x1003, 0x1003, 0x1003},
		"write_timeout": {0x1100, 0x1100, 0x1100}, "read_timeout": {0x1200, 0x1200, 0x1200},
		"read_failure": {0x1200, 0x1300, 0x1300}, "function_failure": {0x2200, 0x1400, 0x1400},
		"write_failure": {0x1100, 0x1500, 0x1500}, "cdc_write_failure": {0x2200, 0x2200, 0x1600},
		"cas_write_unknown": {0x1100, 0x1100, 0x1700}, "syntax_error": {0x2000, 0x2000, 0x2000},
		"unauthorized": {0x2100, 0x2100, 0x2100}, "invalid": {0x2200, 0x2200, 0x2200}, "config_error": {0x2300, 0x2300, 0x2300},
		"already_exists": {0x2400, 0x2400, 0x2400}, "unprepared": {0x2500, 0x2500, 0x2500},
	}
	for _, name := range faults.ErrorNames() {
		for i, version := range []primitive.ProtocolVersion{v3, v4, v5} {
			t.Run(fmt.Sprint(name, "/", i+3), func(t *testing.T) {
				execute(t, session, injectFault, "INSERT", name, nil, 1, nil)
				c := startRaw(t, server.Addr(), version)
				insert := rawExecute(ask[*message.PreparedResult](c, &message.Prepare{
					Query: "INSERT INTO ks.t (k, v) VALUES (1, 1) IF NOT EXISTS",
				}))
				c.write(c.wrap(c.encode(1, insert)))
				if name == faults.Disconnect {
					c.expectClosed()
					c = startRaw(t, server.Addr(), version)
				} else {
					code, details := c.errorCode()
					same(t, code, codes[name][i])
					if code == 0x1700 {
						same(t, details, []byte{0, byte(primitive.ConsistencyLevelSerial), 0, 0, 0, 0, 0, 0, 0, 1})
					}
				}
				same(t, firstColumn(t, session, "SELECT k FROM t"), "")
				ask[*message.RowsResult](c, insert)
				execute(t, session, "TRUNCATE t")
			})
		}
	}
}

func TestInjectedErrorsCarryWhatRetryPoliciesRead(t *testing.T) {
	_, session := startControlled(t, faultyTable, "CREATE TABLE n (k int PRIMARY KEY, v counter)")
	batch := func(kind gocql.BatchType) func() error {
		b := session.NewBatch(kind)
		b.Query("DELETE FROM t WHERE k = 9")
		b.Query("UPDATE t SET v = ? WHERE k = 2", 2)
		return func() error { return session.ExecuteBatch(b) }
	}
	for _, test := range []struct {
		run     func() error
		applied bool
		want    string
	}{
		{session.Query("UPDATE t SET v = 1 WHERE k = 1").Exec, false, "SIMPLE QUORUM 0/1"},
		{session.Query("UPDATE t SET v = 1 WHERE k = 1 IF EXISTS").Exec, false, "CAS " + gocql.Consistency(gocql.Serial).String() + " 0/1"},
		{session.Query("UPDATE n SET v = v + 1 WHERE k = 1").Exec, false, "COUNTER QUORUM 0/1"},
		{batch(gocql.UnloggedBatch), false, "UNLOGGED_BATCH QUORUM 0/1"},
		{batch(gocql.LoggedBatch), false, "BATCH_LOG QUORUM 0/1"},
		{batch(gocql.LoggedBatch), true, "BATCH QUORUM 0/1"},
	} {
		execute(t, session, injectFault, "^UPDATE", "write_timeout", nil, 1, test.applied)
		err := test.run()
		timeout, ok := errors.AsType[*gocql.RequestErrWriteTimeout](err)
		if !ok {
			t.Fatalf("%s: got %v", test.want, err)
		}
		same(t, fmt.Sprintf("%s %s %d/%d", timeout.WriteType, timeout.Consistency, timeout.Received, timeout.BlockFor), test.want)
	}
	same(t, firstColumn(t, session, "SELECT k FROM t"), "2")
}

func TestFaultsCountReplicas(t *testing.T) {
	server, session := startControlled(t, faultyTable)
	const inject = "INSERT INTO system_cassd.faults (name, pattern, error, received, required, alive, data_present) " +
		"VALUES ('f', 'FROM ks.t', ?, ?, ?, ?, ?)"
	c, read := startRaw(t, server.Addr(), v4), rawQuery("SELECT * FROM ks.t")

	execute(t, session, inject, "read_timeout", 2, 2, nil, true)
	timeout := ask[*message.ReadTimeout](c, read)
	same(t, []any{timeout.Received, timeout.BlockFor, timeout.DataPresent}, []any{int32(2), int32(2), true})
	expectPhrase(t, timeout.ErrorMessage, "received only 2 responses")

	execute(t, session, inject, "unavailable", nil, 3, 2, nil)
	unavailable := ask[*message.Unavailable](c, read)
	same(t, []int32{unavailable.Alive, unavailable.Required}, []int32{2, 3})

	expectFailure(t, session, inject, "sets alive, which only these errors carry: unavailable", "write_timeout", 1, 2, 1, nil)
	expectFailure(t, session, inject, "sets data_present", "write_timeout", 1, 2, nil, true)
	expectFailure(t, session, inject, "cannot have -1 replicas received", "write_timeout", -1, 2, nil, nil)
	expectFailure(t, session, inject, "cannot have 0 replicas required", "write_timeout", 0, 0, nil, nil)
	same(t, firstColumn(t, session, "SELECT JSON received, required, alive FROM system_cassd.faults"),
		`{"received": null, "required": 3, "alive": 2}`)
}

func TestFaultsStrikeSoManyTimes(t *testing.T) {
	_, session := startControlled(t, faultyTable)
	const query = "SELECT v\nFROM t"
	execute(t, session, injectFault, "SELECT.*FROM t", "unavailable", nil, 2, nil)
	execute(t, session, "INSERT INTO t (k, v) VALUES (1, 1)")
	for range 2 {
		expectFailure(t, session, query, "Cannot achieve consistency level QUORUM (injected by fault 'f')")
	}
	same(t, firstColumn(t, session, query), "1")
	same(t, firstColumn(t, session, "SELECT hits FROM system_cassd.faults"), "2")

	execute(t, session, "UPDATE system_cassd.faults SET times = null WHERE name = 'f'")
	for range 5 {
		expectFailure(t, session, query, "Cannot achieve")
	}
	execute(t, session, "DELETE FROM system_cassd.faults WHERE name = 'f'")
	same(t, firstColumn(t, session, query), "1")

	execute(t, session, injectFault, "SELECT", "unprepared", nil, 3, nil)
	same(t, firstColumn(t, session, query), "1")
	same(t, firstColumn(t, session, "SELECT hits FROM system_cassd.faults"), "3")
}

func TestAppliedFaults(t *testing.T) {
	server, session := startControlled(t, faultyTable)
	execute(t, session, injectFault, "INSERT", "disconnect", nil, 2, true)
	c := startRaw(t, server.Addr(), v4)
	c.write(c.encode(1, rawQuery("INSERT INTO ks.t (k, v) VALUES (null, 1)")))
	c.expectError(primitive.ErrorCodeInvalid, "null")
	c.write(c.encode(1, rawQuery("INSERT INTO ks.t (k, v) VALUES (1, 1)")))
	c.expectClosed()
	same(t, firstColumn(t, session, "SELECT k FROM t"), "1")
}

func TestDelays(t *testing.T) {
	server, session := startControlled(t, faultyTable)
	const delay = 30 * time.Millisecond
	execute(t, session, injectFault, "INSERT", nil, delay.String(), 1, true)
	began := time.Now()
	execute(t, session, "INSERT INTO t (k) VALUES (-1)")
	if took := time.Since(began); took < delay {
		t.Errorf("the answer came after %v", took)
	}

	// Held requests leave their connection free, and go on when the fault is removed.
	const held = 500
	execute(t, session, injectFault, "INSERT", nil, "1h", nil, false)
	c := startRaw(t, server.Addr(), v4)
	for k := range held {
		c.write(c.encode(10+k, rawQuery("INSERT INTO ks.t (k) VALUES (?)", intBytes(k))))
	}
	same(t, len(ask[*message.RowsResult](c, rawQuery("SELECT k FROM ks.t")).Data), 1)
	execute(t, session, "TRUNCATE system_cassd.faults")
	for range held {
		expect[*message.VoidResult](c)
	}
	same(t, firstColumn(t, session, "SELECT count(*) FROM t"), fmt.Sprint(held+1))

	// So they do when the server stops.
	execute(t, session, injectFault, "INSERT", "overloaded", "1h", nil, false)
	c.write(c.encode(2, rawQuery("INSERT INTO ks.t (k) VALUES (0)")))
	c.run("SELECT k FROM ks.t WHERE k = 0")
	must(t, server.Close())
	c.expectError(primitive.ErrorCodeOverloaded, "fault 'f'")
}

func TestBroadFaultsSpareDriversAndControls(t *testing.T) {
	server, session := startControlled(t, faultyTable)
	statements := []string{"SELECT * FROM ks.t", "SELECT * FROM system.local", "USE ks", "SELECT * FROM system_cassd.faults"}
	for pattern, struck := range map[string][]int{".*": {0}, "SELECT|users": {0}, `system\.`: {1}, "^USE": {2}, "system|.": {0, 1}} {
		execute(t, session, injectFault, pattern, "overloaded", nil, nil, nil)
		c := startRaw(t, server.Addr(), v4)
		for i, statement := range statements {
			_, failed := ask[message.Message](c, rawQuery(statement)).(*message.Overloaded)
			if failed != slices.Contains(struck, i) {
				t.Errorf("pattern %s on %s: struck is %v", pattern, statement, failed)
			}
		}
		execute(t, session, "TRUNCATE system_cassd.faults")
	}
	execute(t, session, injectFault, ".*", "disconnect", nil, nil, nil)
	connect(t, server.Addr(), func(c *gocql.ClusterConfig) { c.Keyspace = "ks" })
	same(t, firstColumn(t, session, "SELECT hits FROM system_cassd.faults"), "0")
}
