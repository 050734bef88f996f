package integration

import (
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/server/node"
)

// TestRingBinary runs rings of real processes, and cassd cluster.
func TestRingBinary(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cassd")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "../cmd/cassd").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	cassd := program(path)
	for name, test := range map[string]func(*testing.T){
		"a secret":                   cassd.testRingSecret,
		"a shared password":          cassd.testRingPassword,
		"logins on one node":         cassd.testLoginsSpread,
		"mutual TLS":                 cassd.testRingCertificates,
		"noise on the port":          cassd.testRingNoise,
		"a single node's store":      cassd.testRingFromOneNode,
		"a wiped first seed":         cassd.testWipedFirstSeed,
		"a copy of a member":         cassd.testCopiedMember,
		"an old copy":                cassd.testOldCopy,
		"a newcomer at an address":   cassd.testNewcomerAtAddress,
		"a stranger at an address":   cassd.testStrangerAtAddress,
		"a wiped sole seed":          cassd.testWipedSoleSeed,
		"two rings with writes":      cassd.testTwoUsedRings,
		"a ring in memory is lost":   cassd.testLostMemoryRing,
		"events":                     cassd.testRingEvents,
		"cassd cluster":              cassd.testCluster,
		"cassd cluster's refusals":   cassd.testClusterRefusals,
		"cassd cluster with scripts": cassd.testClusterWithScripts,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// freeRingAddress returns a port that is below those which systems pick, so that it stays free until a node opens it.
func freeRingAddress(t *testing.T) string {
	for range 100 {
		if listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 12000 + rand.IntN(20000)}); err == nil {
			must(t, listener.Close())
			return listener.Addr().String()
		}
	}
	t.Fatal("found no free port")
	return ""
}

// ringFlags are those of a node that has the ring port of own, or a free one.
func ringFlags(own, seeds string, more ...string) []string {
	flags := []string{"--seeds", seeds, "--cache", "16MiB"}
	if _, port, err := net.SplitHostPort(own); err == nil {
		flags = append(flags, "--ring-port", port)
	}
	return append(flags, more...)
}

func savedAs(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *serverProcess) terminate(t *testing.T) {
	must(t, s.Process.Signal(syscall.SIGTERM))
	must(t, s.Wait())
}

// shellAt returns what cqlsh prints, whether or not it fails, with one space for each run of them.
func (p program) shellAt(t *testing.T, address, statements string, flags ...string) string {
	host, port, _ := net.SplitHostPort(address)
	output, _ := p.command(t, nil, append([]string{"cqlsh", host, port, "-e", statements}, flags...)...).CombinedOutput()
	return strings.Join(strings.Fields(string(output)), " ")
}

func expectPhrase(t *testing.T, text, phrase string) {
	t.Helper()
	if !strings.Contains(text, phrase) {
		t.Fatalf("want %q in:\n%s", phrase, text)
	}
}

// expectTurnedAway allows log lines before the last, since a node opens its own port before it hears from a seed.
func (p program) expectTurnedAway(t *testing.T, phrase string, flags []string) {
	t.Helper()
	command := p.command(t, nil, flags...)
	output, _ := command.CombinedOutput()
	if last := regexp.MustCompile(`(?m)^cassd: .*\n\z`).Find(output); command.ProcessState.ExitCode() != 1 ||
		!strings.Contains(string(last), phrase) {
		t.Errorf("want exit code 1 and %q, got %d and:\n%s", phrase, command.ProcessState.ExitCode(), output)
	}
}

const twiceReplicated = `CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2};
	CREATE TABLE ks.t (k int PRIMARY KEY, v text); INSERT INTO ks.t (k, v) VALUES (1, 'kept');`

// expectSharedLogins kills the first node, on which it has made a role, and logs in to the second.
func (p program) expectSharedLogins(t *testing.T, first, second *serverProcess) {
	same(t, p.shellAt(t, first.address, twiceReplicated+"CREATE ROLE ann WITH LOGIN = true AND PASSWORD = 'hers'; "+
		"GRANT SELECT ON ks.t TO ann", "-u", "cassandra", "-p", "cassandra", "--insecure-password-without-warning"), "")
	first.kill()
	expectPhrase(t, p.shellAt(t, second.address, "SELECT v FROM ks.t WHERE k = 1", "-u", "ann", "-p", "hers"), "kept")
	expectPhrase(t, p.shellAt(t, second.address, "DELETE FROM ks.t WHERE k = 1", "-u", "ann", "-p", "hers"), "no MODIFY permission")
	expectPhrase(t, p.shellAt(t, second.address, "exit", "-u", "ann", "-p", "his"), "password are incorrect")
}

func (p program) testRingSecret(t *testing.T) {
	seed := freeRingAddress(t)
	secret := func(text string) string { return "--ring-secret-file=" + savedAs(t, "secret", text) }
	first := p.start(t, nil, ringFlags(seed, seed, "--auth", secret("open sesame\n"))...)
	for phrase, flags := range map[string][]string{
		"give every node the same --ring-secret-file": {"--auth"},
		"the ring secret is wrong":                    {"--auth", secret("Open Sesame")},
		"only one of the two nodes has a ring secret": nil,
		`the cluster name "Other" is not the ring's`:  {"--auth", secret("open sesame"), "--cluster-name", "Other"},
		"the file is empty":                           {"--auth", secret(" \n")},
	} {
		p.expectTurnedAway(t, phrase, ringFlags("", seed, flags...))
	}
	first.log.await(t, "Refused a node")
	p.expectSharedLogins(t, first, p.start(t, nil, ringFlags("", seed, "--auth", secret("\uFEFFopen sesame\r\n\r\n"))...))
}

func (p program) testRingCertificates(t *testing.T) {
	seed, member, stranger := freeRingAddress(t), selfSigned(t), selfSigned(t)
	showing := func(own, trusted node.TLSFiles) []string {
		return []string{"--auth", "--ring-cert", own.Certificate, "--ring-key", own.Key, "--ring-ca", trusted.Certificate}
	}
	first := p.start(t, nil, ringFlags(seed, seed, showing(member, member)...)...)
	for phrase, flags := range map[string][]string{
		"the caller's certificate is not signed by its CA": showing(stranger, member),
		"certificate is not signed by this node's ring CA": showing(member, stranger),
		"the ring needs mutual TLS":                        nil,
		"needs --ring-cert, --ring-key and --ring-ca":      showing(member, member)[:5],
	} {
		p.expectTurnedAway(t, phrase, ringFlags("", seed, flags...))
	}
	p.expectSharedLogins(t, first, p.start(t, nil, ringFlags("", seed, showing(member, member)...)...))
}

func (p program) testRingNoise(t *testing.T) {
	seed, random := freeRingAddress(t), rand.NewChaCha8([32]byte{1})
	first := p.start(t, nil, ringFlags(seed, seed)...)
	second := p.start(t, nil, ringFlags("", seed)...)
	files := selfSigned(t)
	certificate, err := tls.LoadX509KeyPair(files.Certificate, files.Key)
	must(t, err)
	const greeting = `{"version": 1, "cluster_name": "Test Cluster"}`
	for i := range 60 {
		socket, err := net.Dial("tcp", seed)
		must(t, err)
		must(t, socket.SetDeadline(time.Now().Add(patience)))
		noise, to := make([]byte, 1<<(i%17)), socket
		_, _ = random.Read(noise)
		if i%3 > 0 {
			to = tls.Client(socket, &tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{certificate}})
		}
		if i%3 == 2 {
			noise = slices.Concat(intBytes(len(greeting)), []byte(greeting), noise)
		}
		_, _ = to.Write(noise) // the node may hang up at any point
		_ = socket.(*net.TCPConn).CloseWrite()
		if _, err := io.Copy(io.Discard, socket); os.IsTimeout(err) {
			t.Fatalf("connection %d was left open", i)
		}
		must(t, socket.Close())
	}
	silent, err := net.Dial("tcp", seed)
	must(t, err)
	defer func() { must(t, silent.Close()) }()
	third := p.start(t, nil, ringFlags("", seed)...)
	same(t, p.shellAt(t, second.address, twiceReplicated), "")
	expectPhrase(t, p.shellAt(t, third.address, "CONSISTENCY ALL; SELECT v FROM ks.t"), "kept")
	same(t, strings.Contains(first.log.String(), "DOWN"), false)
	first.terminate(t)
}

func (p program) testRingFromOneNode(t *testing.T) {
	seed, dirs := freeRingAddress(t), []string{t.TempDir(), t.TempDir()}
	for _, dir := range dirs {
		alone := p.start(t, nil, "--data", dir)
		p.shellAt(t, alone.address, twiceReplicated)
		alone.terminate(t)
	}
	first := p.start(t, nil, ringFlags(seed, seed, "--data", dirs[0])...)
	p.expectTurnedAway(t, "this store has a ring of its own", ringFlags("", seed, "--data", dirs[1]))
	expectPhrase(t, p.shellAt(t, p.start(t, nil, "--data", dirs[1]).address, "SELECT v FROM ks.t"), "kept")

	second := p.start(t, nil, ringFlags("", seed)...)
	first.terminate(t)
	expectPhrase(t, p.shellAt(t, second.address, "SELECT v FROM ks.t"), "kept")
}

// Every node is given the script, whose counter shows how often it has run.
func (p program) testWipedFirstSeed(t *testing.T) {
	addresses := []string{freeRingAddress(t), freeRingAddress(t), freeRingAddress(t)}
	script := savedAs(t, "init.cql", `
		CREATE KEYSPACE IF NOT EXISTS ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3};
		CREATE TABLE IF NOT EXISTS ks.runs (k int PRIMARY KEY, runs counter); UPDATE ks.runs SET runs = runs + 1 WHERE k = 0;`)
	startOnNewStore := func(own string) *serverProcess {
		return p.start(t, nil, ringFlags(own, strings.Join(addresses, ","), "--init", script)...)
	}
	first, second, third := startOnNewStore(addresses[0]), startOnNewStore(addresses[1]), startOnNewStore(addresses[2])
	first.kill()
	first = startOnNewStore(addresses[0])
	same(t, strings.Contains(first.log.String(), "Founded"), false)
	expectPhrase(t, p.shellAt(t, first.address, "SELECT count(*) FROM system.peers_v2"), "- 2 (1 rows)")
	second.terminate(t)
	third.terminate(t)
	expectPhrase(t, p.shellAt(t, first.address, "SELECT runs FROM ks.runs"), "- 1 (1 rows)")
}

func (p program) testRingEvents(t *testing.T) {
	seed, dir := freeRingAddress(t), t.TempDir()
	c := startRaw(t, p.start(t, nil, ringFlags(seed, seed)...).address, v4)
	ask[*message.Ready](c, &message.Register{
		EventTypes: []primitive.EventType{primitive.EventTypeTopologyChange, primitive.EventTypeStatusChange},
	})
	flags := ringFlags(freeRingAddress(t), seed, "--data", dir, "--listen", freeRingAddress(t))
	second := p.start(t, nil, flags...)
	expectEvents := func(changes ...string) {
		t.Helper()
		for _, change := range changes {
			got := ""
			switch event := expect[message.Event](c).(type) {
			case *message.TopologyChangeEvent:
				got = string(event.ChangeType) + " " + event.Address.String()
			case *message.StatusChangeEvent:
				got = string(event.ChangeType) + " " + event.Address.String()
			}
			same(t, got, change+" "+second.address)
		}
	}
	expectEvents("NEW_NODE", "UP")
	second.kill()
	expectEvents("DOWN")
	second = p.start(t, nil, flags...)
	expectEvents("UP")
	admin := regexp.MustCompile(`Admin port open" address=127.0.0.1:(\d+)`).FindStringSubmatch(second.log.String())[1]
	for _, step := range [][2]string{
		{"disablebinary", "DOWN"}, {"enablebinary", "UP"}, {"disablegossip", "DOWN"}, {"enablegossip", "UP"},
		{"decommission", "REMOVED_NODE"},
	} {
		if output, err := p.command(t, nil, "nodetool", "-p", admin, step[0]).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		expectEvents(step[1])
	}
}
