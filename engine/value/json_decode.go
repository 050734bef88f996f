package value

import (
	"slices"
	"strings"

	"github.com/cassd/cassd/internal/failure"
)

// FromJSON converts parsed JSON to a value of t; null gives nil. Any type can be given as a string, which holds a
// scalar's text or the JSON of a value that has parts. The caller adds the context that Cassandra gives an error.
func (t *Type) FromJSON(j JSON) ([]byte, error) {
	switch {
	case j.kind == jsonNull:
		return nil, nil
	case len(t.Params) > 0:
		return t.partsFromJSON(j)
	case t.IsComposite():
		return nil, t.errNoJSON()
	case t.representation() == KindBlob:
		return t.blobFromJSON(j)
	case t.Kind == KindVarint || t.Kind == KindDecimal:
		if j.kind == jsonString && t.Kind == KindDecimal || j.text != "" {
			if v, err := t.Parse(j.text); err == nil {
				return v, nil
			}
		}
		return nil, failure.Invalidf("Value '%s' is not a valid representation of a %s value%s",
			j, t, digitsNote(j.text))
	}
	if expected, others := jsonForms(t.representation()); j.kind != jsonString && !slices.Contains(others, j.kind) {
		return nil, unexpectedJSON(expected, j)
	}
	if t.Kind == KindFloat && j.kind == jsonDouble { // rounded twice, as in Cassandra
		v, err := Double.Parse(j.text)
		return FromFloat32(float32(ToFloat64(v))), err
	}
	return t.Parse(j.text)
}

// jsonForms returns how an error describes a scalar's JSON, and what it may be besides a string.
func jsonForms(kind Kind) (expected string, others []jsonKind) {
	numbers := []jsonKind{jsonInteger, jsonLong, jsonBigInteger, jsonDouble}
	switch kind {
	case KindASCII:
		return "an ascii string", nil
	case KindText:
		return "a UTF-8 string", nil
	case KindBoolean:
		return "a boolean value", []jsonKind{jsonBoolean}
	case KindTinyint:
		return "a byte value", numbers
	case KindSmallint:
		return "a short value", numbers
	case KindInt:
		return "an int value", []jsonKind{jsonInteger}
	case KindBigint, KindCounter:
		return "a bigint value", []jsonKind{jsonInteger, jsonLong}
	case KindFloat, KindDouble:
		return "a " + kinds[kind].cql + " value", numbers
	case KindTimestamp:
		return "a long or a datestring representation of a timestamp value", []jsonKind{jsonLong}
	case KindInet:
		return "a string representation of an inet value", nil
	case KindDate, KindTime:
		return "a string representation of a " + kinds[kind].cql + " value", nil
	default:
		return "a string representation of a " + kinds[kind].cql, nil
	}
}

func unexpectedJSON(expected string, j JSON) error {
	return failure.Invalidf("Expected %s, but got a %s: %s", expected, j.kind, j)
}

func (t *Type) blobFromJSON(j JSON) ([]byte, error) {
	const refusal = "Value '%s' is not a valid blob representation: "
	if j.kind != jsonString {
		return nil, failure.Invalidf(refusal+"it is a %s, not a string", j, j.kind)
	}
	digits, ok := strings.CutPrefix(j.text, "0x")
	if !ok {
		return nil, failure.Invalidf(refusal+"String representation of blob is missing 0x prefix: %s", j, j)
	}
	v, err := parseHex(digits)
	if err != nil {
		return nil, failure.Invalidf(refusal+"%v", j, err)
	}
	return v, t.Validate(v)
}

func (t *Type) partsFromJSON(j JSON) ([]byte, error) {
	if j.kind == jsonString {
		var err error
		if j, err = decodeJSON(j.text); err != nil {
			return nil, failure.Invalidf("Error decoding JSON string: %v", err)
		}
	}
	if err := t.checkJSONShape(j); err != nil {
		return nil, err
	}
	items := j.items
	switch t.Kind {
	case KindMap:
		items = make([]JSON, 0, 2*len(j.items))
		for _, member := range j.items {
			items = append(items, JSON{kind: jsonString, text: member.Name}, member)
		}
	case KindUser:
		items = make([]JSON, len(t.Fields))
		for _, member := range identified(j.items) {
			index := t.FieldIndex(member.Name)
			if index < 0 {
				return nil, failure.Invalidf("Unknown field '%s' in value of user defined type %s",
					clip(member.Name), t.Name)
			}
			items[index] = member
		}
	}
	parts, size := make([][]byte, len(items)), 0
	for i, item := range items {
		var err error
		if parts[i], err = t.partFromJSON(i, item); err != nil {
			return nil, err
		}
		size += len(parts[i])
		if err := CheckSize(size); err != nil {
			return nil, err
		}
	}
	return t.Join(t.Sort(parts)), nil
}

func (t *Type) checkJSONShape(j JSON) error {
	expected, kind := "a list", jsonArray
	switch t.Kind {
	case KindSet:
		expected = "a list (representing a set)"
	case KindTuple:
		expected = "a list representation of a tuple"
	case KindMap, KindUser:
		expected, kind = "a map", jsonObject
	}
	switch count := len(j.items); {
	case j.kind == jsonNull:
		return failure.Invalidf("Expected %s, but got null", expected)
	case j.kind != kind:
		return unexpectedJSON(expected, j)
	case t.Kind == KindTuple && count > len(t.Params):
		return failure.Invalidf("Tuple contains extra items (expected %d): %s", len(t.Params), j)
	case t.Kind == KindTuple && count < len(t.Params):
		return failure.Invalidf("Tuple is missing items (expected %d): %s", len(t.Params), j)
	case t.Kind == KindVector && count != t.Dimension:
		return failure.Invalidf("List had incorrect size: expected %d but given %d; %s", t.Dimension, count, j)
	}
	return nil
}

func (t *Type) partFromJSON(i int, item JSON) ([]byte, error) {
	part, err := t.Part(i).FromJSON(item)
	switch {
	case err != nil || t.hasFields():
		return part, err
	case part == nil && t.Kind == KindMap:
		return nil, failure.Invalidf("Invalid null value in map")
	case part == nil && t.Kind == KindSet:
		return nil, failure.Invalidf("Invalid null element in set")
	case part == nil:
		return nil, failure.Invalidf("Invalid null element in list")
	case t.Kind == KindVector:
		return part, t.ValidateElement(part)
	}
	return part, nil
}
