package syntax

import (
	"slices"
	"testing"
)

// A rule that tests for a word without calling at or offer would hide it from completion.
func TestEachKeywordOfAStatementWasExpected(t *testing.T) {
	missed := map[string]bool{}
	for _, v := range recordedVerdicts(t) {
		if v.answer != "ok" {
			continue
		}
		text := source(v.statement)
		for next := text.next(0); next.kind != endToken; next = text.next(next.end) {
			if next.kind < unreservedWord || next.kind > reservedWord {
				continue
			}
			e := Expect(v.statement[:next.start])
			mayBeName := next.isName() && len(e.Slots) > 0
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
