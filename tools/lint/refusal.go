package lint

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

// pattern puts compiling off, so that starting a server does not pay for it.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	placeholderPattern = pattern(`[$#]\{[^{}\n]{1,80}\}|\{\{[^{}:,\n]{1,80}\}\}|\{%[^\n]{1,80}?%\}|\$\w+|%(\(\w+\))?[sd]\b|` +
		`@\w+@|<[A-Z]+(_[A-Z]+)*>\.|\{\w*\}\.`)
	positionPattern    = pattern(`^line (\d+):-?\d+ `)
	missingNamePattern = pattern(`(?i)does(n't| not) exist|unknown (type|function)`)
	acceptPattern      = pattern(`(?i)cassd:accept[\s,]+([a-z]+-[a-z-]+[\s,]+)*refused\b`)
	statementPattern   = pattern(`(?i)^\s*(select|insert|update|delete|create|alter|drop|use|truncate|begin)\b`)
)

// refuse reports a statement that failed, by its cause.
func (l *linter) refuse(s *statement, keyspace string, err error) {
	defer l.lose(s)
	words := tokenize(s.Text)
	// In a relational schema the tables say it all: its databases, indexes and grants would only bury them.
	isAside := l.script.isSQL && !s.startsWith("select", "insert", "update", "delete") && !definesTable(words)
	if isAside || acceptsRefusal(s) {
		l.Unchecked++
		return
	}
	if placeholder, line := placeholderIn(s, err); placeholder != "" {
		l.Unchecked++
		if !l.script.isTemplate {
			l.script.isTemplate = true
			l.report(Finding{Rule: Template, Line: line, Problem: placeholder + " is a template's placeholder, not CQL, so " +
				"no statement that has one was checked. Lint the file as your application renders it, with ? for a value."})
		}
		return
	}
	lacksName := missingNamePattern().MatchString(err.Error())
	if lacksName &&
		slices.ContainsFunc(words, func(word token) bool { return l.lost[word.name()] && strings.Contains(err.Error(), word.name()) }) {
		l.Unchecked++
		return
	}
	if join := parseJoin(words); s.tree == nil && join != nil {
		l.report(l.joinFinding(join))
		return
	}
	message, line := locate(s, err)
	found := Finding{Rule: Refused, Line: line, Problem: "Cassandra would refuse this: " + strings.TrimSuffix(message, ".") + "."}
	if failure.From(err).Kind == failure.Invalid && !lacksName && len(s.needs) > 0 {
		l.propose(&found, s.tree, l.schema().Table(cmp.Or(s.needs[0].Keyspace, keyspace), s.needs[0].Name))
	}
	l.report(found)
}

// definesTable holds whatever stands before the CREATE, such as a statement that lacks its semicolon.
func definesTable(words tokens) bool {
	rest := words.from(slices.Index(words, "create") + 1)
	return slices.Contains(words, "create") && rest.has("table") && rest.has("(")
}

// reportSASI reports the creation of a SASI index, which Cassandra refuses as it is shipped. Lint makes the index all the
// same, so that the queries which need it are judged as they would be on a cluster that allows it.
func (l *linter) reportSASI(s *statement) {
	index, isIndex := s.tree.(*syntax.CreateIndex)
	if isIndex && index.Class != nil && *index.Class == schema.SASIClass && !acceptsRefusal(s) {
		const problem = "Cassandra would refuse this: SASI indexes are disabled. Enable in cassandra.yaml to use."
		l.report(Finding{Rule: Refused, Problem: problem})
	}
}

// acceptsRefusal is for a cluster whose settings allow what the defaults refuse, such as SASI.
func acceptsRefusal(s *statement) bool {
	for lexeme := range sqlLexemes(s.Text) {
		if lexeme.Class == syntax.Comment && acceptPattern().MatchString(lexeme.Text) {
			return true
		}
	}
	return false
}

// lose notes that what a statement was to create is missing, so that its users are not reported too.
func (l *linter) lose(s *statement) {
	if s.creates.Name != "" {
		l.lost[s.creates.Name] = true
	}
}

// placeholderIn finds one that explains an error. Within a string it does so only if the error quotes it.
func placeholderIn(s *statement, err error) (placeholder string, line int) {
	text := s.Text
	if s.parseError != nil {
		text = withoutStrings(text)
	}
	for _, at := range placeholderPattern().FindAllStringIndex(text, -1) {
		if found := text[at[0]:at[1]]; s.parseError != nil || strings.Contains(err.Error(), found) {
			return strings.TrimSuffix(found, "."), s.Line + strings.Count(text[:at[0]], "\n")
		}
	}
	return "", 0
}

// locate turns a syntax error's line in its statement into a line of the file.
func locate(s *statement, err error) (message string, line int) {
	match := positionPattern().FindStringSubmatch(err.Error())
	if match == nil {
		return err.Error(), s.Line
	}
	lines := strings.Split(s.Text, "\n")
	number, _ := strconv.Atoi(match[1])
	if message = strings.TrimPrefix(err.Error(), match[0]); number < 1 || number > len(lines) {
		return message, s.Line
	}
	if first := statementPattern().FindStringSubmatch(lines[number-1]); number > 1 && first != nil &&
		strings.Contains(message, fmt.Sprintf("input '%s'", first[1])) {
		message += ". The statement before this one lacks its semicolon"
	}
	return message, s.Line + number - 1
}

// propose adds the table that would answer a statement, if it was refused for want of a key.
func (l *linter) propose(found *Finding, tree syntax.Statement, table *schema.Table) {
	if table == nil {
		return
	}
	found.Keyspace, found.Table = table.Keyspace, table.Name
	query, isRead := tree.(*syntax.Select)
	if !isRead {
		query = &syntax.Select{Table: syntax.Name{Name: table.Name}, Where: whereOf(tree)}
		for _, column := range keyOf(table) {
			query.Selectors = append(query.Selectors, syntax.Selector{Expr: &syntax.Column{Name: column.Name}})
		}
	}
	unkeyed := *query
	unkeyed.Where, unkeyed.GroupBy, unkeyed.OrderBy = nil, nil, nil
	// A shape has no values, so one that plans was refused for a value.
	if !asksForKey(table, query) || l.plans(syntax.Shape(query, table.Keyspace)) || !l.plans(syntax.Shape(&unkeyed, table.Keyspace)) {
		return
	}
	proposal := advisor.Propose(l.schema()[table.Keyspace], table, query)
	if !isRead {
		found.Problem += " A write must name its rows by their key, so read the keys first."
	}
	found.Problem, found.Remedy = found.Problem+" "+proposal.Explanation, strings.Join(proposal.CQL, "\n")
}

// asksForKey reports whether a query names only the table's columns, and asks of one of them something that a key gives.
func asksForKey(table *schema.Table, query *syntax.Select) bool {
	var names []string
	asks := false
	for _, relation := range query.Where {
		if relation.Kind == syntax.TokenRelation || relation.Kind == syntax.CustomRelation {
			return false
		}
		if names = append(names, relation.Columns...); relation.Column != "" {
			names = append(names, relation.Column)
		}
		isServed := !slices.Contains([]syntax.Operator{syntax.NotEqual, syntax.Like, syntax.IsNot}, relation.Operator)
		fixesPartition := relation.Operator == syntax.Equal && len(table.PartitionKey) == 1 && relation.Column == table.PartitionKey[0].Name
		asks = asks || isServed && !fixesPartition
	}
	for _, ordering := range query.OrderBy {
		if ordering.ANN != nil {
			return false
		}
		names, asks = append(names, ordering.Column), true
	}
	for _, group := range query.GroupBy {
		if column, isColumn := group.(*syntax.Column); isColumn {
			names, asks = append(names, column.Name), true
		}
	}
	return asks && !slices.ContainsFunc(names, func(name string) bool { return table.Column(name) == nil })
}
