package initdb

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cassd/cassd/cql/syntax"
)

// harness runs the file in $1 under the name in $0. It stops at the first command that fails, and leaves the number of
// that line, or of the line with an exit, in the file named by $2.
const harness = `cassd_script=$1 cassd_report=$2; set --
cassd_note() { if [[ ${BASH_SOURCE[$1]-} == "$cassd_script" ]]; then echo "${BASH_LINENO[$1 - 1]}" > "$cassd_report"; fi; }
exit() { local status=${1-$?}; cassd_note 2; builtin exit "$status"; }
trap 'cassd_note 1' ERR
PATH=${cassd_report%/*}:$PATH
set -eE
source "$cassd_script"`

const (
	// maxCauseBytes bounds how much of a process's complaint goes into an error. All of it is in Output.
	maxCauseBytes = 1 << 10
	// pipeDelay is how long a script's background processes may hold up the start by keeping its output open.
	pipeDelay = time.Second
)

func (r *run) runShell(ctx context.Context, path, text string) error {
	bash, err := exec.LookPath("bash")
	if err != nil {
		return fmt.Errorf("%s: a .sh script needs bash: %w", path, err)
	}
	if err := r.makeScratch(); err != nil {
		return err
	}
	// Given a name with no slash, source would search the PATH.
	source, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	name, report := source, filepath.Join(r.scratch, "line")
	// A script runs where it lies, and so finds the files beside it, unless bash could not read it as it was saved.
	saved, err := os.ReadFile(path)
	if clean := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text); err == nil && clean != string(saved) {
		source = filepath.Join(r.scratch, filepath.Base(path))
		err = os.WriteFile(source, []byte(clean), 0o600)
	}
	if err := errors.Join(err, os.WriteFile(report, nil, 0o600)); err != nil {
		return err
	}
	said, err := r.execute(exec.CommandContext(ctx, bash, "-c", harness, name, source, report))
	if err == nil {
		return nil
	}
	// There is no line after a syntax error, but then bash's own complaint has it.
	if line, _ := os.ReadFile(report); len(line) > 0 {
		path += ":" + string(bytes.TrimSpace(line))
	}
	return fmt.Errorf("%s: %w", path, said.explain(err))
}

func (r *run) runCqlsh(ctx context.Context, path, text string) error {
	if err := r.makeScratch(); err != nil {
		return err
	}
	// Other users could see a password among the arguments.
	credentials := filepath.Join(r.scratch, "credentials")
	login := fmt.Sprintf("[PlainTextAuthProvider]\nusername = %s\npassword = %s\n",
		cmp.Or(r.User, "cassandra"), cmp.Or(r.Password, "cassandra"))
	if err := os.WriteFile(credentials, []byte(login), 0o600); err != nil {
		return err
	}
	shell := exec.CommandContext(ctx, r.Program, "cqlsh", "--cqlshrc", credentials, "--credentials", credentials)
	// cqlsh insists on the last semicolon, and passes over a spare one.
	shell.Args[0], shell.Stdin = "cassd", strings.NewReader(text+"\n;")
	said, err := r.execute(shell)
	if err == nil {
		return nil
	}
	// cqlsh goes on after a failure, so the first is the cause. It names the line after the one on which the statement ends.
	if first := cqlshFailure.FindSubmatch(said.start); first != nil {
		if sourced := string(first[1]); sourced != "<stdin>" {
			path += ": " + sourced
		}
		line, _ := strconv.Atoi(string(first[2]))
		if !bytes.HasPrefix(first[3], []byte(syntax.InvisiblePhrase)) { // which alone comes with its own line
			line--
		}
		return fmt.Errorf("%s:%d: %s", path, line, first[3])
	}
	return fmt.Errorf("%s: %w", path, said.explain(err))
}

var cqlshFailure = regexp.MustCompile(`(?m)^(.+?):(\d+):(.*)`)

func (r *run) makeScratch() (err error) {
	if r.scratch != "" {
		return nil
	}
	r.scratch, err = os.MkdirTemp("", "cassd-init-")
	for i := 0; r.scratch == "" && i < len(r.SpareFolders); i++ {
		r.scratch, _ = os.MkdirTemp(r.SpareFolders[i], "cassd-init-") // the first failure is the one to mend
		r.lacksTemp = true
	}
	if r.scratch == "" {
		return fmt.Errorf("the script needs a temporary folder, such as a tmpfs on /tmp: %w", err)
	}
	r.scratch, err = filepath.Abs(r.scratch)
	if err != nil {
		return err
	}
	// A link would be simpler, but on Windows it takes a privilege.
	shim := "#!/bin/sh\nexec \"$CASSD_PROGRAM\" cqlsh \"$@\"\n"
	return os.WriteFile(filepath.Join(r.scratch, "cqlsh"), []byte(shim), 0o700)
}

func (r *run) execute(command *exec.Cmd) (said complaints, err error) {
	host, port, err := net.SplitHostPort(r.node.Addr())
	if err != nil {
		return said, err
	}
	command.Env = append(command.Env, r.Environment...)
	command.Env = append(command.Env, "CQLSH_HOST="+host, "CQLSH_PORT="+port, "CASSD_PROGRAM="+r.Program)
	if r.lacksTemp {
		command.Env = append(command.Env, "TMPDIR="+r.scratch)
	}
	command.Stdout, command.Stderr, command.WaitDelay = r.Output, io.MultiWriter(r.Output, &said), pipeDelay
	if r.KillsDescendants {
		killAsGroup(command)
	}
	if err = command.Run(); errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return said, err
}

// complaints keeps both ends of what a process writes to its standard error.
type complaints struct{ start, end []byte }

func (c *complaints) Write(p []byte) (int, error) {
	c.start = append(c.start, p[:min(len(p), maxCauseBytes-len(c.start))]...)
	c.end = append(c.end, p...)
	c.end = c.end[max(0, len(c.end)-maxCauseBytes):]
	return len(p), nil
}

// explain gives the last line, if there is one, as the cause of the process's failure.
func (c *complaints) explain(failure error) error {
	text := bytes.TrimSpace(c.end)
	if len(text) == 0 {
		return failure
	}
	return fmt.Errorf("%s (%w)", text[bytes.LastIndexByte(text, '\n')+1:], failure)
}
