package write

import (
	"fmt"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// operation is one change to one column.
type operation struct {
	action action
	column *schema.Column
	key    expr.Term // a list's index, a set's element or a map's key
	field  int
	value  expr.Term // nil in a DELETE
	place  int       // among the statement's operations, as they were written
}

type action uint8

const (
	setColumn     action = iota // c = v
	deleteColumn                // DELETE c
	increment                   // c = c + v, on a counter
	decrement                   // c = c - v, on a counter
	addElements                 // c = c + v, on a collection
	prependValues               // l = v + l
	removeValues                // l = l - v
	removeKeys                  // c = c - v, on a set or a map
	setIndex                    // l[i] = v
	deleteIndex                 // DELETE l[i]
	setKey                      // m[k] = v, DELETE m[k]
	deleteElement               // DELETE s[e]
	setField                    // u.f = v, DELETE u.f
)

func (p planner) planAssignment(a syntax.Assignment) (operation, error) {
	column, err := expr.ColumnOf(p.Table, a.Column)
	if err != nil {
		return operation{}, err
	}
	if column.IsKey() {
		return operation{}, failure.Invalidf("PRIMARY KEY part %s found in SET part", column.Name)
	}
	if misfit := misfitOf(a, column.Type); misfit != "" {
		return operation{}, failure.Invalidf("Invalid operation (%s) for %s column %s", spell(a), misfit, column.Name)
	}
	op, receiver := operation{column: column}, expr.Receiver(p.Table, column)
	switch {
	case a.Key != nil:
		op.action = setKey
		if column.Type.Kind == value.KindList {
			op.action = setIndex
		}
		op.key, err = expr.Bind(p.scope, a.Key, expr.KeyOf(receiver))
		receiver = expr.ValueOf(receiver)
	case a.Field != "":
		op.action = setField
		op.field, err = fieldIndex(column, a.Field)
		if err == nil {
			receiver = fieldOf(receiver, op.field)
		}
	default:
		op.action = actionOf(a.Kind, column.Type)
	}
	if err == nil {
		op.value, err = p.bindOperand(op, a.Value, receiver)
	}
	return op, err
}

// misfitOf returns Cassandra's words for a column of this type if the assignment cannot apply to it, or else "".
func misfitOf(a syntax.Assignment, t *value.Type) string {
	switch {
	case a.Field != "":
		return misfitUnless(t.Kind == value.KindUser, t, "non-UDT", "frozen UDT")
	case a.Key != nil && t.Kind == value.KindSet && t.IsMultiCell():
		return "set"
	case a.Key != nil:
		return misfitUnless(t.IsCollection(), t, "non collection", "frozen collection")
	case a.Kind == syntax.Prepend:
		return misfitUnless(t.Kind == value.KindList, t, "non list", "frozen list")
	case a.Kind == syntax.Assign || t.Kind == value.KindCounter:
		return ""
	case a.Kind == syntax.Add && (t.Kind == value.KindTuple || t.Kind == value.KindUser):
		return "tuple"
	default:
		return misfitUnless(t.IsCollection(), t, "non counter", "frozen collection")
	}
}

func misfitUnless(rightKind bool, t *value.Type, wrongKind, frozen string) string {
	switch {
	case !rightKind:
		return wrongKind
	case !t.IsMultiCell():
		return frozen
	default:
		return ""
	}
}

// spell writes an assignment as Cassandra's errors do, which put a minus in a prepend.
func spell(a syntax.Assignment) string {
	operand := syntax.TermString(a.Value)
	switch {
	case a.Key != nil:
		return fmt.Sprintf("%s[%s] = %s", a.Column, syntax.TermString(a.Key), operand)
	case a.Field != "":
		return fmt.Sprintf("%s.%s = %s", a.Column, a.Field, operand)
	case a.Kind == syntax.Prepend:
		return fmt.Sprintf("%s = %s - %[1]s", a.Column, operand)
	case a.Kind == syntax.Add:
		return fmt.Sprintf("%s = %[1]s + %s", a.Column, operand)
	default:
		return fmt.Sprintf("%s = %[1]s - %s", a.Column, operand)
	}
}

func actionOf(kind syntax.AssignmentKind, t *value.Type) action {
	switch {
	case kind == syntax.Assign:
		return setColumn
	case kind == syntax.Prepend:
		return prependValues
	case kind == syntax.Add && t.Kind == value.KindCounter:
		return increment
	case kind == syntax.Add:
		return addElements
	case t.Kind == value.KindCounter:
		return decrement
	case t.Kind == value.KindList:
		return removeValues
	default:
		return removeKeys
	}
}

func (p planner) bindOperand(op operation, operand syntax.Expr, receiver resultset.Column) (expr.Term, error) {
	t := op.column.Type
	if op.action == removeKeys && t.Kind == value.KindMap {
		receiver.Type = value.SetOf(t.Key())
	}
	term, err := expr.Bind(p.scope, operand, receiver)
	switch {
	case err == nil && op.action == setColumn && t.Kind == value.KindCounter:
		return nil, failure.Invalidf(
			"Cannot set the value of counter column %s (counters can only be incremented/decremented, not set)", op.column.Name)
	case err != nil && op.action == addElements && t.Kind == value.KindMap:
		return nil, failure.Invalidf("Value for a map addition has to be a map, but was: '%s'", syntax.TermString(operand))
	case err != nil && op.action == removeKeys && t.Kind == value.KindMap:
		return nil, failure.Invalidf("Value for a map substraction has to be a set, but was: '%s'", syntax.TermString(operand))
	case err == nil && op.action == setColumn:
		return term, checkUserTypeLiteral(op.column, operand)
	default:
		return term, err
	}
}

// checkUserTypeLiteral refuses a tuple as the whole value of a user type's column. It fits the type, and can be
// compared with it, but Cassandra fails when it comes to store it.
func checkUserTypeLiteral(column *schema.Column, operand syntax.Expr) error {
	if _, isTuple := operand.(*syntax.TupleLiteral); isTuple && column.Type.Kind == value.KindUser && !column.IsKey() {
		return failure.Invalidf("Cannot set UDT column %s to a tuple literal: write {field: value, ...}", column.Name)
	}
	return nil
}

func fieldIndex(column *schema.Column, name string) (int, error) {
	if field := column.Type.FieldIndex(name); field >= 0 {
		return field, nil
	}
	return 0, failure.Invalidf("UDT column %s does not have a field named %s", column.Name, name)
}

func fieldOf(whole resultset.Column, field int) resultset.Column {
	whole.Name, whole.Type = whole.Name+"."+whole.Type.Fields[field], whole.Type.Params[field]
	return whole
}

func (p planner) planDeletion(target syntax.Target) (operation, error) {
	column, err := expr.ColumnOf(p.Table, target.Column)
	if err != nil {
		return operation{}, err
	}
	op := operation{action: deleteColumn, column: column}
	switch t := column.Type; {
	case column.IsKey():
		err = failure.Invalidf("Invalid identifier %s for deletion (should not be a PRIMARY KEY part)", column.Name)
	case target.Key != nil:
		if misfit := misfitUnless(t.IsCollection(), t, "non collection", "frozen collection"); misfit != "" {
			return op, failure.Invalidf("Invalid deletion operation for %s column %s", misfit, column.Name)
		}
		op.action = elementDeletions[t.Kind]
		op.key, err = expr.Bind(p.scope, target.Key, expr.KeyOf(expr.Receiver(p.Table, column)))
	case target.Field == "":
	case t.Kind != value.KindUser:
		err = failure.Invalidf("Invalid field deletion operation for non-UDT column %s", column.Name)
	case !t.IsMultiCell():
		err = failure.Invalidf("Frozen UDT column %s does not support field deletions", column.Name)
	default:
		op.action = setField
		op.field, err = fieldIndex(column, target.Field)
	}
	return op, err
}

var elementDeletions = map[value.Kind]action{value.KindList: deleteIndex, value.KindSet: deleteElement, value.KindMap: setKey}
