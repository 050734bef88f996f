package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
)

// Member is a node of a ring, on the usual ports of a loopback address of its own. It can be killed and started again.
type Member struct {
	Binary, Host string
	// Dir is its data folder. The log of all its runs lies beside that.
	Dir   string
	Flags []string

	process  *os.Process
	exited   chan struct{}
	logStart int64
}

func (m *Member) logPath() string { return m.Dir + ".log" }

// Start returns without waiting for the node to be ready. It is killed when ctx ends.
func (m *Member) Start(ctx context.Context) error {
	log, err := os.OpenFile(m.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	m.logStart = int64(len(m.wholeLog()))
	flags := []string{"--data", m.Dir, "--listen", m.Host, "--admin", net.JoinHostPort(m.Host, "7199")}
	command := exec.CommandContext(ctx, m.Binary, append(flags, m.Flags...)...)
	command.Stderr = log
	if err := errors.Join(command.Start(), log.Close()); err != nil {
		return err
	}
	exited := make(chan struct{})
	m.process, m.exited = command.Process, exited
	go func() {
		_ = command.Wait() // the log says why
		close(exited)
	}()
	return nil
}

// IsRunning reports whether the process has been started and has not ended.
func (m *Member) IsRunning() bool {
	select {
	case <-m.exited:
		return false
	default:
		return m.process != nil
	}
}

// Kill is kill -9. It returns when the process has ended.
func (m *Member) Kill() {
	if m.IsRunning() {
		_ = m.process.Kill() // it fails only if the process has just ended
		<-m.exited
	}
}

func (m *Member) wholeLog() []byte {
	log, _ := os.ReadFile(m.logPath()) // a node that has never run has logged nothing
	return log
}

// Logged returns how often the node has logged a text since it was last started.
func (m *Member) Logged(text string) int { return bytes.Count(m.wholeLog()[m.logStart:], []byte(text)) }

// Tool runs nodetool or dump against the node, and returns what it prints.
func (m *Member) Tool(ctx context.Context, tool string, arguments ...string) (string, error) {
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, m.Binary, append([]string{tool, "-h", m.Host}, arguments...)...)
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %v on %s: %w: %s", tool, arguments, m.Host, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return string(output), err
}

var memoryFields = regexp.MustCompile(`Rss:\s+(\d+) kB\s+Pss:\s+(\d+) kB`)

// MemoryKiB returns the node's resident memory, and its share when the pages that processes have in common count once.
func (m *Member) MemoryKiB() (resident, share int, err error) {
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", m.process.Pid))
	if err != nil {
		return 0, 0, err
	}
	match := memoryFields.FindSubmatch(rollup)
	if match == nil {
		return 0, 0, errors.New("the process's maps do not give its memory")
	}
	resident, _ = strconv.Atoi(string(match[1]))
	share, _ = strconv.Atoi(string(match[2]))
	return resident, share, nil
}
