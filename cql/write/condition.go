package write

import (
	"bytes"
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/filter"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// test is a condition with its terms evaluated.
type test struct {
	*condition
	keyValue []byte
	values   [][]byte
}

var errUnsetCondition = &failure.Error{Kind: failure.Invalid, Message: "Invalid 'unset' value in condition"}

func (c *condition) evaluate(r *request.Request) (t test, err error) {
	t.condition = c
	if c.key != nil {
		t.keyValue, err = c.key.Evaluate(r)
		if err != nil {
			return t, err
		}
	}
	if c.list != nil {
		t.values, err = c.splitList(r.Values[c.list.Index])
		return t, err
	}
	for _, operand := range c.operands {
		v, err := operand.Evaluate(r)
		if err != nil {
			return t, err
		}
		if c.operator != syntax.In || !value.IsUnset(v) {
			t.values = append(t.values, v)
		}
	}
	return t, nil
}

// splitList takes the value of IN ? apart. Unlike a stored list, it may hold nulls.
func (c *condition) splitList(list []byte) ([][]byte, error) {
	if list == nil {
		return nil, failure.Invalidf("Invalid null list in IN condition")
	}
	if value.IsUnset(list) {
		return nil, errUnsetCondition
	}
	operands, err := value.ListOf(c.operandType).Split(list)
	for i := 0; i < len(operands) && err == nil; i++ {
		if operands[i] == nil {
			continue
		}
		if err = c.operandType.Validate(operands[i]); err == nil {
			operands[i] = c.operandType.Normalize(operands[i])
		}
	}
	return operands, err
}

// holds applies the test to the live cells of its column.
func (t *test) holds(cells []mutation.Cell) (bool, error) {
	subject, err := t.subject(mutation.Assemble(t.column.Type, cells))
	if err != nil {
		return false, err
	}
	for _, operand := range t.values {
		if met, err := t.compare(subject, operand); met || err != nil {
			return met, err
		}
	}
	return false, nil
}

// subject picks the element or field under test from the column's value.
func (t *test) subject(whole []byte) ([]byte, error) {
	if t.key == nil && t.field < 0 {
		return whole, nil
	}
	parts, err := t.split(whole)
	switch {
	case err != nil:
		return nil, err
	case t.field >= 0:
		return partAt(parts, t.field), nil
	case t.column.Type.Kind == value.KindMap:
		return t.mapValue(parts)
	case len(t.keyValue) == 0 || value.IsUnset(t.keyValue):
		return nil, failure.Invalidf("Invalid null value for list element access")
	}
	index := int(value.ToInt32(t.keyValue))
	if index < 0 && (whole != nil || t.column.Type.IsMultiCell()) {
		return nil, failure.Invalidf("Invalid negative list index %d", index)
	}
	return partAt(parts, index), nil
}

func (t *test) split(whole []byte) ([][]byte, error) {
	if len(whole) == 0 {
		return nil, nil
	}
	return t.column.Type.Split(whole)
}

func partAt(parts [][]byte, i int) []byte {
	if i < 0 || i >= len(parts) {
		return nil
	}
	return parts[i]
}

func (t *test) mapValue(parts [][]byte) ([]byte, error) {
	if t.keyValue == nil {
		return nil, failure.Invalidf("Invalid null value for map element access")
	}
	key := emptyIfUnset(t.keyValue)
	for i := 0; i < len(parts); i += 2 {
		if t.column.Type.Key().Compare(parts[i], key) == 0 {
			return parts[i+1], nil
		}
	}
	return nil, nil
}

// emptyIfUnset is for the places where Cassandra overlooks that a value is unset, and sees no bytes.
func emptyIfUnset(v []byte) []byte {
	if value.IsUnset(v) {
		return []byte{}
	}
	return v
}

func (t *test) compare(subject, operand []byte) (bool, error) {
	searches := t.operator == syntax.Contains || t.operator == syntax.ContainsKey
	switch {
	case operand == nil && (searches || isOrdering(t.operator)):
		return false, failure.Invalidf("Invalid comparison with null for operator \"%s\"", t.operator)
	case searches && t.column.Type.IsMultiCell():
		return t.contains(subject, emptyIfUnset(operand))
	case value.IsUnset(operand):
		return false, errUnsetCondition
	case searches:
		return t.contains(subject, operand)
	case t.operandType.IsCollection() && t.operandType.IsMultiCell() && len(operand) <= len(emptyCollection):
		// An unfrozen collection cannot be empty without being null.
		if operand = nil; isOrdering(t.operator) {
			return false, failure.Invalidf("Invalid comparison with an empty %s for operator \"%s\"",
				collectionNames[t.operandType.Kind], t.operator)
		}
	}
	if subject == nil || operand == nil {
		same := subject == nil && operand == nil
		return !isOrdering(t.operator) && same != (t.operator == syntax.NotEqual), nil
	}
	order := t.operandType.Compare(subject, operand)
	if t.operator == syntax.NotEqual {
		return order != 0, nil
	}
	return filter.Satisfies(comparisons[t.operator], order), nil
}

var comparisons = map[syntax.Operator]schema.Operator{
	syntax.Equal: schema.Equal, syntax.In: schema.In, syntax.Less: schema.Less, syntax.LessOrEqual: schema.LessOrEqual,
	syntax.Greater: schema.Greater, syntax.GreaterOrEqual: schema.GreaterOrEqual,
}

// emptyCollection is the encoding of a collection that has no elements.
const emptyCollection = "\x00\x00\x00\x00"

var collectionNames = map[value.Kind]string{value.KindList: "list", value.KindSet: "set", value.KindMap: "map"}

func (t *test) contains(collection, sought []byte) (bool, error) {
	parts, err := t.split(collection)
	stride := len(t.column.Type.Params)
	if t.operator == syntax.Contains && len(parts) > 0 {
		parts = parts[stride-1:]
	}
	byBytes := !t.column.Type.IsMultiCell() && filter.IsMatchedAsWritten(t.operandType)
	for entry := range slices.Chunk(parts, stride) {
		if t.operandType.Compare(entry[0], sought) == 0 && (!byBytes || bytes.Equal(entry[0], sought)) {
			return true, err
		}
	}
	return false, err
}
