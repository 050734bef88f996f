package describe

import (
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
)

// The kinds of element whose names are signatures, which are quoted already.
const (
	functionKind  = "function"
	aggregateKind = "aggregate"
)

// functionElements returns a keyspace's functions or its aggregates: all of them, or else those of one name.
func functionElements(keyspace *schema.Keyspace, kind, name string) (elements []element) {
	functions := keyspace.FunctionsWhere(func(f *schema.Function) bool {
		return (f.Aggregate != nil) == (kind == aggregateKind) && (name == "" || f.Name == name)
	})
	slices.SortStableFunc(functions, func(a, b *schema.Function) int { return compareNames(a.Name, b.Name) })
	for _, f := range functions {
		elements = append(elements, element{f.Keyspace, kind, f.Signature(), func(bool) string { return Function(f) }})
	}
	return elements
}

func (e element) quotedName() string {
	if e.kind == functionKind || e.kind == aggregateKind {
		return e.name
	}
	return quote(e.name)
}

// Function returns the statement that creates a function or an aggregate.
func Function(f *schema.Function) string {
	lines := aggregateLines
	if f.Code != nil {
		lines = codeLines
	}
	return strings.Join(lines(f), "\n    ") + ";"
}

func codeLines(f *schema.Function) []string {
	parameters := make([]string, len(f.ArgumentTypes))
	for i, t := range f.ArgumentTypes {
		parameters[i] = quote(f.Code.ArgumentNames[i]) + " " + schema.SignatureType(t)
	}
	onNull := "RETURNS NULL"
	if f.Code.CalledOnNull {
		onNull = "CALLED"
	}
	body := "$$" + f.Code.Body + "$$"
	if strings.Contains(f.Code.Body+"$", "$$") { // Cassandra prints what cannot be read back
		body = syntax.QuoteString(f.Code.Body)
	}
	return []string{
		"CREATE FUNCTION " + qualified(f.Keyspace, f.Name) + "(" + strings.Join(parameters, ", ") + ")",
		onNull + " ON NULL INPUT", "RETURNS " + schema.SignatureType(f.ReturnType), "LANGUAGE " + f.Code.Language, "AS " + body,
	}
}

func aggregateLines(f *schema.Function) []string {
	a := f.Aggregate
	lines := []string{
		"CREATE AGGREGATE " + quote(f.Keyspace) + "." + f.Signature(),
		"SFUNC " + quote(a.StateFunction), "STYPE " + schema.SignatureType(a.StateType),
	}
	if a.FinalFunction != "" {
		lines = append(lines, "FINALFUNC "+quote(a.FinalFunction))
	}
	if a.InitialState != nil {
		lines = append(lines, "INITCOND "+a.StateType.Literal(a.InitialState))
	}
	return lines
}
