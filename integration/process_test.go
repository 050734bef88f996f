package integration

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
)

// TestBinary builds cassd once, for the tests that need a real process.
func TestBinary(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cassd")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "../cmd/cassd").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	cassd := program(path)
	t.Run("Cassandra's configuration", cassd.testConfiguration)
	t.Run("init scripts", cassd.testInitScripts)
	t.Run("refusals", cassd.testRefusals)
	t.Run("settings", cassd.testSettings)
	t.Run("nodetool", cassd.testNodetool)
	t.Run("dump", cassd.testDump)
	t.Run("lint", cassd.testLint)
	t.Run("copy", cassd.testCopy)
	t.Run("limits", cassd.testLimits)
	t.Run("supervision", cassd.testSupervision)
	t.Run("SIGTERM", cassd.testTermination)
	t.Run("kill -9", cassd.testKills)
	t.Run("kill -9 during a restore", cassd.testKillsDuringRestores)
	t.Run("cqlsh", cassd.testCqlsh)
}

// program is the path of the built binary.
type program string

// command runs in a folder of its own, sees only the given variables, and cannot outlive the test.
func (p program) command(t *testing.T, environment []string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, string(p), args...)
	command.Dir, command.Env = t.TempDir(), append([]string{"CASSD_LISTEN=127.0.0.1:0"}, environment...)
	return command
}

type serverProcess struct {
	*exec.Cmd
	address string
	log     *logBuffer
}

func (p program) start(t *testing.T, environment []string, args ...string) *serverProcess {
	t.Helper()
	server := &serverProcess{Cmd: p.command(t, environment, args...), log: new(logBuffer)}
	server.Stderr = server.log
	must(t, server.Start())
	t.Cleanup(server.kill)
	server.log.await(t, "Startup complete")
	listening := regexp.MustCompile(`Starting listening for CQL clients" address=(\S+)`)
	server.address = listening.FindStringSubmatch(server.log.String())[1]
	return server
}

func (s *serverProcess) kill() {
	_ = s.Process.Kill()
	_ = s.Wait()
}

func (p program) testRefusals(t *testing.T) {
	dir, files := t.TempDir(), selfSigned(t)
	running := p.start(t, nil, "--data", dir)
	missing := filepath.Join(dir, "missing.pem")
	// Permissions do not stop root, but a file where the store's own folder belongs stops everyone.
	unwritable := t.TempDir()
	must(t, os.WriteFile(filepath.Join(unwritable, "pebble"), nil, 0o600))
	for phrase, args := range map[string][]string{
		running.address + ": bind: address already in use": {"--memory", "--listen", running.address},
		"cannot write to the data folder " + unwritable:    {"--data", unwritable},
		dir + " is locked":                {"--data", dir},
		"cannot create the data folder":   {"--data", filepath.Join(files.Key, "below-a-file")},
		missing + ": no such file":        {"--memory", "--tls-cert", missing, "--tls-key", files.Key},
		"cannot load the TLS certificate": {"--memory", "--tls-cert", files.Key, "--tls-key", files.Key},
		"holds no PEM certificate": {
			"--tls-cert", files.Certificate, "--tls-key", files.Key, "--tls-client-ca", files.Key,
		},
		"needs both a certificate and its key":      {"--memory", "--tls-cert", files.Certificate},
		"unknown flag: --colour":                    {"--colour"},
		"expected periodic or commit":               {"--sync", "never"},
		"expected a size":                           {"--cache", "lots"},
		"expected HOST or HOST:PORT":                {"--listen", "127.0.0.1:99999"},
		"may not be empty":                          {"--data", ""},
		"proxy needs --to":                          {"proxy"},
		`invalid node "" in --to`:                   {"proxy", "--to", "127.0.0.1,"},
		"cannot load the cluster's TLS authorities": {"proxy", "--to", running.address, "--to-tls-ca", missing},
		`unknown command "vers"`:                    {"vers"},
	} {
		expectRefusal(t, p.command(t, nil, args...), phrase)
	}
	expectRefusal(t, p.command(t, []string{"CASSD_SYNC=never"}), `"never" for CASSD_SYNC`)
}

func expectRefusal(t *testing.T, command *exec.Cmd, phrase string) {
	t.Helper()
	output, _ := command.CombinedOutput()
	if code := command.ProcessState.ExitCode(); code != 1 || strings.Count(string(output), "\n") != 1 ||
		!strings.Contains(string(output), phrase) {
		t.Errorf("%v: want one line with %q, got exit code %d and:\n%s", command.Args[1:], phrase, code, output)
	}
}

func (p program) testSettings(t *testing.T) {
	server := p.start(t, []string{"CASSD_MEMORY=true", "CASSD_CLUSTER_NAME=Shop", "CASSD_DC=loses"}, "--dc", "wins")
	var cluster, datacenter, rack string
	local := connect(t, server.address).Query("SELECT cluster_name, data_center, rack FROM system.local")
	must(t, local.Scan(&cluster, &datacenter, &rack))
	same(t, []string{cluster, datacenter, rack}, []string{"Shop", "wins", "rack1"})
	left, err := os.ReadDir(server.Dir)
	must(t, err)
	same(t, len(left), 0)

	version, err := p.command(t, nil, "version").Output()
	must(t, err)
	same(t, strings.HasPrefix(string(version), "cassd "), true)
}

func (p program) testTermination(t *testing.T) {
	dir := t.TempDir()
	server := p.start(t, nil, "--data", dir)
	c := startRaw(t, server.address, v4)
	c.run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY)", "INSERT INTO ks.t (k) VALUES (7)")
	must(t, server.Process.Signal(syscall.SIGTERM))
	c.expectClosed()
	must(t, server.Wait())
	server.log.await(t, "Shutdown complete")

	c = startRaw(t, p.start(t, nil, "--data", dir).address, v4)
	same(t, ask[*message.RowsResult](c, rawQuery("SELECT k FROM ks.t")).Data, message.RowSet{{intBytes(7)}})
}
