package render

import (
	"testing"
	"time"

	"github.com/cassd/cassd/engine/value"
)

// shellStyle has the shell's defaults.
func shellStyle() *Style {
	return &Style{Null: "null", True: "True", False: "False", FloatDigits: 5, DoubleDigits: 5, TimestampFormat: DefaultTimestampFormat}
}

// example is a value, in JSON, and how it is printed.
type example struct {
	typ        *value.Type
	json, want string
}

func (e example) cell(t *testing.T, style *Style) Cell {
	t.Helper()
	parsed, err := value.ParseJSON(e.json)
	if err != nil {
		t.Fatal(err)
	}
	v, err := e.typ.FromJSON(parsed)
	if err != nil {
		t.Fatal(err)
	}
	return style.Value(e.typ, v)
}

func expect(t *testing.T, style *Style, examples ...example) {
	t.Helper()
	for _, e := range examples {
		if got := e.cell(t, style).Text; got != e.want {
			t.Errorf("%s %s: got %q, want %q", e.typ, e.json, got, e.want)
		}
	}
}

func TestScalarsOnTheScreen(t *testing.T) {
	expect(t, shellStyle(),
		example{value.Int, `null`, "null"},
		example{value.Boolean, `true`, "True"},
		example{value.Blob, `"0x0aff"`, "0x0aff"},
		example{value.Text, `"a\\b\n\u0000\u00a0é"`, `a\\b\n\x00\xa0é`},
		example{value.Double, `1234.56789012`, "1234.56789"},
		example{value.Double, `123456789`, "1.2346e+08"},
		example{value.Double, `"NaN"`, "NaN"},
		example{value.Double, `"Infinity"`, "Infinity"},
		example{value.Float, `"-Infinity"`, "-Infinity"},
		example{value.Inet, `"0:0:0:0:0:0:0:1"`, "::1"},
		example{value.Date, `"2024-02-29"`, "2024-02-29"},
		example{value.Timestamp, `"1500"`, "1970-01-01 00:00:01.500000+0000"},
		example{value.Timestamp, `253402300800000`, "253402300800000"}, // The year 10000 is beyond Python.
	)
}

func TestValuesWithParts(t *testing.T) {
	pair := []*value.Type{value.Text, value.Int}
	expect(t, shellStyle(),
		example{value.ListOf(value.Text), `["it's", "a"]`, "['it''s', 'a']"},
		example{value.MapOf(value.Int, value.Inet), `{"2": "10.0.0.2", "1": "10.0.0.1"}`, "{1: '10.0.0.1', 2: '10.0.0.2'}"},
		example{value.SetOf(value.Inet), `["9.0.0.1", "10.0.0.1"]`, "{'10.0.0.1', '9.0.0.1'}"}, // Python sorts them as text.
		example{value.TupleOf(pair...), `["a", null]`, "('a', None)"},
		example{value.UserType("ks", "pair", []string{"x", "y"}, pair), `{"x": "a"}`, "{x: 'a', y: null}"},
	)
}

func TestAnInvalidValueIsShownAsABlob(t *testing.T) {
	if got := shellStyle().Value(value.Int, []byte{1, 2}).Text; got != "0x0102" {
		t.Errorf("got %q", got)
	}
}

func TestAZoneMovesTimestamps(t *testing.T) {
	style := shellStyle()
	style.Zone = time.FixedZone("", 2*60*60)
	expect(t, style, example{value.Timestamp, `"0"`, "1970-01-01 02:00:00.000000+0200"})
}

func TestACommaSeparatesNoDigitsInACollection(t *testing.T) {
	style := shellStyle()
	style.DecimalSeparator, style.ThousandsSeparator = ",", "."
	expect(t, style,
		example{value.Int, `-123456`, "-123.456"},
		example{value.Double, `1234567.5`, "1.234.567,5"},
		example{value.ListOf(value.Double), `[1234.5]`, "[1234.5]"},
	)
}

func TestAFileKeepsWhatTheScreenChanges(t *testing.T) {
	style := shellStyle()
	style.ForFile = true
	expect(t, style, example{value.Text, `"a\\b\n"`, "a\\b\n"}, example{value.Timestamp, `"1500"`, "1970-01-01 00:00:01.500+0000"})
	long := example{typ: value.Double, json: `1.23456789`}
	if got := long.cell(t, style); got.Text != "1.23457" || !got.Rounded {
		t.Errorf("with five digits: got %+v", got)
	}
	style.DoubleDigitsAreLeast = true
	if got := long.cell(t, style); got.Text != long.json || got.Rounded {
		t.Errorf("with at least five digits: got %+v", got)
	}
}

func TestColourTakesNoWidth(t *testing.T) {
	plain, coloured := shellStyle(), shellStyle()
	coloured.Color = true
	e := example{typ: value.ListOf(value.Text), json: `["日本\t"]`}
	without, with := e.cell(t, plain), e.cell(t, coloured)
	if without.Width != 10 || with.Width != 10 || with.Text == without.Text {
		t.Errorf("got %+v without colour, and %+v with it", without, with)
	}
}
