package cqlsh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/protocol"
)

// answer is a statement's current page, and what came with all its pages so far.
type answer struct {
	*wire.Response
	call     *wire.Call
	traced   bool
	warnings []string
	traces   [][]byte
}

func (s *shell) ask(ctx context.Context, text string, traced bool) (*answer, error) {
	options := protocol.Options{Consistency: s.consistency, SerialConsistency: s.serial}
	if s.paging {
		options.PageSize = s.pageSize
	}
	a := &answer{call: client.Query(text, options), traced: traced}
	return a, s.fetchPage(ctx, a)
}

func (s *shell) fetchPage(ctx context.Context, a *answer) (err error) {
	a.Response, err = s.session.Call(ctx, a.call, a.traced)
	if err != nil {
		return err
	}
	a.call.Options.PagingState = a.PagingState
	const maxWarnings = 100
	for _, warning := range a.Warnings {
		if len(a.warnings) < maxWarnings && !slices.Contains(a.warnings, warning) {
			a.warnings = append(a.warnings, warning)
		}
	}
	if a.TraceID != nil {
		a.traces = append(a.traces, a.TraceID)
	}
	return nil
}

func (s *shell) runCQL(ctx context.Context, text string) error {
	verb := strings.ToLower(syntax.FirstLexeme(text).Text)
	a, err := s.ask(ctx, text, s.tracing && (verb != "select" || !s.readsTraces(text)))
	switch {
	case err != nil:
	case verb == "select" || verb == "list":
		err = s.printPages(ctx, a)
	case len(a.Rows) > 0:
		s.result("\n")
		s.printRows(s.header(ctx, a.Columns), a.Response, true, 0)
	case a.SchemaChanged:
		var agreed bool
		if agreed, err = s.session.AwaitSchema(ctx); err == nil && !agreed {
			s.warn("Warning: schema version mismatch detected: some nodes are down or do not have this change yet.")
		}
	}
	if err != nil {
		return err
	}
	s.printWarnings(a.warnings)
	for _, id := range a.traces {
		if err := s.printTrace(ctx, id, s.options.maxTraceWait); err != nil {
			return err
		}
	}
	return nil
}

// readsTraces reports whether tracing a SELECT would add to what it reads.
func (s *shell) readsTraces(text string) bool {
	keyspace, _ := s.tableIn(wordsOf(text))
	return keyspace == "system_traces"
}

func (s *shell) use(ctx context.Context, a *arguments) error {
	_, err := s.ask(ctx, a.text, false)
	if client.HasCode(err, primitive.ErrorCodeSyntaxError) {
		return errImproper
	}
	return err
}

// errEnough says that the user wants no more pages.
var errEnough = errors.New("no more pages")

func (s *shell) printPages(ctx context.Context, a *answer) error {
	s.result("\n")
	header, rows := s.header(ctx, a.Columns), 0
	for first := true; ; first = false {
		if first || len(a.Rows) > 0 {
			s.printRows(header, a.Response, first || s.editor != nil, rows)
		}
		if rows += len(a.Rows); a.PagingState == nil {
			break
		}
		if err := s.pause(); errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.fetchPage(ctx, a); err != nil {
			return err
		}
	}
	if s.editor == nil {
		s.result("\n")
	}
	s.result(fmt.Sprintf("(%d rows)\n", rows))
	return nil
}

// header colours each name by the column's part in its table.
func (s *shell) header(ctx context.Context, columns []resultset.Column) []render.Cell {
	style := s.style()
	var known []schema.Column
	if style.Color && len(columns) > 0 {
		known, _ = s.session.Columns(ctx, columns[0].Keyspace, columns[0].Table) // The rows matter more than their colours.
	}
	colors := map[schema.ColumnKind]render.Color{
		schema.PartitionKey: render.Red, schema.Clustering: render.Cyan, schema.Static: render.White, schema.Regular: render.Magenta,
	}
	header := make([]render.Cell, len(columns))
	for i, column := range columns {
		kind := schema.Regular
		if at := slices.IndexFunc(known, func(c schema.Column) bool { return c.Name == column.Name }); at >= 0 {
			kind = known[at].Kind
		}
		header[i] = style.Name(column.Name, colors[kind])
	}
	return header
}

func (s *shell) printRows(header []render.Cell, page *wire.Response, withHeader bool, rowsBefore int) {
	style := s.style()
	rows := make([][]render.Cell, len(page.Rows))
	for i, row := range page.Rows {
		rows[i] = make([]render.Cell, len(row))
		for j, v := range row {
			rows[i][j] = style.Value(page.Columns[j].Type, v)
		}
	}
	switch {
	case len(header) == 0:
	case len(rows) > 0 && s.expand:
		s.result(render.Expanded(header, rows, rowsBefore))
	default:
		s.printTable(header, rows, withHeader)
	}
}

func (s *shell) printTable(header []render.Cell, rows [][]render.Cell, withHeader bool) {
	s.result(render.Table(header, rows, withHeader))
	if len(rows) == 0 || s.editor != nil {
		s.result("\n")
	}
}

func (s *shell) printWarnings(warnings []string) {
	if len(warnings) > 0 {
		s.result("\nWarnings :\n" + strings.Join(warnings, "\n\n") + "\n\n")
	}
}
