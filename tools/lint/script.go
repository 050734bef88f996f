package lint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/compat/cqlsh"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/text"
)

// MaxFileBytes bounds a file, which is held in memory with the rows that it writes.
const MaxFileBytes = 32 << 20

// File is a script and the name by which findings refer to it.
type File struct{ Name, Text string }

// ReadFile reads a script. Lint keeps no data, so a letter in another encoding is replaced, and the rest is still checked.
func ReadFile(name string) (File, error) {
	content, err := text.ReadFile(name, MaxFileBytes)
	switch {
	case errors.Is(err, text.TooLongError(MaxFileBytes)):
		return File{}, fmt.Errorf("%s is over %d MiB: lint needs the schema and the queries, not the data", name, MaxFileBytes>>20)
	case err != nil:
		return File{}, err
	case slices.Contains(content, 0):
		return File{}, fmt.Errorf("%s is not UTF-8 text: it has zero bytes", name)
	}
	return File{name, strings.ToValidUTF8(string(content), "\uFFFD")}, nil
}

type script struct {
	name       string
	statements []*statement
	isSQL      bool          // most of its tables are relational
	isTemplate bool          // it has been reported as one
	after      schema.Schema // once it has run
}

type statement struct {
	syntax.Piece
	isCommand  bool // of cqlsh
	tree       syntax.Statement
	parseError error
	// creates is a table, a view, a type or a function, or with no Name a keyspace. needs are the same, that must exist.
	creates syntax.Name
	needs   []syntax.Name

	relational   *sqlTable // set for a CREATE TABLE in SQL
	isConstraint bool      // an ALTER TABLE in SQL that gives such a table a key
}

var unixLineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func parseScript(file File) *script {
	s, splitter := &script{name: file.Name}, syntax.Splitter{EndsWithLine: endsWithLine}
	for line := range strings.Lines(unixLineEnds.Replace(file.Text)) {
		for _, piece := range splitter.Feed(line) {
			s.statements = append(s.statements, parseStatement(piece))
		}
	}
	if piece, unfinished := splitter.Finish(); unfinished {
		s.statements = append(s.statements, parseStatement(piece))
	}
	s.isSQL = isMostlyRelational(s.statements)
	return s
}

// endsWithLine knows psql's commands and SQL Server's GO too, which would otherwise swallow the next statement.
func endsWithLine(word string) bool {
	return cqlsh.EndsWithLine(word) || word == `\` || strings.EqualFold(word, "go")
}

func isMostlyRelational(statements []*statement) bool {
	lead := 0
	for _, s := range statements {
		if _, isTable := s.tree.(*syntax.CreateTable); isTable {
			lead--
		} else if s.relational != nil {
			lead++
		}
	}
	return lead > 0
}

func parseStatement(piece syntax.Piece) *statement {
	s := &statement{Piece: piece}
	if first := syntax.FirstLexeme(piece.Text).Text; cqlsh.EndsWithLine(first) || strings.EqualFold(first, "copy") {
		s.isCommand = true
		return s
	}
	parsed, err := syntax.Parse(piece.Text)
	s.parseError = err
	if err == nil {
		s.tree = parsed.Statement
		s.noteNames(s.tree)
	} else {
		s.creates = createdBy(tokenize(piece.Text))
	}
	if _, isTable := s.tree.(*syntax.CreateTable); isTable || err != nil {
		s.relational = parseSQLTable(tokenize(piece.Text))
		if s.relational != nil {
			s.creates = s.relational.name
		}
	}
	return s
}

func (s *statement) noteNames(tree syntax.Statement) {
	need := func(name syntax.Name) { s.needs = append(s.needs, name) }
	switch tree := tree.(type) {
	case *syntax.Select, *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Truncate:
		need(syntax.TableOf(tree))
	case *syntax.Batch:
		for _, part := range tree.Statements {
			s.noteNames(part)
		}
	case *syntax.Use:
		need(syntax.Name{Keyspace: tree.Keyspace})
	default:
		s.noteSchemaNames(tree, need)
	}
}

func (s *statement) noteSchemaNames(tree syntax.Statement, need func(syntax.Name)) {
	switch tree := tree.(type) {
	case *syntax.CreateKeyspace:
		s.creates.Keyspace = tree.Keyspace
	case *syntax.AlterKeyspace:
		need(syntax.Name{Keyspace: tree.Keyspace})
	case *syntax.DropKeyspace:
		need(syntax.Name{Keyspace: tree.Keyspace})
	case *syntax.CreateTable:
		s.creates = tree.Table
		for _, column := range tree.Columns {
			userTypesOf(column.Type, need)
		}
	case *syntax.AlterTable:
		need(tree.Table)
		for _, column := range tree.Columns {
			userTypesOf(column.Type, need)
		}
	case *syntax.DropTable:
		need(tree.Table)
	case *syntax.CreateType:
		s.creates = tree.Type
		for _, field := range tree.Fields {
			userTypesOf(field.Type, need)
		}
	case *syntax.AlterType:
		need(tree.Type)
	case *syntax.DropType:
		need(tree.Type)
	case *syntax.CreateIndex:
		need(tree.Table)
	case *syntax.CreateView:
		s.creates = tree.View
		need(tree.Table)
	case *syntax.AlterView:
		need(tree.View)
	case *syntax.DropView:
		need(tree.View)
	case *syntax.CreateFunction:
		s.creates = tree.Function
		userTypesOf(&syntax.Type{Parameters: append(slices.Clone(tree.Parameters), tree.ReturnType)}, need)
	case *syntax.DropFunction:
		need(tree.Function)
	case *syntax.CreateAggregate:
		s.creates = tree.Aggregate
		need(syntax.Name{Keyspace: tree.Aggregate.Keyspace, Name: tree.StateFunction})
		need(syntax.Name{Keyspace: tree.Aggregate.Keyspace, Name: tree.FinalFunction})
	case *syntax.DropAggregate:
		need(tree.Aggregate)
	}
}

func userTypesOf(t *syntax.Type, visit func(syntax.Name)) {
	if t == nil {
		return
	}
	if t.Kind == syntax.UserType {
		visit(syntax.Name{Keyspace: t.Keyspace, Name: t.Name})
	}
	for _, parameter := range t.Parameters {
		userTypesOf(parameter, visit)
	}
}

// names starts with the one that the statement is about.
func (s *statement) names() []syntax.Name {
	if s.creates == (syntax.Name{}) {
		return s.needs
	}
	return append([]syntax.Name{s.creates}, s.needs...)
}

func (s *statement) altersSchema() bool { return s.startsWith("create", "alter", "drop") }

func (s *statement) startsWith(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(s.Text[:min(len(word), len(s.Text))], word) })
}
