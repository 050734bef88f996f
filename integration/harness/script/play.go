package script

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cassd/cassd/integration/harness/probe"
)

const (
	protocol = 4
	pageSize = 5000 // the drivers' default
)

// Server is where scripts are played.
type Server struct {
	Address string
	// Before is called ahead of each statement, with the time that the script lets pass since the one before.
	Before func(pause time.Duration)
}

// Play runs the steps in a fresh keyspace of one replica, and gives each statement's answer to report.
func (s Server) Play(keyspace string, steps []*Step, report func(step *Step, answer []string)) error {
	conn, err := probe.Dial(s.Address, protocol)
	if err != nil {
		return err
	}
	defer conn.Close()
	drop := "DROP KEYSPACE IF EXISTS " + keyspace
	create := "CREATE KEYSPACE " + keyspace + " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
	if err := conn.Run(drop, create, "USE "+keyspace); err != nil {
		return err
	}
	var pause time.Duration
	for _, step := range steps {
		if pause += step.Pause; !step.IsStatement() {
			continue
		}
		s.Before(pause)
		pause = 0
		answer, err := step.run(conn)
		if err != nil {
			return fmt.Errorf("line %d: %w", step.Line, err)
		}
		report(step, answer)
	}
	return conn.Run(drop)
}

// run asks a SELECT twice, so that every script also tests preparing and paging.
func (s *Step) run(conn *probe.Conn) ([]string, error) {
	call := probe.Call{Text: s.Text(), PageSize: pageSize}
	first, err := conn.Do(call)
	if err != nil {
		return nil, err
	}
	lines := s.describe(first)
	if first.Error != nil || !strings.HasPrefix(strings.ToLower(call.Text), "select") {
		return lines, nil
	}
	call.Prepared, call.PageSize = true, 1
	second, err := conn.Do(call)
	if err != nil {
		return nil, err
	}
	if again := Essence(s.describe(second)); !slices.Equal(again, Essence(lines)) {
		lines = append(lines, "prepared, one row a page: "+strings.Join(again, "; "))
	}
	return lines, nil
}

func (s *Step) describe(answer *probe.Answer) []string {
	var lines []string
	add := func(line string) { lines = append(lines, strings.ReplaceAll(line, "\n", `\n`)) }
	if answer.Error != nil {
		add(fmt.Sprintf("error 0x%04x: %s", uint32(answer.Error.GetErrorCode()), answer.Error.GetErrorMessage()))
		return lines
	}
	for _, warning := range answer.Warnings {
		add("warning: " + warning)
	}
	if len(answer.Columns) == 0 {
		return lines
	}
	types, cells := columnTypes(answer.Columns), make([]string, len(answer.Columns))
	for i, column := range answer.Columns {
		cells[i] = column.Name + " " + typeName(types[i], false)
	}
	add("columns: " + strings.Join(cells, " | "))
	if !s.comparesRows() {
		return lines
	}
	for _, row := range answer.Rows {
		for i, cell := range row {
			cells[i] = show(types[i], cell)
		}
		add("row: " + strings.Join(cells, " | "))
	}
	return lines
}
