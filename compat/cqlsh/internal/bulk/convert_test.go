package bulk

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/engine/value/valuetest"
)

func losslessStyle() *render.Style {
	return &render.Style{
		ForFile: true, Null: "NULL", True: "True", False: "False", FloatDigits: 21, DoubleDigits: 21,
		TimestampFormat: render.DefaultTimestampFormat,
	}
}

func TestValuesComeBackFromFiles(t *testing.T) {
	r, style := rand.New(rand.NewPCG(3, 4)), losslessStyle()
	for range 20000 {
		kind := valuetest.Type(r, 2)
		want := valuetest.Value(r, kind)
		text := style.Value(kind, want).Text
		if got, err := parseField(style, kind, text); err != nil || kind.Literal(got) != kind.Literal(want) {
			t.Fatalf("%s: %s was written as %q and read as %s: %v", kind, kind.Literal(want), text, kind.Literal(got), err)
		}
	}
}

func TestDamagedFieldsAreRefusedOrValid(t *testing.T) {
	r, style := rand.New(rand.NewPCG(5, 6)), losslessStyle()
	for range 20000 {
		kind := valuetest.Type(r, 2)
		text := style.Value(kind, valuetest.Unusual(r, kind)).Text
		from := r.IntN(len(text) + 1)
		text = text[:from] + text[min(from+r.IntN(4), len(text)):]
		if got, err := parseField(style, kind, text); err == nil && got != nil && kind.Validate(got) != nil {
			t.Fatalf("%s: %q was read as %x: %v", kind, text, got, kind.Validate(got))
		}
	}
}

func TestFieldsThatWouldBeMisreadAreRefused(t *testing.T) {
	for _, c := range []struct {
		kind         *value.Type
		text, phrase string
	}{
		{value.Boolean, "yes", "BOOLSTYLE"},
		{value.Date, "01/02/2024", "YYYY-MM-DD"},
		{value.Date, "20240131", "YYYY-MM-DD"},
		{value.Timestamp, "01/02/2024", "DATETIMEFORMAT"},
		{value.Timestamp, "2024-02-30 00:00:00.000+0000", "no such day"},
		{value.Timestamp, "2021-02-30", "no such day"},
		{value.Timestamp, "21-03-04 10:00", "four digits"},
		{value.Timestamp, "21-03-04 10:00:00.0+0000", "four digits"},
		{value.Timestamp, "2021-03-04 10.5", "ISO 8601"},
		{value.Timestamp, "2021-03-04 1030", "ISO 8601"},
		{value.Time, "1230", "HH:MM:SS"},
		{value.Double, "5d", "Unable to make double"},
		{value.Float, "1e39", "too large"},
		{value.Inet, "10.1", "four numbers"},
		{value.ListOf(value.Text), `["a", "b"]`, "single quotes"},
		{value.ListOf(value.Text), "['a', None]", "cannot hold null"},
		{value.ListOf(value.Int), "[1,,2]", "cannot hold null"},
		{value.Int, "1,000", "THOUSANDSSEP"},
		{value.ListOf(value.Int), "[1, 2] 3", "the end of the value"},
		{value.ListOf(value.Int), "[1, null]", "cannot hold null"},
		{value.TupleOf(value.Int), "(1, 2)", "more than 1 fields"},
		{value.VectorOf(value.Float, 3), "[1, 2]", "needs 3"},
	} {
		if _, err := parseField(losslessStyle(), c.kind, c.text); err == nil || !strings.Contains(err.Error(), c.phrase) {
			t.Errorf("%s %q: %v", c.kind, c.text, err)
		}
	}
}

func TestFieldsAsPeopleWriteThem(t *testing.T) {
	texts, ten := value.ListOf(value.Text), "2021-03-04 10:00:00.000+0000"
	for _, c := range []struct {
		kind        *value.Type
		text, clean string
	}{
		{value.Date, "2021-3-4", "2021-03-04"},
		{value.Date, "+2021-03-04", "2021-03-04"},
		{value.Time, "1:2:3.", "01:02:03"},
		{value.Timestamp, "2021-3-4 10", ten},
		{value.Timestamp, "2021-03-04  10.00.00UTC", ten},
		{value.Timestamp, "2021-03-04 10:00:00:000", ten},
		{value.Timestamp, "2021-03-04 11:00:00,000000000001 +0100 CET", ten},
		{value.Timestamp, "2021-03-04T11:00+01:00[Europe/Paris]", ten},
		{value.Timestamp, "2021-03-03 11:00 PM -1100", ten},
		{value.Int, "+1_000", "1000"},
		{value.Double, "－１．５", "-1.5"},
		{value.Boolean, "0", "False"},
		{value.Blob, `\xCA FE`, "0xcafe"},
		{value.UUID, "{123E4567E89B12D3A456426614174000}", "123e4567-e89b-12d3-a456-426614174000"},
		{texts, "[a, b,]", "['a', 'b']"},
		{texts, "[a,,None]", "['a', '', 'None']"},
		{texts, "[Paris (TX, USA), 'O'Neil']", "['Paris (TX, USA)', 'O''Neil']"},
		{value.ListOf(value.ListOf(value.Int)), "['[1]', [' 2',],]", "[[1], [2]]"},
		{value.MapOf(value.Inet, value.Int), "[10.0.0.1:1,]", "{'10.0.0.1': 1}"},
		{value.TupleOf(value.Int), "(1,)", "(1)"},
	} {
		got, err := parseField(losslessStyle(), c.kind, c.text)
		if want, _ := parseField(losslessStyle(), c.kind, c.clean); err != nil || want == nil || string(got) != string(want) {
			t.Errorf("%s %q was read as %s: %v", c.kind, c.text, c.kind.Literal(got), err)
		}
	}
}

func TestOptionsDoNotMakeWrongValues(t *testing.T) {
	german := &render.Style{DecimalSeparator: ",", ThousandsSeparator: "."}
	if _, err := parseField(german, value.Double, "1.5"); err == nil {
		t.Error("1.5 was read as 15")
	}
	doubles := value.ListOf(value.Double)
	if v, err := parseField(german, doubles, "['1.000,5']"); err != nil || doubles.Literal(v) != "[1000.5]" {
		t.Errorf("%x: %v", v, err)
	}
	for format, text := range map[string]string{"%Y%m%d": "20211301", "%d/%m/%Y": "4/3/21", "%F %R %Z": "2021-03-04 10:00 PST"} {
		if v, err := parseTimestamp(format, text); err == nil {
			t.Errorf("%s was read as %s", text, value.Timestamp.Literal(v))
		}
	}
}
