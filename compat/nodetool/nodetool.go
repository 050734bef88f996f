// Package nodetool is the command line of Cassandra's nodetool. It is a part of the server, not a supported API.
//
// The tool checks its command line and posts it to a node's admin port. There, package operations runs it and sends back
// what to print. So a new command is a row of commands here and a row of handlers there, and needs no new route.
package nodetool

import (
	"errors"
	"fmt"
)

// Where the tool finds a node.
const (
	DefaultPort = "7199"
	Route       = "/nodetool"
)

// Request is the JSON that is posted to Route.
type Request struct {
	Args []string `json:"args"`
	// Progress asks, in place of a command, for one line that says how far the ring's work has come.
	Progress bool `json:"progress,omitempty"`
}

// Outcome is the JSON of the answer: what the tool prints, and its exit status.
type Outcome struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	Exit   int    `json:"exit"`
}

// usageError is a mistake in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

// Usagef describes a mistake in the command line.
func Usagef(format string, args ...any) error { return usageError(fmt.Sprintf(format, args...)) }

// ErrReported ends a command that has printed its own complaint.
var ErrReported = errors.New("reported")

// Conclude reports as Cassandra does: bad usage on standard output with status 1, a failure on standard error with 2.
func Conclude(printed string, err error) Outcome {
	_, isUsage := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return Outcome{Stdout: printed}
	case errors.Is(err, ErrReported):
		return Outcome{Stdout: printed, Exit: 1}
	case isUsage:
		return Outcome{Stdout: printed + "nodetool: " + err.Error() + "\nSee 'nodetool help' or 'nodetool help <command>'.\n", Exit: 1}
	default:
		return Outcome{Stdout: printed, Stderr: "error: " + err.Error() + "\n", Exit: 2}
	}
}
