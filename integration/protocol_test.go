package integration

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/frame"
	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"github.com/datastax/go-cassandra-native-protocol/segment"

	"github.com/cassd/cassd/server/node"
)

// startWithTable starts a server that has the table ks.t.
func startWithTable(t *testing.T, config node.Config) *node.Node {
	server := startNode(t, config)
	startRaw(t, server.Addr(), v4).run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY, a blob, b blob)")
	return server
}

func TestDriversCanStepDown(t *testing.T) {
	address := startNode(t, node.Config{}).Addr()
	for _, version := range []byte{66, 65, 7} {
		c := dialRaw(t, address, v4)
		c.write([]byte{version, 0, 0, 0, byte(primitive.OpCodeOptions), 0, 0, 0, 0})
		reply := c.receive()
		same(t, reply.Header.Version, v5)
		same(t, reply.Body.Message, &message.ProtocolError{ErrorMessage: fmt.Sprintf(
			"Invalid or unsupported protocol version (%d); supported versions are (3/v3, 4/v4, 5/v5, 6/v6-beta)", version)})
	}
	old := dialRaw(t, address, primitive.ProtocolVersion2)
	old.write(old.encode(1, &message.Options{}))
	old.expectError(primitive.ErrorCodeProtocolError, "unsupported protocol version (2)")

	supported := ask[*message.Supported](dialRaw(t, address, v5), &message.Options{})
	same(t, supported.Options["PROTOCOL_VERSIONS"], []string{"3/v3", "4/v4", "5/v5", "6/v6-beta"})
}

// The library knows no version 6, so its frames of version 5 are relabelled.
func TestBetaVersion(t *testing.T) {
	const v6, beta = 6, byte(primitive.HeaderFlagUseBeta)
	server := startWithTable(t, node.Config{})
	for _, address := range []string{server.Addr(), startProxy(t, node.Config{}, server.Addr()).Addr()} {
		c := dialRaw(t, address, v5)
		exchange := func(flags byte, m message.Message) message.Message {
			request := c.encode(1, m)
			request[0], request[1] = v6, flags
			c.write(c.wrap(request))
			start := make([]byte, 2)
			_, err := io.ReadFull(c, start)
			must(t, err)
			same(t, []byte{start[0], start[1] & beta}, []byte{0x80 | v6, beta})
			reply, err := frame.NewCodec().DecodeFrame(io.MultiReader(bytes.NewReader([]byte{0x80 | byte(v5), start[1] &^ beta}), c))
			must(t, err)
			return reply.Body.Message
		}
		same(t, exchange(0, message.NewStartup()), &message.ProtocolError{
			ErrorMessage: "Beta version of the protocol used (6/v6-beta), but USE_BETA flag is unset",
		})
		same(t, exchange(beta, message.NewStartup()), &message.Ready{})
		c.segments = segment.NewCodec()
		insert := exchange(beta, &message.Prepare{Query: "INSERT INTO ks.t (k) VALUES (?)"}).(*message.PreparedResult)
		same(t, exchange(beta, rawExecute(insert, intBytes(1))), &message.VoidResult{})
		same(t, exchange(beta, rawQuery("SELECT k FROM ks.t")).(*message.RowsResult).Data, message.RowSet{{intBytes(1)}})
	}
}

func TestValuesOfEverySizeInEveryFraming(t *testing.T) {
	address := startWithTable(t, node.Config{}).Addr()
	random := rand.NewChaCha8([32]byte{})
	for _, c := range []*rawClient{
		startRaw(t, address, v3), startRaw(t, address, v4), startRaw(t, address, v5),
		startRaw(t, address, v5, "COMPRESSION", "lz4"),
	} {
		for _, size := range []int{1, 5000, 100_000, 1 << 20} {
			blob := make([]byte, size)
			_, _ = random.Read(blob[:size/2+1])
			ask[*message.VoidResult](c, rawQuery("INSERT INTO ks.t (k, a) VALUES (1, ?)", blob))
			for _, read := range []string{"SELECT a FROM ks.t WHERE k = 1", "SELECT a FROM ks.t"} {
				same(t, bytes.Equal(ask[*message.RowsResult](c, rawQuery(read)).Data[0][0], blob), true)
			}
		}
	}
}

func TestNamedNullAndUnsetValues(t *testing.T) {
	c := startRaw(t, startWithTable(t, node.Config{}).Addr(), v4)
	c.run("INSERT INTO ks.t (k, a, b) VALUES (1, 0x0a, 0x0b)")
	update := rawQuery("UPDATE ks.t SET a = :cleared, b = :kept WHERE k = :id")
	update.Options.NamedValues = map[string]*primitive.Value{
		"id": primitive.NewValue(intBytes(1)), "kept": primitive.NewUnsetValue(), "cleared": primitive.NewNullValue(),
	}
	ask[*message.VoidResult](c, update)
	same(t, ask[*message.RowsResult](c, rawQuery("SELECT a, b FROM ks.t")).Data, message.RowSet{{nil, {0x0b}}})
}

func TestThousandsOfStreams(t *testing.T) {
	const streams = 5000
	address := startWithTable(t, node.Config{}).Addr()
	for _, version := range []primitive.ProtocolVersion{v4, v5} {
		c := startRaw(t, address, version)
		c.run("INSERT INTO ks.t (k) VALUES (0)")
		// A point read runs in line and a scan does not, so the replies interleave.
		statements := []*message.PreparedResult{
			ask[*message.PreparedResult](c, &message.Prepare{Query: "SELECT (int)? FROM ks.t WHERE k = 0"}),
			ask[*message.PreparedResult](c, &message.Prepare{Query: "SELECT (int)? FROM ks.t"}),
		}
		var requests []byte
		for stream := range streams {
			requests = append(requests, c.wrap(c.encode(stream, rawExecute(statements[stream%2], intBytes(stream))))...)
		}
		written := make(chan error, 1)
		go func() {
			_, err := c.socket.Write(requests)
			written <- err
		}()
		answered := map[int16]bool{}
		for range streams {
			reply := c.receive()
			same(t, reply.Body.Message.(*message.RowsResult).Data, message.RowSet{{intBytes(int(reply.Header.StreamId))}})
			answered[reply.Header.StreamId] = true
		}
		same(t, len(answered), streams)
		must(t, <-written)
	}
}

func TestSchemaEventsReachOnlyThoseRegistered(t *testing.T) {
	address := startNode(t, node.Config{}).Addr()
	author, listeners := startRaw(t, address, v4), []*rawClient{startRaw(t, address, v3), startRaw(t, address, v5)}
	for _, c := range listeners {
		ask[*message.Ready](c, &message.Register{EventTypes: []primitive.EventType{primitive.EventTypeSchemaChange}})
	}
	author.run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY)", "ALTER TABLE ks.t ADD v int", "DROP TABLE ks.t")
	for _, c := range listeners {
		for _, want := range []string{"CREATED KEYSPACE ks.", "CREATED TABLE ks.t", "UPDATED TABLE ks.t", "DROPPED TABLE ks.t"} {
			event := c.receive()
			m := event.Body.Message.(*message.SchemaChangeEvent)
			same(t, event.Header.StreamId, int16(-1))
			same(t, fmt.Sprintf("%s %s %s.%s", string(m.ChangeType), string(m.Target), m.Keyspace, m.Object), want)
		}
	}
}

func TestResultMetadataIDFollowsAlter(t *testing.T) {
	c := startRaw(t, startWithTable(t, node.Config{}).Addr(), v5)
	prepare := &message.Prepare{Query: "SELECT * FROM t WHERE k = ?", Keyspace: "ks"}
	before := ask[*message.PreparedResult](c, prepare)
	same(t, before.VariablesMetadata.PkIndices, []uint16{0})
	same(t, ask[*message.RowsResult](c, rawExecute(before, intBytes(1))).Metadata, &message.RowsMetadata{ColumnCount: 3})

	c.run("ALTER TABLE ks.t ADD c int")
	after := ask[*message.PreparedResult](c, prepare)
	same(t, after.PreparedQueryId, before.PreparedQueryId)
	stale := ask[*message.RowsResult](c, rawExecute(before, intBytes(1))).Metadata
	same(t, []any{stale.NewResultMetadataId, len(stale.Columns)}, []any{after.ResultMetadataId, 4})
	same(t, ask[*message.RowsResult](c, rawExecute(after, intBytes(1))).Metadata, &message.RowsMetadata{ColumnCount: 4})
}

func TestPreparingAgainAfterRestart(t *testing.T) {
	config := node.Config{Dir: t.TempDir()}
	server := startWithTable(t, config)
	c := startRaw(t, server.Addr(), v4)
	c.run("INSERT INTO ks.t (k, a) VALUES (1, 0x0a)")
	prepare := &message.Prepare{Query: "SELECT a FROM ks.t WHERE k = ?"}
	prepared := ask[*message.PreparedResult](c, prepare)
	must(t, server.Close())
	c.expectClosed()

	c = startRaw(t, startNode(t, config).Addr(), v4)
	same(t, ask[*message.Unprepared](c, rawExecute(prepared, intBytes(1))).Id, prepared.PreparedQueryId)
	ask[*message.PreparedResult](c, prepare)
	same(t, ask[*message.RowsResult](c, rawExecute(prepared, intBytes(1))).Data, message.RowSet{{{0x0a}}})
}

func TestUseChangesOnlyTheIDsOfUnqualifiedStatements(t *testing.T) {
	address := startWithTable(t, node.Config{}).Addr()
	here, elsewhere := startRaw(t, address, v4), startRaw(t, address, v4)
	here.run("USE ks")
	elsewhere.run(strings.Replace(createKeyspace, " ks ", " other ", 1), "USE other", "CREATE TABLE t (k int PRIMARY KEY)")
	for text, shared := range map[string]bool{
		"SELECT k FROM ks.t":                true,
		"SELECT k FROM t":                   false,
		"UPDATE ks.t SET a = ? WHERE k = ?": true,
		"TRUNCATE ks.t":                     true,
		"TRUNCATE t":                        false,
		"BEGIN BATCH INSERT INTO ks.t (k) VALUES (1) DELETE FROM ks.t WHERE k = 2 APPLY BATCH": true,
		"BEGIN BATCH INSERT INTO ks.t (k) VALUES (1) DELETE FROM t WHERE k = 2 APPLY BATCH":    false,
	} {
		id := func(c *rawClient) string {
			return string(ask[*message.PreparedResult](c, &message.Prepare{Query: text}).PreparedQueryId)
		}
		if got := id(here) == id(elsewhere); got != shared {
			t.Errorf("%s: the IDs are equal: %v", text, got)
		}
	}
}

func TestRequestsNameTheirKeyspaceAndTime(t *testing.T) {
	c := startRaw(t, startWithTable(t, node.Config{}).Addr(), v5)
	at := func(statement string, offset int64) *message.Query {
		query := rawQuery(statement)
		query.Options.Keyspace, query.Options.NowInSeconds = "ks", new(int32(time.Now().Unix()+offset))
		return query
	}
	ask[*message.VoidResult](c, at("INSERT INTO t (k) VALUES (1) USING TTL 1000", 0))
	same(t, len(ask[*message.RowsResult](c, at("SELECT k FROM t", 500)).Data), 1)
	same(t, len(ask[*message.RowsResult](c, at("SELECT k FROM t", 1500)).Data), 0)
	ask[*message.Invalid](c, rawQuery("SELECT k FROM t"))
}

func TestCustomPayloadsAndWarnings(t *testing.T) {
	c := startRaw(t, startWithTable(t, node.Config{}).Addr(), v4)
	batch := &message.Batch{Type: primitive.BatchTypeUnlogged, Consistency: primitive.ConsistencyLevelOne}
	for k := range 11 {
		batch.Children = append(batch.Children, &message.BatchChild{
			Query: "INSERT INTO ks.t (k) VALUES (?)", Values: rawOptions(intBytes(k)).PositionalValues,
		})
	}
	request := frame.NewFrame(v4, 1, batch)
	request.SetCustomPayload(map[string][]byte{"from": []byte("a test")})
	must(t, frame.NewCodec().EncodeFrame(request, c.socket))
	reply := c.receive().Body
	same(t, reply.Message, &message.VoidResult{})
	same(t, len(reply.Warnings), 1)
	same(t, reply.Warnings[0][:37], "Unlogged batch covering 11 partitions")
}

func TestSlowClientsStallOnlyThemselves(t *testing.T) {
	const replies = 100
	address := startWithTable(t, node.Config{}).Addr()
	prompt := startRaw(t, address, v4)
	ask[*message.VoidResult](prompt, rawQuery("INSERT INTO ks.t (k, a) VALUES (1, ?)", make([]byte, 256<<10)))

	halfway := startRaw(t, address, v4)
	request := halfway.encode(1, rawQuery("SELECT k FROM ks.t"))
	halfway.write(request[:12])
	var deaf []*rawClient
	for _, read := range []string{"SELECT a FROM ks.t WHERE k = 1", "SELECT a FROM ks.t"} {
		c := startRaw(t, address, v4)
		c.write(slices.Repeat(c.encode(1, rawQuery(read)), replies))
		deaf = append(deaf, c)
	}
	for range 50 {
		prompt.run("SELECT k FROM ks.t", "UPDATE ks.t SET b = 0x01 WHERE k = 1")
	}

	halfway.write(request[12:])
	expect[*message.RowsResult](halfway)
	for _, c := range deaf {
		for range replies {
			expect[*message.RowsResult](c)
		}
	}
}
