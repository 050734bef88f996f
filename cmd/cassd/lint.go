package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/cassd/cassd/tools/lint"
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
	command.RunE = func(_ *cobra.Command, names []string) error { return runLint(command, names, *format) }
	return command
}

func runLint(command *cobra.Command, names []string, format string) (err error) {
	write := lintFormats[format]
	if write == nil {
		return fmt.Errorf("--format is text, json or sarif, not %q", format)
	}
	if len(names) == 0 {
		return errors.New("name the files to lint: the schema, and its queries")
	}
	files := make([]lint.File, len(names))
	for i, name := range names {
		files[i], err = lint.ReadFile(name)
		if err != nil {
			return err
		}
	}
	report, err := lint.Check(command.Context(), files)
	if err != nil {
		return err
	}
	err = write(report, command.OutOrStdout())
	if err == nil && len(report.Findings) > 0 {
		os.Exit(exitFound)
	}
	return err
}
