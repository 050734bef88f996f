//go:build unix

package initdb

import (
	"os/exec"
	"syscall"
)

// killAsGroup has the end of a command's context kill the processes that the command has started, too.
func killAsGroup(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
