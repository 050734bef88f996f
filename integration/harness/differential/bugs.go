package differential

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
)

// Bug is a fault of Cassandra's that cassd does not copy. Each is listed in docs/reference/compatibility.md, and has a script of
// its name in testdata/known.
type Bug struct {
	Name     string
	explains func(*Difference) bool
}

// The bugs that depend on the schema. The generator marks the statements that meet their conditions.
const (
	deletedStaticElement  = "deleted-static-element"
	mapValueComparedAsKey = "map-value-compared-as-key"
	uncheckedConstant     = "unchecked-constant"
	descendingInLiteral   = "descending-in-literal"
	nullInFilteredIn      = "null-in-filtered-in"
	saiFilter             = "sai-filter"
	saiAddressOrder       = "sai-address-order"
	partitionKeyIndex     = "partition-key-index"
	repeatedElement       = "repeated-element"
	expiredMarker         = "expired-marker"
	viewDrift             = "view-drift"
	staticIndex           = "static-index"
)

// Bugs returns the only differences from Cassandra that are allowed.
func Bugs() []Bug { return slices.Concat(exceptions, wrongAnswers, sasiBugs) }

// exceptions are where Cassandra fails, and cassd answers or refuses.
var exceptions = []Bug{
	{"marker-in-cell-metadata", throws(`(writetime|ttl)\(\w+\[`, "$Marker cannot be cast", "Term$Terminal")},
	{"unset-collection-operand", throws(`[-+]=? *[?:]|[?\d] \+`, "Constants$Value cannot be cast")},
	{"empty-descending-map", throws(`\{\}`, "MapType cannot be cast", "SetType")},
	{"list-read-of-no-partition", throws(`IN \(\)`, "Index 0 out of bounds for length 0")},
	{"json-of-short-tuple", func(d *Difference) bool {
		return d.says(`JSON|to_json`) && d.Want[0] == serverError+": java.lang.IndexOutOfBoundsException"
	}},
	{"json-of-empty-boolean", throws(`JSON|to_json`, "NullPointerException", "Boolean.toString()")},
	{"cast-of-empty-date", throws(`CAST\(\w+ AS timestamp\)`, "IndexOutOfBoundsException")},
	{"null-in-selected-list", func(d *Difference) bool {
		// A null decimal alone does not throw, and is shown as "".
		isBlanked := d.onlyRowsDiffer() && withNullsBlank(d.Got) == withNullsBlank(d.Want)
		return d.says(`^SELECT.*(\[\w+, \w+\]|\{\w+: \w+\}|writetime\(|ttl\()`) &&
			(d.Want.is(serverError, "NullPointerException", "ByteBuffer", "is null") || d.says(`JSON|to_json`) && isBlanked)
	}},
	{"counter-in-tuple", throws(`(min|max)\([(\[{]`, "UnsupportedOperationException")},
	{"null-range-delete", func(d *Difference) bool {
		isDropped := !d.Want.failed() && d.says(`DELETE FROM .*[<>].*[<>]`) // the null puts the bounds out of order
		return (d.Want.is(writeTimeout) || d.Want.is(writeFailure) || isDropped) && d.Got.is(invalid, "Invalid null value in condition")
	}},
	{"repeated-in-empty-range", throws(`DELETE FROM .* IN .*[<>].*[<>]`, "NoSuchElementException")},
	{"empty-view-key", throws(`FROM view`, "NullPointerException", `"key" is null`)},
	{partitionKeyIndex, func(d *Difference) bool { return d.risks(partitionKeyIndex) && d.readFailed() }},
	{"open-range-tombstone", func(d *Difference) bool {
		stopsEarly := d.says(`GROUP BY.* LIMIT|PER PARTITION LIMIT`) || d.says(`GROUP BY`) && d.Step().PageSize > 0
		return stopsEarly && d.readFailed()
	}},
	{"internal-errors", func(d *Difference) bool {
		return d.Want.is(serverError) && (d.Got.is(invalid) || d.Got.is(configError) || d.Got.is(functionFailure))
	}},
}

// wrongAnswers are where Cassandra contradicts itself or its data.
var wrongAnswers = []Bug{
	{"group-by-paging", func(d *Difference) bool { return d.says(`GROUP BY`) && d.onlyWhenPaged() }},
	{"sorted-json", func(d *Difference) bool {
		return d.says(`^SELECT JSON.* IN .*ORDER BY`) && !d.Got.failed() &&
			(d.Want.is(serverError) || d.onlyRowsDiffer() && len(d.Want) == len(d.Got))
	}},
	{"repeated-in-uneven-range", func(d *Difference) bool {
		return d.onlyRowsDiffer() && d.repeatsInValue() && d.says(`\(\w+\) [<>]`) && d.says(`\(\w+, [\w, ]+\) [<>]`)
	}},
	{"mistyped-selection", func(d *Difference) bool {
		return d.Step().isSelect() && d.Got.is(invalid, "is not of the expected type")
	}},
	{"overlooked-condition", func(d *Difference) bool {
		return d.says(` IF .* (AND|IF) `) && !d.Want.failed() && !d.Want.applied() &&
			(d.Got.is(invalid, "Invalid comparison with") || d.Got.is(invalid, "element access") ||
				d.Got.is(invalid, "'unset' value in condition"))
	}},
	{deletedStaticElement, func(d *Difference) bool {
		return d.risks(deletedStaticElement) && !d.Got.failed() &&
			(d.readFailed() || d.Want.is(invalid, "floor function") || d.onlyWhenPaged() || d.onlyRowsDiffer() && len(d.Want) >= len(d.Got))
	}},
	{mapValueComparedAsKey, func(d *Difference) bool {
		return d.risks(mapValueComparedAsKey) && !d.Got.failed() &&
			(d.Want.is(serverError) || !d.Want.failed() && d.Want.applied() != d.Got.applied())
	}},
	{descendingInLiteral, wrongRows(descendingInLiteral)},
	{nullInFilteredIn, func(d *Difference) bool {
		return d.risks(nullInFilteredIn) && (d.onlyRowsDiffer() || d.readFailed() && !d.Got.failed())
	}},
	{"unescaped-view-filter", func(d *Difference) bool {
		return d.says(`^DESCRIBE|system_schema.views`) && d.onlyRowsDiffer() && withSingleQuotes(d.Got) == withSingleQuotes(d.Want)
	}},
	{expiredMarker, wrongRows(expiredMarker)},
	{viewDrift, wrongRows(viewDrift)},
	{saiFilter, func(d *Difference) bool {
		return d.risks(saiFilter) && (d.onlyRowsDiffer() || !d.Want.failed() && d.Got.is(invalid, "floor function"))
	}},
	{repeatedElement, func(d *Difference) bool { return wrongRows(repeatedElement)(d) && len(d.Want) <= len(d.Got) }},
	{saiAddressOrder, wrongRows(saiAddressOrder)},
	{staticIndex, func(d *Difference) bool {
		return d.risks(staticIndex) && (d.onlyWhenPaged() || d.says(`WHERE.*\bc\d?\b`) && d.onlyRowsDiffer())
	}},
	{uncheckedConstant, func(d *Difference) bool { return d.risks(uncheckedConstant) && d.Got.is(invalid) }},
}

// withNullsBlank returns rows of JSON with "" for each null.
func withNullsBlank(a Answer) string {
	return strings.ReplaceAll(strings.Join(a.rows(), " "), hex.EncodeToString([]byte("null")), hex.EncodeToString([]byte(`""`)))
}

// withSingleQuotes returns rows with each run of quotes cut to one.
func withSingleQuotes(a Answer) string {
	return regexp.MustCompile("(27)+").ReplaceAllString(strings.Join(a.rows(), " "), "27")
}

// throws matches an internal error with those phrases, from a statement of that pattern.
func throws(statement string, phrases ...string) func(*Difference) bool {
	return func(d *Difference) bool { return d.Want.is(serverError, phrases...) && d.says(statement) }
}

func wrongRows(hazard string) func(*Difference) bool {
	return func(d *Difference) bool { return d.risks(hazard) && d.onlyRowsDiffer() }
}

func (d *Difference) says(pattern string) bool {
	return regexp.MustCompile(pattern).MatchString(strings.ReplaceAll(d.Step().Text, "\n", " "))
}

// repeatsInValue reports whether an IN has one constant twice running.
func (d *Difference) repeatsInValue() bool {
	return slices.ContainsFunc(regexp.MustCompile(` IN \(([^()?]*)\)`).FindAllStringSubmatch(d.Step().Text, -1), func(match []string) bool {
		values := strings.Split(match[1], ", ")
		return len(values) > len(slices.Compact(values))
	})
}

func (d *Difference) risks(bug string) bool { return slices.Contains(d.Step().Hazards, bug) }

// readFailed reports an exception in Cassandra's replica. Protocol 3 has no code for it, and calls it a timeout.
func (d *Difference) readFailed() bool {
	return d.Want.is(readFailure) || d.Want.is(readTimeout) && d.Case.Protocol == 3
}

// onlyWhenPaged reports whether Cassandra gives cassd's answer when asked for one page.
func (d *Difference) onlyWhenPaged() bool { return d.Unpaged.agreesWith(d.Got) && !d.Want.is(invalid) }

func (d *Difference) onlyRowsDiffer() bool { return d.Want.metadata().agreesWith(d.Got.metadata()) }

// CassandraBug returns the name of the bug that explains the difference, or "". An internal error of cassd's has none.
func (d *Difference) CassandraBug() string {
	for _, bug := range Bugs() {
		if !d.Got.is(serverError) && bug.explains(d) {
			return bug.Name
		}
	}
	return ""
}
