package cqlsh

import (
	"os"
	"strings"
	"testing"

	"github.com/cassd/cassd/server/node"
)

func TestCompletion(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.run(`CREATE TABLE "Pets" (id int, born date, "Nick Name" text, PRIMARY KEY (id, born)); CREATE TYPE place (x int, y int);
		CREATE INDEX by_name ON people (name);`).expect(0)
	f.must(os.Mkdir("data", 0o700))
	f.write("data/it's.csv", "")
	s, _ := f.connected()
	const keyspace, table = "CREATE KEYSPACE k WITH replication = {'class': ", "CREATE TABLE t (a int, b int, c int, PRIMARY KEY (a, "
	for typed, want := range map[string]string{
		"SEL":                                 "SELECT ",
		"ins":                                 "insert into ",
		"USE ks; cons":                        "consistency ",
		"CONSISTENCY LOCAL_":                  "LOCAL_ONE|LOCAL_QUORUM|LOCAL_SERIAL",
		"SERI":                                "SERIAL CONSISTENCY ",
		"HELP CAP":                            "CAPTURE ",
		"SELECT * FROM pe":                    "people",
		`SELECT * FROM "P`:                    `"Pets"`,
		"SELECT * FROM pet":                   `"Pets" `,
		"SELECT * FROM k":                     "ks.",
		"SELECT *\nFROM system.loc":           "local ",
		"SELECT * FROM people WHERE ":         "(|TOKEN|id|name|score",
		"SELECT * FROM people WHERE id = 1 A": "ALLOW|AND",
		`SELECT * FROM "Pets" ORDER BY `:      "born ",
		"SELECT WRITET":                       "WRITETIME(",
		`UPDATE "Pets" SET "ni`:               `"Nick Name" `,
		"UPDATE people SET ":                  "name|score",
		"UPDATE people SET name = to_j":       "to_json(",
		"BEGIN BATCH DELETE FROM t WHERE a = 1; DELETE FROM people WHERE i": "id ",
		"INSERT INTO ks.people (id, ":                                       "name|score",
		"INSERT INTO people (id, name) VALUES (1, ":                         "<value for name>|CAST(|NULL|TOKEN(|false|true|",
		"select * from people allow ":                                       "FILTERING ",
		"DESCRIBE TYPE pl":                                                  "place ",
		"DESC ks.by":                                                        "by_name ",
		"DROP INDEX b":                                                      "by_name ",
		"DROP KEYSPACE ":                                                    "IF|ks",
		"ALTER TYPE place RENAME ":                                          "IF|x|y",
		"ALTER TABLE people DROP s":                                         "score ",
		"ALTER TABLE people WITH gc":                                        "gc_grace_seconds = ",
		"ALTER TABLE people WITH compact":                                   "compaction = {'class': ",
		"CREATE KEYSPACE k WITH r":                                          "replication = {'class': ",
		keyspace + "'Si":                                                    "'SimpleStrategy' ",
		keyspace + "'NetworkTopologyStrategy', ":                            "'datacenter1'|'replication_factor'",
		table:                                                               "b|c",
		table + "b)) WITH CLU":                                              "CLUSTERING ORDER BY (b ",
		"CREATE TABLE t (l froz":                                            "frozen < ",
		"CREATE TABLE t (l list<pl":                                         "place > ",
		"CREATE ROLE r WITH ACCESS ":                                        "FROM|TO",
		"GRANT SELECT ON ALL K":                                             "KEYSPACES TO ",
		"REVOKE r ":                                                         "FROM ",
		"COPY people (id, n":                                                "name ",
		"COPY people FROM 'a' WITH DELI":                                    "DELIMITER = ",
		"COPY people TO 'a' WITH SKIP":                                      "",
		"COPY people FROM 'da":                                              "'data/",
		"SOURCE 'data/it":                                                   "'data/it''s.csv' ",
		"SELECT * FROM people WHERE a = 'sel":                               "",
		"SELECT * FR":                                                       "FROM ",
		"-- sel":                                                            "",
		"SELECT * FROM absent.":                                             "",
		"SELECT FROM WH":                                                    "",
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

// The names of functions and properties are listed for completion, so each is put to the server.
func TestWhatIsOfferedIsKnown(t *testing.T) {
	f := newFixture(t, node.Config{})
	s, _ := f.connected()
	offered := func(typed string) []string {
		_, completions := s.complete(t.Context(), typed)
		return completions
	}
	properties := offered("ALTER TABLE people WITH ")
	for _, property := range properties {
		f.run("ALTER TABLE people WITH " + property + " = 'x';").without("Unknown property")
	}
	functions := 0
	for letter := 'a'; letter <= 'z'; letter++ {
		for _, call := range offered("SELECT id, " + string(letter)) {
			if strings.HasSuffix(call, "(") {
				functions++
				f.run("SELECT " + call + "id) FROM people;").without("Unknown function")
			}
		}
	}
	if len(properties) < 15 || functions < 30 {
		t.Errorf("only %d properties and %d functions were offered", len(properties), functions)
	}
	f.run("ALTER TABLE people WITH absent = 'x'; SELECT absent(id) FROM people;").expect(ExitFailed, "Unknown property", "Unknown function")
}
