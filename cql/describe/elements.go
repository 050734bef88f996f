package describe

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// element is one row of a description.
type element struct {
	keyspace, kind, name string
	print                func(internals bool) string
}

func keyspaceElement(keyspace *schema.Keyspace) element {
	return element{keyspace.Name, "keyspace", keyspace.Name, func(bool) string { return printKeyspace(keyspace) }}
}

func typeElement(t *value.Type) element {
	return element{t.Keyspace, "type", t.Name, func(bool) string { return printType(t) }}
}

func indexElement(table *schema.Table, index *schema.Index) element {
	return element{table.Keyspace, "index", index.Name, func(bool) string { return printIndex(table, index) }}
}

func viewElement(view *schema.Table) element {
	return element{view.Keyspace, "materialized_view", view.Name, func(internals bool) string {
		return printView(view, internals)
	}}
}

func tableElement(keyspace *schema.Keyspace, table *schema.Table) element {
	return element{table.Keyspace, "table", table.Name, func(internals bool) string {
		if keyspace.Virtual {
			return printVirtualTable(table, internals)
		}
		return printTable(table, internals)
	}}
}

// elements returns all that the statement describes, in order.
func (p *plan) elements(all schema.Schema) ([]element, error) {
	name := p.statement.Name
	switch kind := p.statement.Kind; {
	case kind == syntax.DescribeKeyspaces:
		return fromEach(all, func(k *schema.Keyspace) []element { return []element{keyspaceElement(k)} }), nil
	case kind == syntax.DescribeSchema:
		return fromEach(all, p.schemaPart), nil
	case p.listsNames() && p.current == "":
		return fromEach(all, p.listing), nil
	case kind == syntax.DescribeAny && name.Keyspace == "" && (all[name.Name] != nil || p.current == ""):
		keyspace, err := findKeyspace(all, name.Name)
		if err != nil {
			return nil, err
		}
		return wholeKeyspace(keyspace), nil
	}
	keyspace, err := findKeyspace(all, cmp.Or(name.Keyspace, p.current))
	if err != nil {
		return nil, err
	}
	switch {
	case p.listsNames():
		return p.listing(keyspace), nil
	case p.statement.Only:
		return []element{keyspaceElement(keyspace)}, nil
	case p.statement.Kind == syntax.DescribeKeyspace:
		return wholeKeyspace(keyspace), nil
	default:
		return findNamed(keyspace, p.statement.Kind, name.Name)
	}
}

func findKeyspace(all schema.Schema, name string) (*schema.Keyspace, error) {
	if name == "" {
		return nil, failure.Invalidf("No keyspace specified and no current keyspace")
	}
	if all[name] == nil {
		return nil, failure.Invalidf("'%s' not found in keyspaces", name)
	}
	return all[name], nil
}

func findNamed(keyspace *schema.Keyspace, kind syntax.DescribeKind, name string) ([]element, error) {
	wants := func(k syntax.DescribeKind) bool { return kind == k || kind == syntax.DescribeAny }
	table := keyspace.AllTables()[name]
	indexed, index := keyspace.Index(name)
	switch {
	case wants(syntax.DescribeTable) && table != nil && table.View == nil:
		return wholeTable(keyspace, table, keyspace.Views(table)), nil
	case wants(syntax.DescribeIndex) && index != nil:
		return []element{indexElement(indexed, index)}, nil
	case wants(syntax.DescribeView) && table != nil && table.View != nil:
		return []element{viewElement(table)}, nil
	case kind == syntax.DescribeType && keyspace.Types[name] != nil:
		return []element{typeElement(keyspace.Types[name])}, nil
	case kind == syntax.DescribeFunction && functionElements(keyspace, functionKind, name) != nil:
		return functionElements(keyspace, functionKind, name), nil
	case kind == syntax.DescribeAggregate && functionElements(keyspace, aggregateKind, name) != nil:
		return functionElements(keyspace, aggregateKind, name), nil
	}
	return nil, failure.Invalidf(map[syntax.DescribeKind]string{
		syntax.DescribeTable:     "Table '%s' not found in keyspace '%s'",
		syntax.DescribeIndex:     "Table for existing index '%s' not found in '%s'",
		syntax.DescribeView:      "Materialized view '%s' not found in '%s'",
		syntax.DescribeType:      "User defined type '%s' not found in '%s'",
		syntax.DescribeFunction:  "User defined function '%s' not found in '%s'",
		syntax.DescribeAggregate: "User defined aggregate '%s' not found in '%s'",
		syntax.DescribeAny:       "'%s' not found in keyspace '%s'",
	}[kind], name, keyspace.Name)
}

func fromEach(all schema.Schema, elementsOf func(*schema.Keyspace) []element) []element {
	var elements []element
	for _, name := range slices.SortedFunc(maps.Keys(all), compareNames) {
		elements = append(elements, elementsOf(all[name])...)
	}
	return elements
}

func (p *plan) schemaPart(keyspace *schema.Keyspace) []element {
	if keyspace.System && !p.statement.Full {
		return nil
	}
	return wholeKeyspace(keyspace)
}

// listing is a keyspace's tables, types, functions or aggregates.
func (p *plan) listing(keyspace *schema.Keyspace) []element {
	switch p.statement.Kind {
	case syntax.DescribeFunctions:
		return functionElements(keyspace, functionKind, "")
	case syntax.DescribeAggregates:
		return functionElements(keyspace, aggregateKind, "")
	}
	var elements []element
	for _, table := range keyspace.AllTables() {
		if p.statement.Kind == syntax.DescribeTables && table.View == nil {
			elements = append(elements, tableElement(keyspace, table))
		}
	}
	for _, t := range keyspace.Types {
		if p.statement.Kind == syntax.DescribeTypes {
			elements = append(elements, typeElement(t))
		}
	}
	slices.SortFunc(elements, compareElements)
	return elements
}

// wholeKeyspace is in an order that can be replayed: everything comes after what it depends on.
func wholeKeyspace(keyspace *schema.Keyspace) []element {
	elements := []element{keyspaceElement(keyspace)}
	for _, t := range typesInDependencyOrder(keyspace) {
		elements = append(elements, typeElement(t))
	}
	elements = slices.Concat(elements, functionElements(keyspace, functionKind, ""), functionElements(keyspace, aggregateKind, ""))
	views := map[string][]*schema.Table{}
	for _, table := range keyspace.AllTables() {
		if table.View != nil {
			views[table.View.Base] = append(views[table.View.Base], table)
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(keyspace.AllTables()), compareNames) {
		if table := keyspace.AllTables()[name]; table.View == nil {
			elements = append(elements, wholeTable(keyspace, table, views[name])...)
		}
	}
	return elements
}

func wholeTable(keyspace *schema.Keyspace, table *schema.Table, views []*schema.Table) []element {
	elements := []element{tableElement(keyspace, table)}
	for _, index := range table.Indexes {
		elements = append(elements, indexElement(table, index))
	}
	slices.SortFunc(elements[1:], compareElements)
	for _, view := range views {
		elements = append(elements, viewElement(view))
	}
	slices.SortFunc(elements[1+len(table.Indexes):], compareElements)
	return elements
}

func typesInDependencyOrder(keyspace *schema.Keyspace) []*value.Type {
	var ordered []*value.Type
	seen := map[string]bool{}
	var visit func(*value.Type)
	visit = func(t *value.Type) {
		if t.Kind == value.KindUser && seen[t.Name] {
			return
		}
		for _, part := range t.Params {
			visit(part)
		}
		if t.Kind == value.KindUser {
			seen[t.Name] = true
			ordered = append(ordered, keyspace.Types[t.Name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(keyspace.Types)) {
		visit(keyspace.Types[name])
	}
	return ordered
}

// compareNames ignores case, except to break a tie.
func compareNames(a, b string) int {
	return cmp.Or(cmp.Compare(strings.ToLower(a), strings.ToLower(b)), cmp.Compare(a, b))
}

func compareElements(a, b element) int { return compareNames(a.name, b.name) }
