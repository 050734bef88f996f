package lint

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// A file does not say which of its markers will get the same value. Each gets the first sample of its type, so that
// statements meet in one partition, with two exceptions: the members of an IN list differ, and an INSERT that the files
// have twice is not taken to write one row twice.

// maxSampleParts bounds one statement's samples, which types within types could multiply without end.
const maxSampleParts = 1 << 20

type sampler struct{ parts int }

// samplesFor returns a value for each marker, or false if they would be too large.
func (l *linter) samplesFor(tree syntax.Statement, planned *cql.Statement) ([][]byte, bool) {
	if len(planned.Variables) == 0 {
		return nil, true
	}
	parts := []syntax.Statement{tree}
	if batch, isBatch := tree.(*syntax.Batch); isBatch {
		parts = batch.Statements
	}
	round, offsets, isDocument := l.nextRound(parts, planned.Keyspace), map[int]int{}, map[int]bool{}
	for _, part := range parts {
		if insert, isInsert := part.(*syntax.Insert); isInsert {
			if marker, isMarker := insert.JSON.(*syntax.Marker); isMarker {
				isDocument[marker.Index] = true
			}
		}
		for _, relation := range whereOf(part) {
			for i, member := range relation.Values {
				if marker, isMarker := member.(*syntax.Marker); isMarker {
					offsets[marker.Index] = i
				}
			}
		}
	}
	var s sampler
	values := make([][]byte, len(planned.Variables))
	for i, variable := range planned.Variables {
		if isDocument[i] {
			values[i] = s.document(l.schema().Table(variable.Keyspace, variable.Table), round)
		} else {
			values[i] = s.sample(variable.Type, round+offsets[i])
		}
	}
	return values, s.parts <= maxSampleParts
}

// nextRound returns a sample's number, from 1, that none of these INSERTs has had.
func (l *linter) nextRound(parts []syntax.Statement, keyspace string) int {
	var shapes []string
	round := 1
	for _, part := range parts {
		if _, isInsert := part.(*syntax.Insert); isInsert {
			shape := syntax.Shape(part, keyspace)
			shapes, round = append(shapes, shape), max(round, l.inserts[shape]+1)
		}
	}
	for _, shape := range shapes {
		l.inserts[shape] = round
	}
	return round
}

func whereOf(tree syntax.Statement) syntax.Where {
	switch tree := tree.(type) {
	case *syntax.Select:
		return tree.Where
	case *syntax.Update:
		return tree.Where
	case *syntax.Delete:
		return tree.Where
	default:
		return nil
	}
}

// sample returns the nth value of a type. It is never null or empty, and a number is positive, as a LIMIT must be.
func (s *sampler) sample(t *value.Type, n int) []byte {
	s.parts++
	if s.parts > maxSampleParts {
		return nil
	}
	if len(t.Params) > 0 {
		parts := make([][]byte, max(len(t.Params), min(t.Dimension, maxSampleParts)))
		for i := range parts {
			parts[i] = s.sample(t.Part(i), n)
			if parts[i] == nil {
				return nil
			}
		}
		return t.Join(parts)
	}
	if t.IsComposite() {
		return s.composite(t, n)
	}
	text := strconv.Itoa(n)
	switch t.Kind {
	case value.KindBoolean:
		return value.FromBool(n%2 == 1)
	case value.KindTinyint:
		return value.FromInt8(int8(n))
	case value.KindSmallint:
		return value.FromInt16(int16(n))
	case value.KindUUID, value.KindTimeUUID:
		return value.MinTimeUUID(int64(n))
	case value.KindInet:
		return value.FromAddr(netip.AddrFrom4([4]byte(value.FromInt32(int32(n)))))
	case value.KindDuration:
		return value.FromDuration(0, int32(n), 0)
	case value.KindBlob, value.KindCustom:
		text = fmt.Sprintf("%016x", n)
	}
	v, _ := t.Parse(text) // every other type reads a whole number
	return v
}

// composite returns a value of one element. Only a DynamicCompositeType takes the first form.
func (s *sampler) composite(t *value.Type, n int) []byte {
	v, err := t.Parse("Int32Type@" + strconv.Itoa(n))
	if err != nil && len(t.Components) > 0 {
		first := t.Components[0].Type
		v, _ = t.Parse(strings.ReplaceAll(first.Format(s.sample(first, n)), ":", `\:`))
	}
	return v
}

// document is a sample for INSERT JSON.
func (s *sampler) document(table *schema.Table, n int) []byte {
	document := []byte{'{'}
	for _, column := range table.Columns {
		v := s.sample(column.Type, n)
		if column.Type.CheckJSON(v) != nil {
			v = nil
		}
		document = append(value.AppendJSONName(document, column.Name), ':')
		document = append(column.Type.AppendJSON(document, v), ',')
	}
	return append(document[:len(document)-1], '}')
}

// Phrases of the errors that come of what lint lacks: the application's rows, and its values.
var (
	wantOfRows   = []string{"a list which is null", "out of bound, list has size"}
	wantOfValues = []string{"Batch with conditions cannot span multiple partitions", "In call to function"}
)

// isArtefact reports whether a statement that was planned then failed only because lint ran it.
func isArtefact(err error, hasSamples bool) bool {
	says := func(phrase string) bool { return strings.Contains(err.Error(), phrase) }
	return slices.ContainsFunc(wantOfRows, says) ||
		hasSamples && (failure.From(err).Kind == failure.FunctionFailure || slices.ContainsFunc(wantOfValues, says))
}
