package cqlsh

import (
	"strings"
	"testing"

	"github.com/cassd/cassd/server/node"
)

func TestCompletion(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.run(`CREATE TABLE "Pets" (id int PRIMARY KEY, "Nick Name" text); CREATE TYPE place (x int);`).expect(0)
	s, _ := f.connected()
	for typed, want := range map[string]string{
		"SEL":                                 "SELECT ",
		"USE ks; cons":                        "consistency ",
		"CONSISTENCY LOCAL_":                  "LOCAL_ONE|LOCAL_QUORUM|LOCAL_SERIAL",
		"SELECT * FROM pe":                    `"Pets"|people`,
		"SELECT * FROM k":                     "ks.",
		"SELECT *\nFROM system.loc":           "local ",
		"SELECT * FROM people WHERE ":         "id|name|score",
		`UPDATE "Pets" SET "ni`:               `"Nick Name" `,
		"INSERT INTO ks.people (id, sc":       "score ",
		"select * from people allow ":         "FILTERING ",
		"DESCRIBE TYPE pl":                    "place ",
		"COPY people FROM 'a' WITH DELI":      "DELIMITER ",
		"SELECT * FROM people WHERE a = 'sel": "",
		"SELECT * FR":                         "FROM ",
		"CREATE TABLE t (l froz":              "frozen ",
		"-- sel":                              "",
		"SELECT * FROM absent.":               "",
	} {
		if _, got := s.complete(t.Context(), typed); strings.Join(got, "|") != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestAPastedTabIsNotCompleted(t *testing.T) {
	s, _ := newFixture(t, node.Config{}).connected()
	e := editor{shell: s}
	typed := func(line string) string {
		head, completions, tail := e.onTab(line, len([]rune(line)))
		return head + strings.Join(completions, "|") + tail
	}
	s.splitter.Feed("SELECT * FROM people ALLOW\n")
	if indented, completed := typed(""), typed(" F"); indented != "    " || completed != " FILTERING " {
		t.Errorf("got %q and %q", indented, completed)
	}
	if e.inRows = true; typed("é") != "é\t" {
		t.Errorf("got %q", typed("é"))
	}
}
