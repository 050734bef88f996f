package cqlsh

import (
	"testing"

	"github.com/cassd/cassd/server/node"
)

func TestCopyInOtherEncodings(t *testing.T) {
	f := newFixture(t, node.Config{})
	for _, c := range []struct{ encoding, file, name string }{
		{"ISO-8859-1", "1,caf\xe9,\r\n", "café"},
		{"latin_1", "1,plain,\r\n", "plain"},
		{"iso8859_15", "1,\xa4,\r\n", "€"},
		{"cp1252", "1,\x80,\r\n", "€"},
		{"Windows-1251", "1,\xdf,\r\n", "Я"},
		{"cp850", "1,\x82,\r\n", "é"},
		{"koi8_r", "1,\xf1,\r\n", "Я"},
		{"shift_jis", "1,\x95\x5c,\r\n", "表"}, // whose second byte is a backslash
		{"euc_kr", "1,\xb0\xa1,\r\n", "가"},
		{"gb2312", "1,\xd6\xd0,\r\n", "中"},
		{"utf-8-sig", "\uFEFF1,é,\r\n", "é"},
		{"utf-16", "\xff\xfe1\x00,\x00\xe9\x00,\x00\r\x00\n\x00", "é"},
		{"utf_16_be", "\x001\x00,\x00\xe9\x00,\x00\r\x00\n", "é"},
	} {
		with := "WITH ENCODING = '" + c.encoding + "'"
		f.importPeople(c.file, with).expect(0)
		f.same(f.people(), "1,"+c.name+",")
		f.run("COPY people TO 'out.csv' " + with + ";").expect(0)
		f.same(f.read("out.csv"), c.file)
		f.same(f.run("COPY people TO STDOUT "+with+";").expect(0).text, c.file)
	}
	f.importPeople("\uFEFF1,é,\n", "WITH ENCODING = 'latin1'").expect(0)
	f.run("COPY people FROM STDIN WITH ENCODING = 'latin1';\n2,\xe8,\n.\n").expect(0)
	f.same(f.people(), "1,é, 2,è,")
	f.run("COPY people FROM STDIN WITH ENCODING = 'utf-16';\n3,a,\n.\n").expect(ExitFailed, "only from a file")
	f.run("COPY people TO 'out.csv' WITH ENCODING = 'koi8-r';").expect(ExitFailed, "lacks rows", "koi8-r has no character U+00E9")

	f.importPeople("x,\xe9,\n", "WITH ENCODING = 'latin1' AND ERRFILE = 'bad'").expect(ExitFailed)
	f.same(f.read("bad"), "x,\xe9,\n")
}

func TestOutputInAnotherEncoding(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.write("rc", "[ui]\nencoding = latin-1\n")
	options, err := f.load("rc")
	f.must(err)
	inLatin1 := func(o *Options) { o.Encoding = options.Encoding }
	f.run(`INSERT INTO people (id, name) VALUES (1, 'é€'); SELECT name FROM people; SELECT "è€" FROM people;`, inLatin1).
		expect(ExitFailed, "\n---------\n \xe9\\u20ac\n", "\xe8\\u20ac")
	f.run("UPDATE people SET name = 'é' WHERE id = 1; COPY people TO STDOUT;", inLatin1).expect(0, "1,\xe9,")
	options.Encoding = "klingon"
	if options.Check() == nil {
		t.Error("an unknown encoding was accepted")
	}
}
