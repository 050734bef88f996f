package differential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datastax/go-cassandra-native-protocol/message"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/integration/harness/probe"
)

// Answer is what a server said to a step, as the lines of a script: one error, or else the metadata and the rows' bytes.
type Answer []string

const (
	errorPrefix = "error "
	rowPrefix   = "row: "
)

func answerOf(said *probe.Answer) (lines Answer) {
	if said.Error != nil {
		return Answer{fmt.Sprintf("%s%#04x: %s", errorPrefix, uint32(said.Error.GetErrorCode()), escape(said.Error.GetErrorMessage()))}
	}
	if signature := said.Signature; signature != nil {
		lines = append(lines, fmt.Sprint("routing key: ", signature.VariablesMetadata.PkIndices))
		lines = append(lines, describeColumns("variable", signature.VariablesMetadata.Columns)...)
		lines = append(lines, describeColumns("prepared column", signature.ResultMetadata.Columns)...)
	}
	kind := strings.Fields(said.Result.GetResultType().String())[1]
	lines = append(append(lines, "result: "+kind), describeColumns("column", said.Columns)...)
	for _, row := range said.Rows {
		lines = append(lines, rowPrefix+showCells(row))
	}
	return lines
}

func describeColumns(role string, columns []*message.ColumnMetadata) (lines []string) {
	for _, c := range columns {
		lines = append(lines, fmt.Sprintf("%s: %s.%s.%q %s", role, c.Keyspace, c.Table, c.Name, c.Type.AsCql()))
	}
	return lines
}

func showCells(cells [][]byte) string {
	shown := make([]string, len(cells))
	for i, v := range cells {
		switch {
		case v == nil:
			shown[i] = "null"
		case value.IsUnset(v):
			shown[i] = "unset"
		default:
			shown[i] = fmt.Sprintf("0x%x", v)
		}
	}
	return strings.Join(shown, " ")
}

func (a Answer) failed() bool { return len(a) > 0 && strings.HasPrefix(a[0], errorPrefix) }

// Some errors, as their essences.
const (
	serverError     = "error 0x0000"
	unavailable     = "error 0x1000"
	writeTimeout    = "error 0x1100"
	readTimeout     = "error 0x1200"
	readFailure     = "error 0x1300"
	writeFailure    = "error 0x1500"
	functionFailure = "error 0x1400"
	invalid         = "error 0x2200"
	configError     = "error 0x2300"
)

// is reports whether the answer is that error, with each of the phrases in its text.
func (a Answer) is(code string, phrases ...string) bool {
	return a.failed() && strings.HasPrefix(a[0], code) &&
		!slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(a[0], phrase) })
}

// applied reports whether a write took effect.
func (a Answer) applied() bool {
	return !a.failed() && (a.rows() == nil || a.rows()[0] == rowPrefix+"0x01")
}

// essence is the part that must agree, which leaves out an error's text unless a guardrail wrote it.
func (a Answer) essence() Answer {
	if !a.failed() || a.isGuardrail() {
		return a
	}
	code, _, _ := strings.Cut(a[0], ":")
	if code == unavailable { // which comes after every guardrail
		return append(Answer{code}, a[1:]...)
	}
	return Answer{code}
}

func (a Answer) agreesWith(other Answer) bool {
	const filtering = "might involve data filtering" // whose advice a guardrail changes
	if a.is(invalid, filtering) && other.is(invalid, filtering) {
		return a[0] == other[0]
	}
	return slices.Equal(a.essence(), other.essence())
}

func (a Answer) rows() Answer {
	if i := slices.IndexFunc(a, func(line string) bool { return strings.HasPrefix(line, rowPrefix) }); i >= 0 {
		return a[i:]
	}
	return nil
}

func (a Answer) metadata() Answer { return a[:len(a)-len(a.rows())] }
