package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/cassd/cassd/tools/lint"
)

// The exit codes of lint, by which a pipeline tells advice from a broken step.
const (
	exitFindings   = 1
	exitCannotLint = 2
)

var lintFormats = map[string]func(lint.Report, io.Writer) error{
	"text": lint.Report.WriteText, "json": lint.Report.WriteJSON, "sarif": lint.Report.WriteSARIF,
}

func lintCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "lint FILE...",
		Short: "Advise on a schema and its queries, with no server; exit 1 on findings",
	}
	format := command.Flags().String("format", "text", "text, json or sarif")
	giveUp := func(_ *cobra.Command, err error) error {
		fmt.Fprintln(os.Stderr, "cassd:", err)
		os.Exit(exitCannotLint)
		return nil
	}
	command.SetFlagErrorFunc(giveUp)
	command.RunE = func(_ *cobra.Command, names []string) error {
		findings, err := runLint(command, names, *format)
		if err != nil {
			return giveUp(command, err)
		}
		if findings > 0 {
			os.Exit(exitFindings)
		}
		return nil
	}
	return command
}

func runLint(command *cobra.Command, names []string, format string) (findings int, err error) {
	write := lintFormats[format]
	if write == nil {
		return 0, fmt.Errorf("--format is text, json or sarif, not %q", format)
	}
	if len(names) == 0 {
		return 0, errors.New("name the files to lint: the schema, and its queries")
	}
	files := make([]lint.File, len(names))
	for i, name := range names {
		files[i], err = lint.ReadFile(name)
		if err != nil {
			return 0, err
		}
	}
	report, err := lint.Check(command.Context(), files)
	if err != nil {
		return 0, err
	}
	return len(report.Findings), write(report, command.OutOrStdout())
}
