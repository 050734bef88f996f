package syntax

import (
	"slices"
	"strings"
)

// Slot is a place in the grammar that no fixed word fills.
type Slot string

// The slots. Those of schema objects are spelled as the parser's messages name them.
const (
	KeyspaceSlot Slot = "keyspace"
	TableSlot    Slot = "table" // or a view's name, or an index's after DESCRIBE
	IndexSlot    Slot = "index"
	RoleSlot     Slot = "role"
	TypeSlot     Slot = "type"
	FunctionSlot Slot = "function"
	ColumnSlot   Slot = "column" // one that exists, or a type's field that does
	PropertySlot Slot = "property"
	NameSlot     Slot = "name" // any other, such as a new column's
	ValueSlot    Slot = "value"
)

// Expected is what the grammar allows after the beginning of a statement.
type Expected struct {
	Words []string // keywords in lower case, and symbols
	Slots []Slot
	// Qualifier is the keyspace, if the text ends with its name and a point.
	Qualifier string
	// Table is the last one that the text names.
	Table Name
	// Statement has as much as was read. It may be nil.
	Statement Statement
}

// Expect parses the beginning of a statement, and notes all that the parser looks for when it comes to the end. So
// completion needs no grammar of its own. Nothing is expected after a mistake.
func Expect(beginning string) Expected {
	var e Expected
	p := newParser(beginning)
	p.expected = &e
	e.Statement = p.statement()
	p.offer(";")
	e.Words = strings.Fields(strings.Join(e.Words, " ")) // Splitting them here leaves offer small enough to be inlined.
	if e.Qualifier != "" {
		e.Words = nil
	}
	slices.Sort(e.Words)
	e.Words, e.Slots = slices.Compact(e.Words), slices.Compact(e.Slots)
	return e
}

// isCursor reports the place for which Expect asks. An error also ends the tokens, and is no such place.
func (p *parser) isCursor(t token) bool {
	return p.expected != nil && t.kind == endToken && p.err == nil
}

// offer notes the words, separated by spaces, that a rule tests for without calling at.
func (p *parser) offer(words string) {
	if p.isCursor(p.token) {
		p.expected.Words = append(p.expected.Words, words)
	}
}

// want notes a slot. The rule that knows most about a name comes first, so NameSlot is noted only for lack of another.
func (p *parser) want(slot Slot) {
	if p.isCursor(p.token) && (slot != NameSlot || len(p.expected.Slots) == 0) {
		p.expected.Slots = append(p.expected.Slots, slot)
	}
}

// isOrMayBe reports whether a token ahead has a spelling, or has yet to be typed.
func (p *parser) isOrMayBe(t token, spelling string) bool {
	return t.spelling == spelling || p.isCursor(t)
}
