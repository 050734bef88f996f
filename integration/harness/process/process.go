// Package process runs a cassd binary for a benchmark, and reads its memory on Linux.
// It is a part of the tests, not a supported API.
package process

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
)

// Server is a running cassd.
type Server struct {
	Address string
	pid     int
}

// Serve starts a fresh process on a free loopback port, so that its peak memory is that of one job, and stops it afterwards.
func Serve(binary string, flags []string, job func(Server) error) (err error) {
	command := exec.Command(binary, append([]string{"--listen", "127.0.0.1:0"}, flags...)...)
	output, err := command.StderrPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, command.Process.Signal(syscall.SIGTERM), command.Wait()) }()
	listening, lines := regexp.MustCompile(`CQL clients" address=(\S+)`), bufio.NewScanner(output)
	for lines.Scan() {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return job(Server{Address: match[1], pid: command.Process.Pid})
		}
	}
	return errors.New("the server did not start")
}

// ResidentMiB returns the memory that the server holds now, and the most that it has held.
func (s Server) ResidentMiB() (now, peak int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	if err != nil {
		return 0, 0, err
	}
	match := regexp.MustCompile(`VmHWM:\s+(\d+) kB\s+VmRSS:\s+(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return 0, 0, errors.New("the process's status does not give its memory")
	}
	peak, _ = strconv.Atoi(string(match[1]))
	now, _ = strconv.Atoi(string(match[2]))
	return now >> 10, peak >> 10, nil
}
