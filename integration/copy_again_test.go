package integration

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"

	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/tools/datacopy"
)

func TestAListThatTheTargetHasEmptiedStaysEmpty(t *testing.T) {
	p := startCopyOf(t, "CREATE TABLE t (p int, c int, sl list<int> STATIC, l list<int>, PRIMARY KEY (p, c))",
		"INSERT INTO t (p, c, l) VALUES (1, 1, [1])", "UPDATE t SET l = [1, 2] WHERE p = 2 AND c = 1", "UPDATE t SET sl = [1] WHERE p = 3")
	p.copies(datacopy.Options{})
	executeAll(t, p.target, "UPDATE t SET l = l - [1, 2] WHERE p IN (1, 2) AND c = 1", "DELETE sl[0] FROM t WHERE p = 3")
	before := p.targetRows()
	var log logBuffer
	p.copies(datacopy.Options{Log: &log})
	same(t, p.targetRows(), before)
	expectPhrase(t, log.String(), "a later write or deletion on the target wins in 3 rows")

	executeAll(t, p.source, "UPDATE t SET l = [3] WHERE p IN (1, 2) AND c = 1", "UPDATE t SET sl = [3] WHERE p = 3")
	p.copies(datacopy.Options{Verify: true})
}

func TestLaterElementsWinOnATargetThatHidesTheirWriteTimes(t *testing.T) {
	p := startCopyOf(t, "CREATE TABLE t (k int PRIMARY KEY, m map<int, int>)")
	for k := range 4 {
		execute(t, p.source, "INSERT INTO t (k, m) VALUES (?, {1: 1})", k)
	}
	p.to.Address = startRelay(t, p.to.Address, func(request *wire.Frame) message.Message {
		request.Body = bytes.ReplaceAll(request.Body, []byte("release_version"), []byte("(text)'4.1.100'"))
		return asCassandra(request)
	})
	p.refuses(datacopy.Options{Verify: true}, "before 5.0")
	p.copies(datacopy.Options{})
	executeAll(t, p.target, "UPDATE t SET m[1] = 0 WHERE k = 0", "UPDATE t SET m[2] = 2 WHERE k = 1")
	executeAll(t, p.source, "UPDATE t SET m[1] = 3 WHERE k = 2", "UPDATE t SET m = {4: 4} WHERE k = 3")
	p.copies(datacopy.Options{})
	same(t, firstColumn(t, p.target, "SELECT toJson(m) FROM t WHERE k IN (0, 1, 2, 3)"), `{"1": 0} {"1": 1, "2": 2} {"1": 3} {"4": 4}`)
}

func TestACopyTrustsNoProgressOfAReleaseThatLeftRowsOut(t *testing.T) {
	p := startCopyOf(t, "CREATE TABLE t (p int, c int, PRIMARY KEY (p, c))", "INSERT INTO t (p, c) VALUES (1, 1)",
		"CREATE TABLE z (k int PRIMARY KEY)", "INSERT INTO z (k) VALUES (1)")
	options := datacopy.Options{ResumeFile: filepath.Join(t.TempDir(), "resume")}
	execute(t, p.target, "INSERT INTO system_cassd.faults (name, pattern, error, times) VALUES ('stop', 'INTO ks.z', 'invalid', 1)")
	p.refuses(options, "injected by fault")
	execute(t, p.source, "INSERT INTO t (p, c) VALUES (1, 2)")

	saved, err := os.ReadFile(options.ResumeFile)
	must(t, err)
	head := regexp.MustCompile(`"counter_time".*\n`).ReplaceAllString(string(saved), `"checksum":`)
	must(t, os.WriteFile(options.ResumeFile, fmt.Appendf(nil, "%s%d}\n", head, crc32.ChecksumIEEE([]byte(head+"0}"))), 0o600))
	p.copies(options)
	p.answersAlike()
}
