package initdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/server/node"
)

// Job is the filling of one store.
type Job struct {
	// Statements run first, and errors in them go by the name StatementsName.
	StatementsName, Statements string
	Scripts                    []string

	// Program is cassd's own binary, which scripts call as cqlsh.
	Program string
	// Environment is what the scripts' processes inherit, and Output takes what they print.
	Environment []string
	Output      io.Writer
	// SpareFolders serve in turn if the temporary one cannot be written to, as in a read-only container.
	SpareFolders []string
	// KillsDescendants ends what a script has started when the job is given up. The script then cannot use the terminal.
	KillsDescendants bool
	// User and Password are the first superuser's, for a .cql script that only cqlsh can run.
	User, Password string
	Logger         *slog.Logger
}

// run is a Job under way.
type run struct {
	*Job
	node *node.Node
	// scratch is a private folder, made when the first process needs it.
	scratch string
	// lacksTemp says that it is in a spare folder, and is then the scripts' TMPDIR too.
	lacksTemp bool
}

// Run runs the job on a node that listens on a private port, and stops at the first script that fails.
func (j *Job) Run(ctx context.Context, private *node.Node) error {
	r := &run{Job: j, node: private}
	err := private.RunCQL(ctx, j.StatementsName, j.Statements)
	for i := 0; err == nil && i < len(j.Scripts); i++ {
		j.Logger.Info("Running an init script", "file", j.Scripts[i])
		err = r.runScript(ctx, j.Scripts[i])
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = fmt.Errorf("the init scripts were interrupted, and the next start will run them all afresh: %w", context.Cause(ctx))
	default:
		err = fmt.Errorf("an init script failed, and the next start will run them all afresh: %w", err)
	}
	return errors.Join(err, os.RemoveAll(r.scratch))
}

func (r *run) runScript(ctx context.Context, path string) error {
	content, err := read(path)
	if err != nil {
		return err
	}
	switch text := string(content); {
	case hasSuffix(path, ".sh"):
		return r.runShell(ctx, path, text)
	case slices.ContainsFunc(syntax.Split(text), needsCqlsh):
		return r.runCqlsh(ctx, path, text)
	default:
		return r.node.RunCQL(ctx, path, text)
	}
}

// RunCQL runs scripts on a node without starting a process, for a program that is not cassd and so has no cqlsh to call.
func RunCQL(ctx context.Context, on *node.Node, scripts []string) error {
	for _, path := range scripts {
		if hasSuffix(path, ".sh") {
			return fmt.Errorf("%s: a shell script runs only under cassd --init", path)
		}
		content, err := read(path)
		if err != nil {
			return err
		}
		statements := syntax.Split(string(content))
		if i := slices.IndexFunc(statements, needsCqlsh); i >= 0 {
			return fmt.Errorf("%s:%d: a command of cqlsh runs only under cassd --init", path, statements[i].Line)
		}
		if err := on.RunCQL(ctx, path, string(content)); err != nil {
			return err
		}
	}
	return nil
}

// cqlshCommands are those that scripts use and that no server understands, or that need no semicolon.
var cqlshCommands = []string{
	"capture", "clear", "cls", "consistency", "copy", "desc", "describe", "exit", "expand", "help", "login", "paging", "quit",
	"serial", "show", "source", "tracing",
}

func needsCqlsh(statement syntax.Piece) bool {
	return slices.Contains(cqlshCommands, strings.ToLower(syntax.FirstLexeme(statement.Text).Text))
}
