package syntax

import (
	"regexp"
	"slices"
	"testing"
)

// A rule that tests for a word without calling at or offer would hide it from completion.
func TestEachKeywordOfAStatementWasExpected(t *testing.T) {
	// Only looking ahead shows these readings: a type hint in a selector, and a role or a table that is named as a keyword.
	unforeseen := regexp.MustCompile(
		`(?i)^SELECT.*\)\s*null$|^(GRANT|REVOKE|LIST).* (all|unmask|select_masked|role|function|mbeans?) (to|from|of|norecursive)$`)
	missed := map[string]bool{}
	for _, v := range recordedVerdicts(t) {
		if v.answer != "ok" {
			continue
		}
		text := source(v.statement)
		for next := text.next(0); next.kind != endToken; next = text.next(next.end) {
			if next.kind < unreservedWord || next.kind > reservedWord || unforeseen.MatchString(v.statement[:next.end]) {
				continue
			}
			e := Expect(v.statement[:next.start])
			mayBeName := (next.isName() || next.spelling == "token") && len(e.Slots) > 0
			if !mayBeName && !slices.Contains(e.Words, next.spelling) && !missed[next.spelling] {
				missed[next.spelling] = true
				t.Errorf("%q is not expected after %q", next.spelling, v.statement[:next.start])
			}
		}
	}
}

func TestNothingIsExpectedAfterAMistake(t *testing.T) {
	if e := Expect("SELECT FROM t "); len(e.Words)+len(e.Slots) > 0 {
		t.Errorf("%+v", e)
	}
}
