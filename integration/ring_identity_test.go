package integration

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// memberOfTwo starts a ring of two, and returns its seed, the other member, and that one's ring address and folder.
func (p program) memberOfTwo(t *testing.T, script string, flags ...string) (first, second *serverProcess, seed, own, dir string) {
	seed, own, dir = freeRingAddress(t), freeRingAddress(t), t.TempDir()
	first = p.start(t, nil, ringFlags(seed, seed)...)
	second = p.start(t, nil, ringFlags(own, seed, append(flags, "--data", dir)...)...)
	same(t, p.shellAt(t, second.address, script), "")
	return first, second, seed, own, dir
}

func copyOf(t *testing.T, dir string) string {
	copied := filepath.Join(t.TempDir(), "copy")
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func awaitText(t *testing.T, phrase string, read func() string) {
	t.Helper()
	for deadline := time.Now().Add(patience); !strings.Contains(read(), phrase); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			expectPhrase(t, read(), phrase)
		}
	}
}

func (p program) awaitAnswer(t *testing.T, server *serverProcess, statements, phrase string) {
	t.Helper()
	awaitText(t, phrase, func() string { return p.shellAt(t, server.address, statements) })
}

func (p program) testCopiedMember(t *testing.T) {
	first, second, seed, own, dir := p.memberOfTwo(t, twiceReplicated)
	second.terminate(t)
	copied := copyOf(t, dir)
	p.start(t, nil, ringFlags(own, seed, "--data", dir)...)
	p.expectTurnedAway(t, "is running with this node's host ID", ringFlags("", seed, "--data", copied))
	p.awaitAnswer(t, first, "CONSISTENCY ALL; SELECT v FROM ks.t", "kept")
}

func (p program) testOldCopy(t *testing.T) {
	_, second, seed, own, dir := p.memberOfTwo(t, twiceReplicated)
	second.terminate(t)
	copied := copyOf(t, dir)
	second = p.start(t, nil, ringFlags(own, seed, "--data", dir)...)
	same(t, p.shellAt(t, second.address, "INSERT INTO ks.t (k) VALUES (2)"), "")
	second.terminate(t)
	p.expectTurnedAway(t, "outdated copy of a member's", ringFlags(own, seed, "--data", copied))
	p.start(t, nil, ringFlags(own, seed, "--data", dir)...)
}

func (p program) testNewcomerAtAddress(t *testing.T) {
	statements := []string{strings.Replace(twiceReplicated, "2}", "1}", 1)}
	for _, k := range "23456789" {
		statements = append(statements, "INSERT INTO ks.t (k) VALUES ("+string(k)+");")
	}
	first, second, seed, own, dir := p.memberOfTwo(t, strings.Join(statements, " "))
	second.terminate(t)
	newcomer := &serverProcess{Cmd: p.command(t, nil, ringFlags(own, seed)...), log: new(logBuffer)}
	newcomer.Stderr = newcomer.log
	must(t, newcomer.Start())
	t.Cleanup(newcomer.kill)
	newcomer.log.await(t, "--replace "+own)
	p.start(t, nil, ringFlags("", seed, "--data", dir)...)
	newcomer.log.await(t, "Startup complete")
	expectPhrase(t, p.shellAt(t, first.address, "SELECT count(*) FROM ks.t"), "- 9 (1 rows)")
}

// This stranger has no ring port.
func (p program) testStrangerAtAddress(t *testing.T) {
	client := freeRingAddress(t)
	first, second, seed, _, dir := p.memberOfTwo(t, twiceReplicated, "--listen", client)
	const peers = "SELECT count(*) FROM system.peers_v2"
	second.terminate(t)
	expectPhrase(t, p.shellAt(t, first.address, peers), "- 1 (1 rows)")
	p.start(t, nil, "--memory", "--listen", client)
	p.awaitAnswer(t, first, peers, "- 0 (1 rows)")
	_, port, _ := net.SplitHostPort(p.start(t, nil, ringFlags("", seed, "--data", dir)...).address)
	p.awaitAnswer(t, first, "SELECT native_port FROM system.peers_v2", "- "+port+" (1 rows)")
}

// The script, which the wiped seed runs again, is no client's write.
func (p program) testWipedSoleSeed(t *testing.T) {
	seed := freeRingAddress(t)
	flags := ringFlags(seed, seed, "--init", savedAs(t, "init.cql", twiceReplicated))
	first, second := p.start(t, nil, flags...), p.start(t, nil, ringFlags("", seed)...)
	same(t, p.shellAt(t, second.address, "UPDATE ks.t SET v = 'changed' WHERE k = 1"), "")
	first.terminate(t)
	first = p.start(t, nil, flags...)
	p.awaitAnswer(t, first, "CONSISTENCY ALL; SELECT v FROM ks.t", "changed")
	first.log.await(t, "no acknowledged write can be lost")
}

func (p program) testTwoUsedRings(t *testing.T) {
	east, west, dir := freeRingAddress(t), freeRingAddress(t), t.TempDir()
	first := p.start(t, nil, ringFlags(east, east, "--data", dir)...)
	p.shellAt(t, first.address, twiceReplicated)
	first.terminate(t)
	second := p.start(t, nil, ringFlags(west, west+","+east)...)
	p.shellAt(t, second.address, twiceReplicated)
	first = p.start(t, nil, ringFlags(east, east, "--data", dir)...)
	for server, other := range map[*serverProcess]string{first: west, second: east} {
		warning := "There are two rings: the node at " + other
		server.log.await(t, warning)
		admin := regexp.MustCompile(`Admin port open" address=127.0.0.1:(\d+)`).FindStringSubmatch(server.log.String())[1]
		status, err := p.command(t, nil, "nodetool", "-p", admin, "status").CombinedOutput()
		must(t, err)
		expectPhrase(t, string(status), warning)
		expectPhrase(t, p.shellAt(t, server.address, "SELECT v FROM ks.t"), "kept")
	}
}

func (p program) testLostMemoryRing(t *testing.T) {
	addresses := []string{freeRingAddress(t), freeRingAddress(t), freeRingAddress(t)}
	flagsOf := func(i int) []string { return ringFlags(addresses[i], addresses[0], "--memory") }
	first, second, third := p.start(t, nil, flagsOf(0)...), p.start(t, nil, flagsOf(1)...), p.start(t, nil, flagsOf(2)...)
	same(t, p.shellAt(t, first.address, strings.Replace(twiceReplicated, "2}", "1}", 1)), "")
	second.kill()
	second = p.start(t, nil, flagsOf(1)...) // one at a time they can
	second.kill()
	third.kill()
	p.expectTurnedAway(t, "no node can ever join it again", flagsOf(1))
}
