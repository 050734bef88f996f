package integration

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/server/node"
)

// pipeline sends encoded requests a bunch at a time and skims the replies, so that what is allocated is the server's.
func (c *rawClient) pipeline(bunch []byte, count int) {
	c.write(bunch)
	for range count {
		header, err := c.input.Peek(9)
		if must(c.t, err); header[4] != byte(primitive.OpCodeResult) {
			c.t.Fatal(c.receive())
		}
		_, err = c.input.Discard(9 + int(binary.BigEndian.Uint32(header[5:])))
		must(c.t, err)
	}
}

// BenchmarkRequests runs the hot paths from socket to socket, on disk.
func BenchmarkRequests(b *testing.B) {
	const inFlight, partitions, sliceRows = 64, 8192, 20
	c := startRaw(b, startNode(b, node.Config{Dir: b.TempDir()}).Addr(), v4)
	must(b, c.socket.SetDeadline(time.Time{}))
	c.run(createKeyspace, "USE ks", "CREATE TABLE narrow (k int PRIMARY KEY, v text)",
		"CREATE TABLE wide (k int, c int, v text, PRIMARY KEY (k, c))")
	for k := range partitions {
		c.run(fmt.Sprintf("INSERT INTO narrow (k, v) VALUES (%d, '%0100[1]d')", k),
			fmt.Sprintf("UPDATE wide SET v = '%0100d' WHERE k = %[1]d AND c IN (%s)", k, numbers(sliceRows)))
	}
	for _, workload := range []struct {
		name, statement string
		isText          bool
	}{
		{"read", "SELECT v FROM narrow WHERE k = ?", false},
		{"read-unprepared", "SELECT v FROM narrow WHERE k = ?", true},
		{"slice", "SELECT c, v FROM wide WHERE k = ? AND c >= 0", false},
		{"insert", "INSERT INTO wide (k, c, v) VALUES (?, 0, 'value')", false},
		{"insert-if-not-exists", "INSERT INTO narrow (k, v) VALUES (?, 'value') IF NOT EXISTS", false},
	} {
		prepared := ask[*message.PreparedResult](c, &message.Prepare{Query: workload.statement})
		var bunches [partitions / inFlight][]byte
		for k := range partitions {
			var request message.Message = rawExecute(prepared, intBytes(k))
			if workload.isText {
				request = rawQuery(workload.statement, intBytes(k))
			}
			bunches[k/inFlight] = append(bunches[k/inFlight], c.encode(k%inFlight, request)...)
		}
		b.Run(workload.name, func(b *testing.B) {
			b.ReportAllocs()
			for sent := 0; sent < b.N; sent += inFlight {
				c.pipeline(bunches[sent/inFlight%len(bunches)], inFlight)
			}
		})
	}
}
