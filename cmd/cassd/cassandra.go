package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cassd/cassd/compat/system"
)

// impliedCommand returns the subcommand that a link by this name stands for, or "".
func impliedCommand(program string) string {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe")
	if slices.Contains([]string{"cqlsh", "nodetool", "cassandra"}, name) {
		return name
	}
	return ""
}

// cassandraCommand serves, and takes the options of Cassandra's start script as well as cassd's flags.
func cassandraCommand() *cobra.Command {
	command := serveCommand()
	command.Use, command.Hidden = "cassandra", true
	flags, serve := command.Flags(), command.RunE
	foreground := flags.BoolP("foreground", "f", false, "stay in the foreground")
	pidFile := flags.StringP("pid-file", "p", "", "write the server's process ID to `FILE`")
	showRelease := flags.BoolP("release", "v", false, "print the version of Cassandra that cassd answers as")
	flags.StringArrayP(propertyFlag, "D", nil, "a Java system property, as `NAME=VALUE`")
	flags.BoolP("allow-root", "R", false, "no effect: cassd runs as any user")
	flags.StringP("heap-dump", "H", "", "no effect")
	flags.StringP("error-file", "E", "", "no effect")
	flags.String("main-class", "", "no effect: it puts a name on the command line, for scripts that look for the process")
	command.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case *showRelease:
			_, err := fmt.Fprintln(command.OutOrStdout(), system.ReleaseVersion)
			return err
		case !*foreground:
			return startInBackground(*pidFile, flags.Changed(exitWithStdinFlag))
		}
		if err := writePID(*pidFile, os.Getpid()); err != nil {
			return err
		}
		return serve(command, args)
	}
	return command
}

const propertyFlag = "property"

// startInBackground repeats this command line, with -f, in a process that outlives this one.
func startInBackground(pidFile string, needsInput bool) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	server := exec.Command(calledName(program))
	server.Args = append(slices.Clone(os.Args), "--foreground", "--pid-file=")
	server.Stdout, server.Stderr = os.Stdout, os.Stderr
	if needsInput {
		server.Stdin = os.Stdin
	}
	if err := server.Start(); err != nil {
		return errors.Join(errors.New("cannot start the server in the background"), err)
	}
	if err := writePID(pidFile, server.Process.Pid); err != nil {
		return errors.Join(err, server.Process.Kill())
	}
	return server.Process.Release()
}

// calledName returns the link through which this program was started, if any, since that gives a process its name.
func calledName(program string) string {
	if target, err := filepath.EvalSymlinks(os.Args[0]); err == nil && filepath.IsAbs(os.Args[0]) && target == program {
		return os.Args[0]
	}
	return program
}

// writePID does nothing if there is no path. It replaces a link, since root may be writing in a folder that others can.
func writePID(path string, pid int) error {
	if path == "" {
		return nil
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if old, err := os.Lstat(path); err == nil && (old.Mode()&os.ModeDevice != 0 || os.Remove(path) != nil && old.Mode().IsRegular()) {
		flags = os.O_WRONLY | os.O_TRUNC // it is /dev/null, or was made for a user who may not write to its folder
	}
	file, err := os.OpenFile(path, flags, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strconv.Itoa(pid))
	return errors.Join(err, file.Close())
}
