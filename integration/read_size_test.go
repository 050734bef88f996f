package integration

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/integration/harness/probe"
	"github.com/cassd/cassd/server/node"
)

// fillWithin makes a table whose partition 1 has some rows with values of one size, on a node with those thresholds.
func fillWithin(t *testing.T, limits request.SizeThresholds, rows, size int) *probe.Conn {
	settings := request.DefaultSettings()
	settings.ReadSize = &limits
	conn := dialAs(t, startManaged(t, node.Config{Settings: &settings}).Addr(), "")
	must(t, conn.Run(createKeyspace, "CREATE TABLE ks.t (k int, c int, v text, PRIMARY KEY (k, c))"))
	for c := range rows {
		must(t, conn.Run(fmt.Sprintf("INSERT INTO ks.t (k, c, v) VALUES (1, %d, '%s')", c, strings.Repeat("x", size))))
	}
	return conn
}

func TestThresholdsOnTheSizeOfAPage(t *testing.T) {
	t.Parallel()
	conn := fillWithin(t, request.SizeThresholds{Warn: 2 << 10, Fail: 4 << 10}, 8, 1<<10)
	const warned = "Read on table ks.t has exceeded the size warning threshold of 2,048 bytes with "
	const refused = "refused: Operation failed - Read on table ks.t has exceeded the size failure threshold of 4,096 bytes with "
	for rest, phrase := range map[string]string{
		"v FROM ks.t WHERE k = 1 LIMIT 2":                  "",
		"c, v FROM ks.t WHERE k = 1 LIMIT 2":               warned + "token: -4069959284402364209",
		"v FROM ks.t WHERE k = 1 LIMIT 5":                  warned,
		"v FROM ks.t WHERE k = 1 LIMIT 6":                  refused + "token: -4069959284402364209: READ_SIZE from /127.0.0.1",
		"JSON v FROM ks.t WHERE k = 1 LIMIT 5":             refused,
		"v FROM ks.t WHERE k IN (1, 2)":                    refused + "tokens: [-4069959284402364209, -3248873570005575792]",
		"v FROM ks.t":                                      refused + "token range: (-9223372036854775808, -9223372036854775808)",
		"v FROM ks.t WHERE k IN (1, 2) ORDER BY c LIMIT 1": refused,
		"max(v) FROM ks.t WHERE k = 1":                     "",
		"v FROM ks.t WHERE k = 1 GROUP BY k, c LIMIT 5":    warned,
		"v FROM ks.t WHERE k = 1 GROUP BY k, c LIMIT 6":    refused,
	} {
		expectSaid(t, conn, probe.Call{Text: "SELECT " + rest}, phrase)
	}
	expectSaid(t, conn, probe.Call{Text: "SELECT v FROM ks.t WHERE k = 1", PageSize: 2}, "")
}

func TestAPageThatWouldEndEarlyStillMeetsItsThreshold(t *testing.T) {
	t.Parallel()
	conn := fillWithin(t, request.SizeThresholds{Warn: math.MaxInt, Fail: 10 << 20}, 12, 1<<20)
	expectSaid(t, conn, probe.Call{Text: "SELECT v FROM ks.t WHERE k = 1", PageSize: 100}, "size failure threshold")
}
