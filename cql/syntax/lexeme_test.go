package syntax

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestLexemesGoOnAfterAMistake(t *testing.T) {
	for text, want := range map[string]string{
		"a<=-1.5--b\nc":      "a|<=|-1.5|--b|\n|c",
		"'a''b'\"\"$$'$$":    "'a''b'|\"\"|$$'$$",
		"1e -i 12345678-1 !": "1e| |-|i| |12345678|-1| |!",
		"_id@é\xff$":         "_id|@|é|\xff|$",
		"1st 1.x expr(":      "1st| |1|.|x| |expr|(",
	} {
		var got []string
		for lexeme := range Lexemes(text) {
			got = append(got, lexeme.Text)
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestWhatIsOpenRunsToTheEnd(t *testing.T) {
	for _, want := range []Lexeme{
		{"'a'';\n", String, "'"}, {"$$ $", String, "$$"}, {`"a;`, Code, `"`}, {"/*/ '", Comment, "*/"}, {"// '", Comment, ""},
	} {
		if got := slices.Collect(Lexemes(want.Text)); !slices.Equal(got, []Lexeme{want}) {
			t.Errorf("%q: got %+v", want.Text, got)
		}
	}
}

func TestEveryByteIsInOneLexeme(t *testing.T) {
	parts := strings.Split("'|\"|$|/|*|-|\n|\r| |1|e|P|T|s|µ|.|_|0x|abcdef12|nan|!|\xc2|\x00", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text, joined strings.Builder
		for range 10 {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		for lexeme := range Lexemes(text.String()) {
			if lexeme.Text == "" {
				t.Fatalf("%q has an empty lexeme", text.String())
			}
			joined.WriteString(lexeme.Text)
		}
		if joined.String() != text.String() {
			t.Fatalf("%q reads as %q", text.String(), joined.String())
		}
	}
}
