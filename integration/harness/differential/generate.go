package differential

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/engine/value/valuetest"
)

// Shape says what cases to generate.
type Shape struct {
	Statements int
	Derived    bool // with indexes and views
	SASI       bool // searches of SASI indexes, in place of all else
}

// flavour is how a case's writes are stamped. Write times that the server chooses differ between servers, so a case
// either fixes them all or never selects one.
type flavour int

const (
	stamped flavour = iota
	conditional
	counting
)

// generator makes one case. Everything that it draws comes from the seed.
type generator struct {
	*rand.Rand
	Shape
	flavour  flavour
	table    table
	views    []table
	protocol int
	steps    []Step
	second   int32
	// rowsExpire lets an INSERT have a TTL that runs out. Cassandra then answers only SELECT * reliably.
	rowsExpire bool
	hasDerived bool
	ending     bool // in the last tenth of the case

	// Of the statement being made:
	operands    []operand
	tags        []string
	hazards     []string
	aggregating bool // inside the argument of an aggregate
	flawed      bool // it may still be given a flaw
}

// operand is a value in a statement, which becomes a literal or a marker.
type operand struct {
	literal string
	bytes   []byte
}

// Generate returns the case for a seed.
func Generate(seed uint64, shape Shape) *Case {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), Shape: shape}
	g.protocol = pick(g, 3, 4, 4, 5, 5)
	if shape.SASI {
		g.sasiSteps()
		return &Case{Seed: seed, Protocol: g.protocol, Steps: g.steps}
	}
	g.flavour = pick(g, stamped, stamped, stamped, conditional, conditional)
	if !shape.Derived && g.chance(8) {
		g.flavour = counting
	}
	g.rowsExpire = g.protocol == 5 && !shape.Derived && g.chance(40)
	g.createTable()
	derivedAt := len(g.steps)
	if g.chance(50) && len(g.table.static) == 0 { // Cassandra loses rows when it builds an index over static cells
		derivedAt += shape.Statements / 10
	}
	for len(g.steps) < shape.Statements {
		g.ending, g.flawed = len(g.steps) > shape.Statements*9/10, g.chance(12)
		switch n := g.IntN(1000); {
		case shape.Derived && !g.hasDerived && len(g.steps) >= derivedAt:
			g.hasDerived = true
			g.createDerived()
		case n < 4:
			g.alter()
		case n < 8:
			g.describe()
		case n < 10:
			g.administer()
		case n < 20 && g.protocol == 5 && !shape.Derived:
			g.second++
		case n < 500:
			g.write()
		default:
			g.query()
		}
	}
	g.dropAll()
	return &Case{Seed: seed, Protocol: g.protocol, Steps: g.steps}
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// flaw reports whether to make the statement subtly invalid here. A statement gets at most one flaw.
func (g *generator) flaw() bool {
	if g.flawed && g.chance(20) {
		g.flawed = false
		return true
	}
	return false
}

func (g *generator) tag(name string) { g.tags = append(g.tags, name) }

func (g *generator) hazard(bug string, applies bool) {
	if applies && !slices.Contains(g.hazards, bug) {
		g.hazards = append(g.hazards, bug)
	}
}

// term returns a placeholder for a value.
func (g *generator) term(t *value.Type, v []byte) string {
	if g.flaw() {
		if g.chance(66) {
			return g.operand("null", pick(g, nil, value.Unset))
		}
		other := pick(g, valuetest.Natives()...)
		g.hazard(uncheckedConstant, len(t.Params) > 0 || t.Kind == value.KindTinyint && other == value.Blob)
		return other.Literal(valuetest.Value(g.Rand, other))
	}
	return g.operand(t.Literal(v), v)
}

func (g *generator) operand(literal string, v []byte) string {
	g.operands = append(g.operands, operand{literal, v})
	return fmt.Sprintf("‹%d›", len(g.operands)-1)
}

func (g *generator) number(n int) string { return g.term(value.Int, value.FromInt32(int32(n))) }

var placeholder = regexp.MustCompile(`‹\d+›`)

// emit finishes a statement.
func (g *generator) emit(kind, text string) {
	g.tag(fmt.Sprint("protocol ", g.protocol))
	step := Step{Kind: kind, Tags: g.tags, Hazards: g.hazards, Second: g.second}
	binding := g.chance(40) && !step.isSchema()
	step.Prepared = binding && g.chance(80) || !step.isSchema() && g.chance(15)
	operandAt := func(mark string) operand {
		index, _ := strconv.Atoi(strings.Trim(mark, "‹›"))
		return g.operands[index]
	}
	step.Inlined = placeholder.ReplaceAllStringFunc(text, func(mark string) string { return operandAt(mark).literal })
	step.Text = placeholder.ReplaceAllStringFunc(text, func(mark string) string {
		operand := operandAt(mark)
		if !binding || g.chance(15) || g.protocol == 3 && value.IsUnset(operand.bytes) {
			return operand.literal
		}
		step.Values = append(step.Values, operand.bytes)
		return pick(g, "?", "?", "?", fmt.Sprint(":m", len(step.Values)))
	})
	if step.isSelect() {
		step.PageSize = pick(g, 0, 1, 1, 2, 3, 7, 5000)
	}
	if len(g.table.clustering) == 0 && slices.Contains(step.Tags, "group by") && g.chance(90) {
		step.PageSize = pick(g, 0, 5000) // Cassandra cannot read its own paging state here
	}
	g.steps, g.operands, g.tags, g.hazards = append(g.steps, step), nil, nil, nil
}

// several joins from low to high parts.
func (g *generator) several(low, high int, separator string, part func() string) string {
	parts := make([]string, low+g.IntN(high-low+1))
	for i := range parts {
		parts[i] = part()
	}
	return strings.Join(parts, separator)
}

// some returns from one to limit of the columns, each at most once, in random order.
func (g *generator) some(columns []*column, limit int) (chosen []*column) {
	for _, i := range g.Perm(len(columns))[:min(len(columns), 1+g.IntN(limit))] {
		chosen = append(chosen, columns[i])
	}
	return chosen
}

func (g *generator) maybe(percent int, text string) string {
	if g.chance(percent) {
		return text
	}
	return ""
}

func each(columns []*column, part func(*column) string) []string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = part(c)
	}
	return parts
}

func commas(parts []string) string { return strings.Join(parts, ", ") }

func names(columns []*column) string {
	return commas(each(columns, func(c *column) string { return c.name }))
}
