package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cassd/cassd/compat/image"
)

// gosuCommand stands in for the official image's gosu, which copies of its entry point call.
func gosuCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "gosu USER[:GROUP] COMMAND [ARGUMENT...]",
		Short:              "Run a command as another user",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("usage: " + command.Use)
			}
			user, err := image.FindUser(args[0])
			if err != nil {
				return err
			}
			if user.UID != os.Geteuid() || user.GID != os.Getegid() {
				if err := user.Become(); err != nil {
					return fmt.Errorf("cannot become the user %s: %w", args[0], err)
				}
			}
			program, err := exec.LookPath(args[1])
			if err := errors.Join(err, os.Setenv("HOME", user.Home)); err != nil {
				return err
			}
			return fmt.Errorf("cannot run %s: %w", program, syscall.Exec(program, args[1:], os.Environ()))
		},
	}
}
