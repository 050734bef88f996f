package expr

import (
	"slices"

	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// selectorBinder builds a selector's nodes from a tree that has been through resolveNames.
type selectorBinder struct {
	*binder
	selector *Selector
	// inMetadata is set inside WRITETIME and TTL, which read the cells of a masked column too.
	inMetadata bool
}

// bind takes the type that the context expects, or nil. The context has already checked that e fits it.
func (b *selectorBinder) bind(e syntax.Expr, expected *value.Type) (*node, error) {
	switch e := e.(type) {
	case *syntax.Column:
		return b.columnNode(e)
	case *syntax.Field:
		return b.field(e)
	case *syntax.Element:
		return b.element(e)
	case *syntax.Slice:
		return b.slice(e)
	case *syntax.CellMetadata:
		return b.metadata(e, expected)
	case *syntax.TypeHint:
		return b.hinted(e)
	}
	if f := b.selected[e]; f != nil {
		return b.call(e, f)
	}
	t := expected
	if t == nil {
		t = b.exactType(e)
	}
	if t == nil {
		return nil, errCannotInfer(e)
	}
	return b.literal(e, t)
}

func errCannotInfer(e syntax.Expr) error {
	return failure.Invalidf("Cannot infer type for term %s in selection clause (try using a cast to force a type)", e)
}

func (b *selectorBinder) columnNode(e *syntax.Column) (*node, error) {
	column, err := ColumnOf(b.table, e.Name)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(b.selector.Columns, column) {
		b.selector.Columns = append(b.selector.Columns, column)
	}
	b.selector.Reach |= reachOf(column)
	n := &node{typ: column.Type, column: column}
	var mask func([]byte) ([]byte, error)
	if column.Mask != nil {
		if mask, err = function.Mask(column); err != nil {
			return nil, err
		}
	}
	n.evaluate = func(run *Run, row *mutation.LiveRow) ([]byte, error) {
		switch {
		case row == nil:
			return nil, nil
		case mask == nil || run.unmask:
			return row.Value(column), nil
		default:
			return mask(row.Value(column))
		}
	}
	if (mask == nil || b.inMetadata) && !column.IsKey() {
		n.cells = func(_ *Run, row *mutation.LiveRow) ([]mutation.Cell, error) {
			if row == nil {
				return nil, nil
			}
			return row.Cells(column), nil
		}
	}
	return n, nil
}

func (b *selectorBinder) hinted(e *syntax.TypeHint) (*node, error) {
	t, err := b.hintedType(e)
	if err != nil {
		return nil, err
	}
	if b.fit(e.Operand, t) == misfit {
		return nil, failure.Invalidf("Cannot assign value %s to %s of type %s", e, e, t)
	}
	operand, err := b.bind(e.Operand, t)
	if err != nil {
		return nil, err
	}
	return &node{typ: t, evaluate: operand.evaluate, aggregates: operand.aggregates, term: operand.term}, nil
}

func (b *selectorBinder) call(e syntax.Expr, f *function.Function) (*node, error) {
	_, written := asCall(e)
	arguments := make([]*node, len(written))
	for i, argument := range written {
		var err error
		if arguments[i], err = b.bind(argument, f.Params[i]); err != nil {
			return nil, err
		}
	}
	var n *node
	switch {
	case f.IsAggregate() && slices.ContainsFunc(arguments, aggregates):
		return nil, failure.Invalidf("aggregate functions cannot be used as arguments of aggregate functions")
	case f.User != nil:
		// As a term, the call is refused at the start of each run, whether or not there are rows.
		refused := b.termNode(newCall(f, nil), f.Result)
		n = &node{typ: f.Result, aggregates: f.IsAggregate() || slices.ContainsFunc(arguments, aggregates), evaluate: refused.evaluate}
	case f.NewAggregate != nil:
		n = &node{typ: f.Result, aggregates: true, evaluate: b.addFold(fold{b.aggregated(f, arguments), f.NewAggregate})}
	case f.Pure && !slices.ContainsFunc(arguments, varies):
		n = b.termNode(newCall(f, termsOf(arguments)), f.Result)
	default:
		b.checkAtStart(f, arguments)
		n = b.combine(f.Result, arguments, func(run *Run, values [][]byte) ([]byte, error) {
			return callBounded(run.request, f, values)
		})
	}
	n.function, n.arguments = f, arguments
	return n, nil
}

// aggregated returns what feeds an aggregate. Unlike other functions, that refuses an unset value only when it meets a row.
func (b *selectorBinder) aggregated(f *function.Function, arguments []*node) evaluator {
	if len(arguments) == 0 {
		return func(*Run, *mutation.LiveRow) ([]byte, error) { return nil, nil }
	}
	if arguments[0].term == nil {
		return arguments[0].evaluate
	}
	slot := b.addTerm(arguments[0].term)
	return func(run *Run, _ *mutation.LiveRow) ([]byte, error) {
		if value.IsUnset(run.terms[slot]) {
			return nil, errUnsetArgument(f)
		}
		return run.terms[slot], nil
	}
}

// checkAtStart has each run refuse what is wrong with a call's fixed arguments, whether or not there are rows.
func (b *selectorBinder) checkAtStart(f *function.Function, arguments []*node) {
	for _, argument := range arguments {
		if argument.term != nil {
			b.addTerm(&required{term: argument.term, purpose: "argument in call to function " + f.Name, allowsNull: true})
		}
	}
	if f.Masks && !slices.ContainsFunc(arguments[1:], varies) {
		b.addTerm(newCall(f, append([]Term{Constant(nil)}, termsOf(arguments[1:])...)))
	}
}

func aggregates(n *node) bool { return n.aggregates }

func termsOf(nodes []*node) []Term {
	terms := make([]Term, len(nodes))
	for i, n := range nodes {
		terms[i] = n.term
	}
	return terms
}

// required is a term that may not be null, or unset, or either.
type required struct {
	term                    Term
	purpose                 string
	allowsNull, allowsUnset bool
}

func (q *required) Evaluate(r *request.Request) ([]byte, error) {
	v, err := q.term.Evaluate(r)
	switch {
	case err != nil:
		return nil, err
	case value.IsUnset(v) && !q.allowsUnset:
		return nil, failure.Invalidf("Invalid unset value for %s", q.purpose)
	case v == nil && !q.allowsNull:
		return nil, failure.Invalidf("Invalid null value for %s", q.purpose)
	}
	return v, nil
}

// addTerm returns the index in Run.terms at which the term's value will be.
func (b *selectorBinder) addTerm(term Term) int {
	b.selector.terms = append(b.selector.terms, term)
	return len(b.selector.terms) - 1
}

func (b *selectorBinder) termNode(term Term, t *value.Type) *node {
	slot := b.addTerm(term)
	return &node{typ: t, term: term, evaluate: func(run *Run, _ *mutation.LiveRow) ([]byte, error) {
		if value.IsUnset(run.terms[slot]) {
			return []byte{}, nil
		}
		return run.terms[slot], nil
	}}
}

func (b *selectorBinder) addFold(f fold) evaluator {
	i := len(b.selector.folds)
	b.selector.folds = append(b.selector.folds, f)
	return func(run *Run, _ *mutation.LiveRow) ([]byte, error) { return run.foldResult(i) }
}

// perGroup returns what gives a node's value for a whole group.
func (b *selectorBinder) perGroup(n *node) evaluator {
	if n.aggregates {
		return n.evaluate
	}
	return b.addFold(fold{argument: n.evaluate})
}

// combine makes a node that computes its value from those of others. If one of them aggregates, so does the node.
func (b *selectorBinder) combine(t *value.Type, operands []*node, combine combiner) *node {
	n := &node{typ: t, aggregates: slices.ContainsFunc(operands, aggregates)}
	arguments := make([]evaluator, len(operands))
	for i, operand := range operands {
		if arguments[i] = operand.evaluate; n.aggregates {
			arguments[i] = b.perGroup(operand)
		}
	}
	n.evaluate = func(run *Run, row *mutation.LiveRow) ([]byte, error) { return run.apply(row, arguments, combine) }
	return n
}

func (b *selectorBinder) receiver(name string, t *value.Type) resultset.Column {
	return resultset.Column{Keyspace: b.keyspace, Table: b.table.Name, Name: name, Type: t}
}

// literal binds what takes its type from outside: a constant, a marker, or brackets around selectors.
func (b *selectorBinder) literal(e syntax.Expr, t *value.Type) (*node, error) {
	switch e := e.(type) {
	case *syntax.TupleLiteral:
		if !b.isParentheses(e, t) {
			return b.composite(e, e.Elements, t)
		}
		return b.bind(e.Elements[0], t)
	case *syntax.ListLiteral:
		if t.Kind == value.KindVector {
			if err := checkDimension(len(e.Elements), b.receiver(e.String(), t)); err != nil {
				return nil, err
			}
		}
		return b.composite(e, e.Elements, t)
	case *syntax.SetLiteral:
		return b.composite(e, e.Elements, t)
	case *syntax.MapLiteral:
		if t.Kind != value.KindUser {
			return b.composite(e, keysAndValues(e), t)
		}
		fields, err := selectedFields(t, e)
		if err != nil {
			return nil, err
		}
		return b.composite(e, fields, t)
	default:
		term, err := b.term(e, b.receiver("[selection]", t))
		if err != nil {
			return nil, err
		}
		return b.termNode(term, t), nil
	}
}

func (b *selectorBinder) composite(e syntax.Expr, written []syntax.Expr, t *value.Type) (*node, error) {
	if key := t.Key(); key != nil && key.Kind == value.KindDuration {
		return nil, failure.Invalidf("Durations are not allowed inside sets: %s", t)
	}
	parts := make([]*node, len(written))
	for i, part := range written {
		// Cassandra checks only what has no type of its own, and sends [int, text] as a list that no driver can read.
		if b.fit(part, t.Part(i)) == misfit && b.fit(part, t.Part(i).Unfreeze()) == misfit {
			return nil, failure.Invalidf("%s is not of the expected type: %s, in %s", part, t.Part(i), e)
		}
		before := b.selector.Reach
		b.selector.Reach = 0
		var err error
		if parts[i], err = b.bind(part, t.Part(i)); err != nil {
			return nil, err
		}
		b.selector.Reach = before | b.selector.Reach.within(e, part)
	}
	return b.combine(t, parts, func(_ *Run, values [][]byte) ([]byte, error) {
		for i := 0; i < len(values) && t.Key() != nil; i += len(t.Params) {
			if values[i] == nil {
				return nil, errNullInCollection()
			}
		}
		return join(t, values)
	}), nil
}
