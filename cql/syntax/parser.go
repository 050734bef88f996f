package syntax

import (
	"errors"
	"strings"

	"github.com/cassd/cassd/internal/failure"
)

// Parse reads one statement, which may end in semicolons.
func Parse(text string) (*Parsed, error) {
	p := newParser(text)
	statement := p.statement()
	for p.at(";") {
		p.advance()
	}
	return finish(&p, &Parsed{Statement: statement, Markers: p.markers, Tokens: p.taken})
}

// ParseWhere reads what Where.String wrote.
func ParseWhere(text string) (Where, error) {
	p := newParser(text)
	if p.token.kind == endToken {
		return nil, nil
	}
	return finish(&p, p.where())
}

// parser descends through the grammar. After an error its rules go on returning nodes, which are thrown away, so
// they do not check for failure; every loop ends, because it needs a token to go round. A copy of a parser is a
// point to return to.
type parser struct {
	text    source
	token   token
	taken   int // tokens
	markers []*Marker

	depth     int // of the node being read
	deepest   int // of any node in the innermost chain of operators or selections
	retriedAt int // the furthest offset at which a type hint turned out to be a slice

	secret    bool // the rest of the text may hold a password
	err       error
	stoppedAt token

	expected *Expected // nil unless Expect is asking
}

func newParser(text string) parser { return parser{text: source(text), token: source(text).next(0)} }

func finish[T any](p *parser, result T) (T, error) {
	if p.token.kind != endToken {
		p.mismatched("EOF")
	}
	if p.err == nil {
		return result, nil
	}
	var none T
	if unworded, ok := errors.AsType[*tokenError](p.err); ok {
		return none, failure.Syntaxf("%s", unworded.Error())
	}
	return none, p.err
}

// maxTokens bounds a tree and its plan, which take far more memory than their text.
const maxTokens = 1_000_000

func (p *parser) advance() {
	p.token = p.peek()
	p.taken++
	if p.taken > maxTokens {
		p.refusef("A statement must not have more than %d words, values and signs: bind large values to markers", maxTokens)
	}
}

func (p *parser) peek() token { return p.after(p.token) }

func (p *parser) after(t token) token {
	if t.kind == badToken {
		return t
	}
	return p.text.next(t.end)
}

func (p *parser) at(spelling string) bool {
	if p.isCursor(p.token) {
		p.expected.Words = append(p.expected.Words, spelling)
	}
	return p.token.spelling == spelling
}

func (p *parser) accept(spelling string) bool {
	found := p.at(spelling)
	if found {
		p.advance()
	}
	return found
}

// acceptPair takes an unreserved keyword only if the next token shows that it is not a name.
func (p *parser) acceptPair(first, second string) bool {
	if !p.at(first) {
		return false
	}
	next := p.peek()
	if p.isCursor(next) && isLetter(second[0]) { // Other pairs may begin with the same word.
		p.expected.Words = append(p.expected.Words, second)
		return false
	}
	return p.isOrMayBe(next, second) && p.acceptPhrase(first, second)
}

// acceptPhrase takes a phrase if its first word is there.
func (p *parser) acceptPhrase(first string, rest ...string) bool {
	found := p.accept(first)
	if found {
		p.expect(rest...)
	}
	return found
}

func (p *parser) expect(spellings ...string) {
	for _, spelling := range spellings {
		if !p.accept(spelling) {
			p.mismatched(spelling)
		}
	}
}

// take consumes a token and returns its text, unquoted.
func (p *parser) take() string {
	text := p.text.value(p.token)
	p.advance()
	return text
}

// expectKind takes a token of one kind, which Cassandra's messages call name.
func (p *parser) expectKind(kind tokenKind, name string) string {
	if p.token.kind != kind {
		p.want(ValueSlot)
		p.mismatched(name)
	}
	return p.take()
}

func (p *parser) stringLiteral() string { return p.expectKind(stringToken, "STRING_LITERAL") }
func (p *parser) ifExists() bool        { return p.acceptPhrase("if", "exists") }
func (p *parser) ifNotExists() bool     { return p.acceptPhrase("if", "not", "exists") }

// separated reads one item or more.
func separated[T any](p *parser, separator string, item func() T) []T {
	first := item()
	if !p.accept(separator) {
		return []T{first}
	}
	items := append(make([]T, 0, 4), first, item())
	for p.accept(separator) {
		items = append(items, item())
	}
	return items
}

// bracketed reads one item or more, between brackets and separated by commas.
func bracketed[T any](p *parser, opening string, item func() T, closing string) []T {
	p.expect(opening)
	items := separated(p, ",", item)
	p.expect(closing)
	return items
}

// bracketedOrEmpty is bracketed for a list that may be empty. The result is never nil.
func bracketedOrEmpty[T any](p *parser, opening string, item func() T, closing string) []T {
	p.expect(opening)
	items := []T{}
	if !p.at(closing) && p.token.kind != reservedWord || p.beginsItem() {
		items = separated(p, ",", item)
	}
	p.expect(closing)
	return items
}

// beginsItem reports a reserved word with which an item of some list can begin.
func (p *parser) beginsItem() bool {
	return p.at("null") || p.at("token") || p.at("set") || p.at("entries") || p.at("full")
}

func (p *parser) identifier() string {
	switch {
	case !p.token.isName():
		p.want(NameSlot)
		p.unexpected()
		return ""
	case p.token.kind == quotedName:
		return p.take()
	}
	return strings.ToLower(p.take())
}

func (p *parser) existingColumn() string {
	p.want(ColumnSlot)
	return p.identifier()
}

// columnName also allows "", which once named a super column's values.
func (p *parser) columnName() string {
	if p.accept(`""`) {
		return ""
	}
	return p.existingColumn()
}

// objectName reads the name of a keyspace, table, index or role.
func (p *parser) objectName(what Slot) string {
	p.want(what)
	if p.at("?") {
		p.refusef("Bind variables cannot be used for %s names", what)
	}
	return p.identifier()
}

func (p *parser) keyspaceName() string { return p.objectName(KeyspaceSlot) }

// qualifier reads "keyspace." if it is there.
func (p *parser) qualifier() string {
	if (!p.token.isName() && !p.at("?")) || p.peek().spelling != "." {
		return ""
	}
	keyspace := p.keyspaceName()
	p.advance()
	if p.isCursor(p.token) {
		p.expected.Qualifier = keyspace
	}
	return keyspace
}

func (p *parser) tableName() Name {
	name := Name{p.qualifier(), p.objectName(TableSlot)}
	if p.expected != nil && !p.failed() {
		p.expected.Table = name
	}
	if name.Keyspace == "" {
		p.rejectStray()
	}
	return name
}

func (p *parser) functionName() Name { return Name{p.qualifier(), p.bareFunctionName()} }

func (p *parser) bareFunctionName() string {
	p.want(FunctionSlot)
	if p.token.spelling == "token" {
		p.advance()
		return "token"
	}
	if p.token.kind == nonFunctionWord && !p.at("count") {
		p.advance()
		p.unexpected()
	}
	return p.identifier()
}

// descend goes one level down the tree. The caller ascends.
func (p *parser) descend() {
	p.depth++
	p.reach(p.depth)
}

func (p *parser) ascend() { p.depth-- }

func (p *parser) reach(depth int) {
	p.deepest = max(p.deepest, depth)
	if depth > MaxDepth {
		p.refusef("Expressions and types must not be nested more than %d levels deep", MaxDepth)
	}
}

// beginChain starts a + b + c or a.b.c, which grows at the root without recursion: each link sinks all that came
// before by one level. It returns what endChain needs.
func (p *parser) beginChain() int {
	outer := p.deepest
	p.deepest = p.depth
	return outer
}

func (p *parser) addLink()           { p.reach(p.deepest + 1) }
func (p *parser) endChain(outer int) { p.deepest = max(p.deepest, outer) }

func (p *parser) statement() Statement {
	p.offer("select insert update delete begin describe desc")
	switch p.token.spelling {
	case "select":
		return p.selectStatement()
	case "insert", "update", "delete":
		return p.modification()
	case "begin":
		return p.batch()
	case "describe", "desc":
		return p.describe()
	}
	switch {
	case p.accept("use"):
		return &Use{Keyspace: p.keyspaceName()}
	case p.accept("truncate"):
		p.accept("table")
		return &Truncate{Table: p.tableName()}
	case p.accept("create"):
		return p.create()
	case p.accept("alter"):
		return p.alter()
	case p.accept("drop"):
		return p.drop()
	case p.accept("grant"):
		return p.grant()
	case p.accept("revoke"):
		return p.revoke()
	case p.accept("list"):
		return p.list()
	case p.acceptPhrase("add", "identity"):
		return p.addIdentity()
	}
	p.unexpected()
	return nil
}
