package integration

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/frame"
	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/server/node"
)

// traced sends a request with the tracing flag, and returns the reply.
func (c *rawClient) traced(m message.Message) *frame.Frame {
	c.t.Helper()
	// The library, given the flag, would count a trace ID in the request's length.
	request := c.encode(1, m)
	request[1] |= byte(primitive.HeaderFlagTracing)
	c.write(c.wrap(request))
	return c.receive()
}

func TestATraceHoldsTheRequestsStepsInOrder(t *testing.T) {
	t.Parallel()
	c := startRaw(t, startNode(t, node.Config{}).Addr(), v4)
	c.run(createKeyspace, "CREATE TABLE ks.t (k int, c int, v int, PRIMARY KEY (k, c))",
		"INSERT INTO ks.t (k, c, v) VALUES (1, 1, null)", "INSERT INTO ks.t (k, c, v) VALUES (1, 2, 2)")
	for statement, step := range map[string]string{
		"SELECT * FROM ks.t WHERE k = 1":                   "Read 2 live rows and 1 tombstone cells",
		"SELECT count(*) FROM ks.t":                        "Executing range query on ks.t",
		"INSERT INTO ks.t (k, c) VALUES (2, 1)":            "Writing 1 partition updates to [ks.t]",
		"DELETE FROM ks.t WHERE k = 3 AND c = 1 IF EXISTS": "CAS precondition does not match",
	} {
		id := c.traced(rawQuery(statement)).Body.TracingId
		rows := func(columns, table string) message.RowSet {
			query := fmt.Sprintf("SELECT %s FROM system_traces.%s WHERE session_id = %s", columns, table, id)
			return ask[*message.RowsResult](c, rawQuery(query)).Data
		}
		session := rows("parameters['query'], duration", "sessions")[0]
		same(t, string(session[0]), statement)
		var steps string
		var previous uint32
		for _, event := range rows("activity, source_elapsed", "events") {
			elapsed := binary.BigEndian.Uint32(event[1])
			if elapsed < previous || elapsed > binary.BigEndian.Uint32(session[1]) {
				t.Errorf("%s: %q is out of order", statement, event[0])
			}
			steps, previous = steps+string(event[0])+"\n", elapsed
		}
		if !strings.Contains(steps, step) {
			t.Errorf("%s: no %q in:\n%s", statement, step, steps)
		}
	}
	same(t, len(ask[*message.RowsResult](c, rawQuery("SELECT * FROM system_traces.sessions")).Data), 4)
}
