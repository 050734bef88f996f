package integration

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"
)

type readyLine struct {
	Host, Datacenter, Rack string
	Port                   int
	Admin                  *string
	Nodes                  []readyLine
}

func (r readyLine) address() string { return net.JoinHostPort(r.Host, strconv.Itoa(r.Port)) }

// supervised is a server whose standard input the test holds.
type supervised struct {
	*exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
	log    *logBuffer
}

func (p program) supervise(t *testing.T, args ...string) *supervised {
	s := &supervised{Cmd: p.command(t, withPath(), append(args, "--listen", "127.0.0.1:0", "--exit-with-stdin")...), log: new(logBuffer)}
	output, err := s.StdoutPipe()
	must(t, err)
	s.input, err = s.StdinPipe()
	must(t, err)
	s.output, s.Stderr = bufio.NewReader(output), s.log
	must(t, s.Start())
	return s
}

func (s *supervised) ready(t *testing.T) (ready readyLine) {
	line, err := s.output.ReadBytes('\n')
	if err != nil {
		t.Fatalf("%v\n%s", err, s.log)
	}
	must(t, json.Unmarshal(line, &ready))
	return ready
}

// abandon closes the input, and returns the rest of the output once the server has ended.
func (s *supervised) abandon(t *testing.T, exitCode int) string {
	must(t, s.input.Close())
	rest, err := io.ReadAll(s.output)
	must(t, err)
	_ = s.Wait()
	if got := s.ProcessState.ExitCode(); got != exitCode {
		t.Fatalf("got exit code %d:\n%s", got, s.log)
	}
	return string(rest)
}

func (p program) testSupervision(t *testing.T) {
	t.Run("standard output", p.testReadyOnStandardOutput)
	t.Run("file", p.testReadyFile)
	t.Run("cluster", p.testSupervisedCluster)
	t.Run("init", p.testInputClosesDuringInit)
	t.Run("datacenter", p.testWhatNamesTheDatacenter)
}

func (p program) testWhatNamesTheDatacenter(t *testing.T) {
	schema := savedAs(t, "schema.cql", `CREATE KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'eu-west': 3};
		CREATE TABLE ks.t (k int PRIMARY KEY);`)
	const unavailable = "Cannot achieve consistency level LOCAL_ONE: 0 of 1"
	for variable, want := range map[string]string{
		"CASSD_RACK=rack1": "<nil> []", "CASSD_DC=datacenter1": unavailable, "CASSANDRA_DC=datacenter1": unavailable,
	} {
		server := p.start(t, []string{variable}, "--memory", "--any-replication", "--init", schema)
		same(t, outcome(connect(t, server.address).Query("SELECT * FROM ks.t").Consistency(gocql.LocalOne)), want)
	}
}

func (p program) testReadyOnStandardOutput(t *testing.T) {
	seeds := savedAs(t, "cassandra.yaml", "seed_provider:\n- class_name: org.apache.cassandra.locator.SimpleSeedProvider\n"+
		"  parameters:\n  - seeds: 127.0.0.62\n")
	server := p.supervise(t, "--memory", "--ready-file", "-", "--admin", "off", "--dc", `e"u`, "--any-replication", "--config", seeds)
	ready := server.ready(t)
	same(t, ready, readyLine{Host: "127.0.0.1", Port: ready.Port, Datacenter: `e"u`})
	same(t, firstColumn(t, connect(t, ready.address()), "SELECT data_center FROM system.local"), `e"u`)
	same(t, server.abandon(t, 0), "")
}

func (p program) testReadyFile(t *testing.T) {
	path := savedAs(t, "ready.json", "stale")
	server := p.supervise(t, "--memory", "--ready-file", path)
	server.log.await(t, "Startup complete")
	line, err := os.ReadFile(path)
	must(t, err)
	var ready readyLine
	must(t, json.Unmarshal(line, &ready))
	expectPhrase(t, server.log.String(), "address="+ready.address())
	expectPhrase(t, server.log.String(), "console=http://"+*ready.Admin)
	server.abandon(t, 0)
	left, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	same(t, len(left), 0)

	expectRefusal(t, p.command(t, nil, "--ready-file", filepath.Join(path, "below")), "cannot write the ready file")
	expectRefusal(t, p.command(t, nil, "--ready-file", filepath.Dir(path)), "is a folder")
}

func (p program) testSupervisedCluster(t *testing.T) {
	dir := t.TempDir()
	cluster := p.supervise(t, "cluster", "--ready-file", "-", "--dcs", "a=1,b=1", "--data", dir,
		"--init", savedAs(t, "init.cql", createKeyspace))
	_, err := io.WriteString(cluster.input, "stop 2\n")
	must(t, err)
	ready := cluster.ready(t)
	same(t, len(ready.Nodes), 2)
	first, second := ready.Nodes[0], ready.Nodes[1]
	same(t, []string{first.address(), first.Datacenter, second.Datacenter, second.Rack}, []string{ready.address(), "a", "b", "rack1"})
	same(t, second.Port == first.Port, second.Host != first.Host)
	if answers := cluster.abandon(t, 0); !strings.HasSuffix(answers, " down\nok\n") {
		t.Errorf("got %q", answers)
	}
	member := []string{"--any-replication", "--dc", "a", "--data", filepath.Join(dir, "node1")}
	p.expectTurnedAway(t, "belongs to a member of a ring", member)
}

// The script's child holds a pipe open for as long as it lives.
func (p program) testInputClosesDuringInit(t *testing.T) {
	for _, run := range []struct {
		argument, orders string
		exitCode         int
	}{{"--memory", "", 0}, {"--init-only", "", 1}, {"cluster", "", 0}, {"cluster", "stop 2\n", 1}} {
		script := savedAs(t, "slow.sh", "bash -c 'echo halfway >&2; exec sleep 45'; true")
		command := p.command(t, withPath(), run.argument, "--listen", "127.0.0.1:0", "--exit-with-stdin", "--init", script)
		held, holder, err := os.Pipe()
		must(t, err)
		input, err := command.StdinPipe()
		must(t, err)
		log := new(logBuffer)
		command.Stderr, command.ExtraFiles = log, []*os.File{holder}
		must(t, errors.Join(command.Start(), holder.Close()))
		log.await(t, "halfway")
		_, err = io.WriteString(input, run.orders)
		must(t, errors.Join(err, input.Close(), held.SetReadDeadline(time.Now().Add(patience))))
		_, err = io.ReadAll(held)
		must(t, errors.Join(err, held.Close()))
		_ = command.Wait()
		same(t, command.ProcessState.ExitCode(), run.exitCode)
		expectPhrase(t, log.String(), "standard input closed")
	}
}
