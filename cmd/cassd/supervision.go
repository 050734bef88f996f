package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/cassd/cassd/server/node"
)

// supervision is how the program that has started a server learns that it is ready, and makes sure that it ends.
type supervision struct {
	readyFile      readyFile
	exitsWithStdin bool
}

const exitWithStdinFlag = "exit-with-stdin"

func (s *supervision) defineSupervisionFlags(flags *pflag.FlagSet) {
	flags.Var((*name)(&s.readyFile), "ready-file",
		"once queries will be answered, write the addresses as a line of JSON to `PATH`; - is standard output")
	flags.BoolVar(&s.exitsWithStdin, exitWithStdinFlag, false, "stop when standard input closes")
}

var errInputClosed = errors.New("standard input closed before the server was ready")

// isAbandoned reports whether a start has failed because standard input closed. That is a request to stop, and its exit
// code must not depend on how far the start had come.
func isAbandoned(start context.Context, err error) bool {
	return errors.Is(context.Cause(start), errInputClosed) && (errors.Is(err, errInputClosed) || errors.Is(err, context.Canceled))
}

const abandonedMessage = "The start was given up"

// exitPatience bounds the shutdown after standard input has closed. Nobody may be left to kill a server that hangs, as
// one does whose log is a full pipe. Acknowledged writes survive such an exit, as they do kill -9.
const exitPatience = 30 * time.Second

// watchInput lets read take what it wants of the input, and calls closed at the input's end if the server is to exit then.
// A read cannot be interrupted, so its goroutine may last as long as the process.
func (s *supervision) watchInput(in io.Reader, read func(io.Reader), closed func()) {
	ignoreBackgroundReads()
	if !s.exitsWithStdin {
		go read(in)
		return
	}
	// The log's reader often dies with the input's writer, and the next line of the log must not cut the shutdown short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		read(in)
		_, _ = io.Copy(io.Discard, in) // an input that cannot be read is as good as closed
		time.AfterFunc(exitPatience, func() { os.Exit(exitFailed) })
		closed()
	}()
}

// endpoint is what a ready file says of a node.
type endpoint struct {
	Host       string  `json:"host"`
	Port       uint16  `json:"port"`
	Admin      *string `json:"admin"`
	Datacenter string  `json:"datacenter"`
	Rack       string  `json:"rack,omitempty"`
}

func endpointOf(n *node.Node) endpoint {
	address := netip.MustParseAddrPort(n.LocalAddr())
	e := endpoint{Host: address.Addr().String(), Port: address.Port(), Datacenter: n.Datacenter()}
	if admin := n.AdminAddr(); admin != "" {
		e.Admin = &admin
	}
	return e
}

// readyFile is a path, standardOutput, or "" for none.
type readyFile string

const standardOutput readyFile = "-"

// prepare removes what an earlier run has left, and finds out before the start whether the file can be written.
func (f readyFile) prepare() error {
	if f == "" || f == standardOutput {
		return nil
	}
	if info, err := os.Stat(string(f)); err == nil && info.IsDir() {
		return fmt.Errorf("the ready file %s is a folder", f)
	}
	if !f.isReplaceable() {
		return nil
	}
	draft, err := f.draft(nil)
	if err != nil {
		return fmt.Errorf("cannot write the ready file %s: %w", f, err)
	}
	return errors.Join(os.Remove(draft), f.remove())
}

// isReplaceable is false for a pipe, a device or a link, such as /dev/fd/3, which is written in place and never removed.
func (f readyFile) isReplaceable() bool {
	info, err := os.Lstat(string(f))
	return err != nil || info.Mode().IsRegular()
}

// announce writes the line so that a reader finds the whole of it, or no file.
func (f readyFile) announce(stdout io.Writer, description any) error {
	line, err := json.Marshal(description)
	if f == "" || err != nil {
		return err
	}
	line = append(line, '\n')
	switch {
	case f == standardOutput:
		_, err = stdout.Write(line)
	case f.isReplaceable():
		err = f.replace(line)
	default:
		err = os.WriteFile(string(f), line, readyFileMode)
	}
	if err != nil {
		return fmt.Errorf("cannot write the ready file %s: %w", f, err)
	}
	return nil
}

// readyFileMode lets a test read the file of a server that runs as another user, as in a container.
const readyFileMode = 0o644

func (f readyFile) replace(content []byte) error {
	draft, err := f.draft(content)
	if err != nil {
		return err
	}
	if err := os.Rename(draft, string(f)); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return nil
}

// draft writes a hidden file beside this one, and returns its path.
func (f readyFile) draft(content []byte) (string, error) {
	file, err := os.CreateTemp(filepath.Dir(string(f)), ".cassd-ready-")
	if err != nil {
		return "", err
	}
	_ = file.Chmod(readyFileMode) // some file systems have no modes
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

func (f readyFile) remove() error {
	if f == "" || f == standardOutput || !f.isReplaceable() {
		return nil
	}
	if err := os.Remove(string(f)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
