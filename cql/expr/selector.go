package expr

import (
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// Selector is an item of SELECT or GROUP BY, bound to a table. It is immutable: a Run holds what one request needs.
type Selector struct {
	Name       string // of the result column, unless it has an alias
	Type       *value.Type
	Columns    []*schema.Column // those that it reads
	Reach      Reach
	Aggregates bool

	root    *node
	grouped evaluator // gives a group's result from its folds
	terms   []Term    // evaluated once in each run
	folds   []fold
}

// node is a part of a selector.
type node struct {
	typ      *value.Type
	evaluate evaluator
	// aggregates is set if evaluate reads the run's folds and not the row.
	aggregates bool
	// term is set if the value is the same for every row.
	term Term
	// cells is set if the node is a column outside the key, or a part of one. It returns the cells that hold the value.
	cells func(run *Run, row *mutation.LiveRow) ([]mutation.Cell, error)
	// column is set for a bare column; function and arguments for a call.
	column    *schema.Column
	function  *function.Function
	arguments []*node
}

// evaluator computes a value. The row is nil where there is none, and then every column is null.
type evaluator func(run *Run, row *mutation.LiveRow) ([]byte, error)

// fold is what a group keeps of its rows: an aggregate of the argument, or without one the argument's first value.
type fold struct {
	argument     evaluator
	newAggregate func() function.Aggregate
}

// BindSelector binds an item of SELECT or GROUP BY, and records its markers in scope.Variables.
func BindSelector(scope *request.Scope, table *schema.Table, e syntax.Expr) (*Selector, error) {
	s := &Selector{}
	b := selectorBinder{selector: s, binder: &binder{
		scope: scope, keyspace: table.Keyspace, table: table, selected: map[syntax.Expr]*function.Function{},
	}}
	e, err := b.resolveNames(e)
	if err != nil {
		return nil, err
	}
	s.root, err = b.bind(e, nil)
	if err != nil {
		return nil, err
	}
	s.Name, s.Type, s.Aggregates, s.grouped = e.String(), s.root.typ, s.root.aggregates, b.perGroup(s.root)
	return s, nil
}

// Plain returns the column if the selector is one column with no mask, so that its bytes can be copied out. Else nil.
func (s *Selector) Plain() *schema.Column {
	if column := s.root.column; column != nil && column.Mask == nil {
		return column
	}
	return nil
}

// CheckGroupBy reports whether rows can be grouped by the selector: it must be a column, or a function that keeps the
// order of one clustering column. The caller checks the column's place in the key.
func (s *Selector) CheckGroupBy() error {
	switch f := s.root.function; {
	case s.root.column != nil:
		return nil
	case f == nil:
		return failure.Invalidf("Only columns and monotonic functions are supported in the GROUP BY clause. Got: %s", s.Name)
	case f.IsAggregate():
		return failure.Invalidf("Aggregate functions are not supported within the GROUP BY clause, got: %s", qualified(f))
	case len(s.Columns) == 0:
		return failure.Invalidf("GROUP BY functions must have one clustering column name as parameter")
	case len(s.Columns) > 1:
		return failure.Invalidf("GROUP BY functions accept only one clustering column as parameter, got: %s",
			strings.Join(schema.Names(s.Columns), ","))
	case s.Columns[0].Kind != schema.Clustering:
		return failure.Invalidf("Group by functions are only supported on clustering columns, got %s", s.Columns[0].Name)
	}
	for n := s.root; n.column == nil; n = n.arguments[0] {
		if n.function == nil {
			return failure.Invalidf("Only columns and monotonic functions are supported in the GROUP BY clause. Got: %s", s.Name)
		}
		if !n.function.Monotonic || len(n.arguments) == 0 || slices.ContainsFunc(n.arguments[1:], varies) {
			return failure.Invalidf("Only monotonic functions are supported in the GROUP BY clause. Got: %s ", n.function)
		}
	}
	return nil
}

func varies(n *node) bool { return n.term == nil }

// Run is a selector in one request.
type Run struct {
	selector *Selector
	request  *request.Request
	unmask   bool
	terms    [][]byte // parallel to selector.terms
	folds    []folded // parallel to selector.folds
	hasRows  bool
	stack    [][]byte // the arguments of the calls under way
	stacked  int      // their bytes
	largest  int      // the most bytes that one row has given the folds
}

type folded struct {
	aggregate function.Aggregate
	first     []byte
}

// Start evaluates the parts that no row affects, so their errors come even if there are no rows.
// With unmask, masked columns give their real values.
func (s *Selector) Start(r *request.Request, unmask bool) (*Run, error) {
	terms, err := evaluateAll(r, s.terms)
	if err != nil {
		return nil, err
	}
	return &Run{selector: s, request: r, unmask: unmask, terms: terms}, nil
}

// Evaluate returns the value for one row of a selector that does not aggregate. It may share the row's bytes.
func (run *Run) Evaluate(row *mutation.LiveRow) ([]byte, error) {
	return run.selector.root.evaluate(run, row)
}

// Add takes a row into the current group, and keeps none of its bytes.
func (run *Run) Add(row *mutation.LiveRow) error {
	isFirst, size := !run.hasRows, 0
	if isFirst {
		run.startGroup()
		run.hasRows = true
	}
	for i, fold := range run.selector.folds {
		state := &run.folds[i]
		if state.aggregate == nil && !isFirst {
			continue
		}
		v, err := fold.argument(run, row)
		if size += len(v); err == nil && size > run.largest {
			err, run.largest = charge(run.request, size-run.largest), size
		}
		switch {
		case err != nil:
		case state.aggregate == nil:
			state.first = slices.Clone(v)
		default:
			err = state.aggregate.Add(v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (run *Run) startGroup() {
	run.folds = run.folds[:0]
	for _, fold := range run.selector.folds {
		var state folded
		if fold.newAggregate != nil {
			state.aggregate = fold.newAggregate()
		}
		run.folds = append(run.folds, state)
	}
}

// Result returns the value for the current group. What does not aggregate is taken from the group's first row.
func (run *Run) Result() ([]byte, error) {
	if !run.hasRows {
		run.startGroup()
	}
	return run.selector.grouped(run, nil)
}

// Reset begins a new group.
func (run *Run) Reset() { run.hasRows = false }

func (run *Run) foldResult(i int) ([]byte, error) {
	switch state := &run.folds[i]; {
	case state.aggregate != nil:
		return state.aggregate.Result(), nil
	case run.hasRows:
		return state.first, nil
	default:
		return run.selector.folds[i].argument(run, nil)
	}
}

// apply evaluates arguments and lends them to combine.
func (run *Run) apply(row *mutation.LiveRow, arguments []evaluator, combine combiner) ([]byte, error) {
	base, stacked := len(run.stack), run.stacked
	defer func() {
		clear(run.stack[base:])
		run.stack, run.stacked = run.stack[:base], stacked
	}()
	for _, argument := range arguments {
		v, err := argument(run, row)
		if err != nil {
			return nil, err
		}
		run.stack, run.stacked = append(run.stack, v), run.stacked+len(v)
		if err := value.CheckSize(run.stacked); err != nil {
			return nil, err
		}
	}
	return combine(run, run.stack[base:])
}

type combiner func(run *Run, values [][]byte) ([]byte, error)
