package write

import (
	"slices"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// jsonRow is the document of an INSERT JSON.
type jsonRow struct {
	document     expr.Term
	columns      []*schema.Column
	defaultUnset bool
}

// jsonMember is the value that a bound document has for the column with this index. So that the document is parsed
// only once, its values take the place of the request's while the statement runs.
type jsonMember int

// Evaluate returns the member, which decode has validated.
func (m jsonMember) Evaluate(r *request.Request) ([]byte, error) { return r.Values[m], nil }

// decode returns a value for each column.
func (j *jsonRow) decode(text []byte) ([][]byte, error) {
	if text == nil {
		return nil, failure.Invalidf("Got null for INSERT JSON values")
	}
	if value.IsUnset(text) {
		text = nil
	}
	members, err := value.ParseJSONRow(string(text))
	if err != nil {
		return nil, err
	}
	values := make([][]byte, len(j.columns))
	for i, column := range j.columns {
		found := slices.IndexFunc(members, func(member value.JSON) bool { return member.Name == column.Name })
		if found < 0 {
			if j.defaultUnset {
				values[i] = value.Unset
			}
			continue
		}
		values[i], err = column.Type.FromJSON(members[found])
		if err != nil {
			return nil, failure.Invalidf("Error decoding JSON value for %s: %v", column.Name, err)
		}
		members = slices.Delete(members, found, found+1)
	}
	if len(members) > 0 {
		return nil, failure.Invalidf("JSON values map contains unrecognized column: %s", members[0].Name)
	}
	return values, nil
}

// values returns what the statement's keys and operations are to find in r.Values.
func (s *Statement) values(r *request.Request) ([][]byte, error) {
	if s.json == nil {
		return r.Values, nil
	}
	text, err := s.json.document.Evaluate(r)
	if err != nil {
		return nil, err
	}
	return s.json.decode(text)
}
