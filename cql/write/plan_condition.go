package write

import (
	"cmp"
	"slices"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// condition is one test of an IF clause. Its subject is a column, an element (key is set) or a field.
type condition struct {
	column   *schema.Column
	key      expr.Term
	field    int // negative unless the subject is a field
	operator syntax.Operator
	// operandType is the subject's type, or for CONTAINS that of what is looked for.
	operandType *value.Type
	operands    []expr.Term
	list        *syntax.Marker // in place of operands, for IN ?
}

func (p planner) planGuard(testsExistence bool, conditions []syntax.Condition) error {
	if testsExistence && p.Kind == Insert {
		p.guard = ifNotExists
	} else if testsExistence {
		p.guard = ifExists
	}
	for _, written := range conditions {
		planned, err := p.planCondition(written)
		if err != nil {
			return err
		}
		p.guard, p.conditions = ifColumns, append(p.conditions, planned)
	}
	slices.SortStableFunc(p.conditions, func(a, b condition) int { return cmp.Compare(b.column.Kind, a.column.Kind) })
	if p.IsConditional() && p.Table.HasCounters() {
		return failure.Invalidf("Conditional updates are not supported on counter tables")
	}
	return nil
}

func (p planner) planCondition(written syntax.Condition) (condition, error) {
	column, err := expr.ColumnOf(p.Table, written.Column)
	if err != nil {
		return condition{}, err
	}
	c := condition{column: column, field: -1, operator: written.Operator}
	receiver, err := p.planSubject(&c, written.Target)
	if err != nil {
		return c, err
	}
	if receiver, err = operandReceiver(receiver, c.operator); err != nil {
		return c, err
	}
	c.operandType = receiver.Type
	operands := written.Values
	if c.operator != syntax.In {
		operands = []syntax.Expr{written.Value}
	} else if marker, ok := written.Value.(*syntax.Marker); ok {
		receiver.Name, receiver.Type = "in("+receiver.Name+")", value.ListOf(receiver.Type)
		c.list = marker
		_, err = expr.Bind(p.scope, marker, receiver)
		return c, err
	}
	c.operands = make([]expr.Term, len(operands))
	for i, operand := range operands {
		c.operands[i], err = expr.Bind(p.scope, operand, receiver)
		if err != nil {
			return c, err
		}
	}
	return c, nil
}

// planSubject sets the condition's key or field, and describes the subject.
func (p planner) planSubject(c *condition, target syntax.Target) (subject resultset.Column, err error) {
	name, t := c.column.Name, c.column.Type
	subject = expr.Receiver(p.Table, c.column)
	switch {
	case c.column.IsKey():
		err = failure.Invalidf("PRIMARY KEY column '%s' cannot have IF conditions", name)
	case t.Kind == value.KindCounter:
		err = failure.Invalidf("Conditions on counters are not supported")
	case target.Key != nil && !t.IsCollection():
		err = failure.Invalidf("Invalid element access syntax for non-collection column %s", name)
	case target.Key != nil && t.Kind == value.KindSet:
		err = failure.Invalidf("Invalid element access syntax for set column %s", name)
	case target.Key != nil:
		c.key, err = expr.Bind(p.scope, target.Key, expr.KeyOf(subject))
		subject = expr.ValueOf(subject)
	case target.Field == "":
	case t.Kind != value.KindUser || t.FieldIndex(target.Field) < 0:
		err = failure.Invalidf("Unknown field %s for column %s", target.Field, name)
	default:
		c.field = t.FieldIndex(target.Field)
		subject = fieldOf(subject, c.field)
	}
	return subject, err
}

// operandReceiver checks that an operator applies to its subject, and describes the other operand.
func operandReceiver(subject resultset.Column, operator syntax.Operator) (resultset.Column, error) {
	switch t := subject.Type; {
	case operator == syntax.Contains && !t.IsCollection():
		return subject, failure.Invalidf("Cannot use CONTAINS on non-collection column %s", subject.Name)
	case operator == syntax.Contains:
		return expr.ValueOf(subject), nil
	case operator == syntax.ContainsKey && t.Kind != value.KindMap:
		return subject, failure.Invalidf("Cannot use CONTAINS KEY on non-map column %s", subject.Name)
	case operator == syntax.ContainsKey:
		return expr.KeyOf(subject), nil
	case !isOrdering(operator) || !t.HasDuration():
		return subject, nil
	case t.IsCollection():
		return subject, failure.Invalidf("Slice conditions are not supported on collections containing durations")
	case t.Kind == value.KindTuple:
		return subject, failure.Invalidf("Slice conditions are not supported on tuples containing durations")
	case t.Kind == value.KindUser:
		return subject, failure.Invalidf("Slice conditions are not supported on UDTs containing durations")
	default:
		return subject, failure.Invalidf("Slice conditions ( %s ) are not supported on durations", operator)
	}
}

func isOrdering(operator syntax.Operator) bool {
	return syntax.Less <= operator && operator <= syntax.GreaterOrEqual
}
