//go:build !unix

package initdb

import "os/exec"

// killAsGroup does nothing on a system without process groups, where only the command itself is killed.
func killAsGroup(*exec.Cmd) {}
