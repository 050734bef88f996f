package cqlsh

import (
	"strings"
	"testing"

	"github.com/cassd/cassd/server/node"
)

func TestABadLineCostsOnlyItsStatement(t *testing.T) {
	f := newFixture(t, node.Config{})
	insert := func(id string) string { return "INSERT INTO people (id) VALUES (" + id + ");" }
	const begin, apply = "BEGIN BATCH\n", "APPLY BATCH;\n"
	for name, bad := range map[string]string{
		"comment":              "# Seed rows\n",
		"apostrophe":           "# The shop's second\n",
		"open quotes":          "#\"a $$ /*\n",
		"statement in comment": "# not now; " + insert("9") + " begin batch\n",
		"after a statement":    insert("9") + " # it's odd\n",
		"after a command":      "EXIT # it's odd\n",
		"other signs":          "@echo off\n___ it's ___\n\\set x 'y\n§ 1\n",
		"headings":             "___ BEGIN ___\nBegin the shop’s rows\n",
		"typographic quotes":   "INSERT INTO people (id, name) VALUES (9, ‘O'Neil’);\n",
		"not UTF-8":            "Zo\xeb's rows\n",
		"in a statement":       "TRUNCATE people\n# it's odd\n;\n",
		"in a condition":       "DELETE FROM people WHERE id = 1\n# IF name = 'x'\n;\n",
		"in a batch":           begin + insert("8") + "\n# then apply batch; it's odd\n" + insert("9") + "\n" + apply,
		"twice in a batch":     begin + "# one\n" + insert("8") + " # it's two\n" + insert("9") + "\n" + apply,
		"opening a batch":      "BEGIN BATCH # it's odd\n" + insert("9") + "\n" + apply,
		"before a batch":       "\u00a0" + begin + insert("9") + "\n" + apply,
		"closing a batch":      begin + insert("9") + "\nAPPLY BATCH; # it's odd\n",
		"before rows":          "COPY people FROM STDIN; # rows\n8,O'Neil,\n\\.\n",
		"in a COPY":            "COPY people FROM STDIN # rows\n" + insert("9") + "\n\\.\n",
		"pasted into a COPY":   "COPY people FROM\u00a0STDIN;\n8,O'Neil,\n\\.\n",
		"pasted before a COPY": "\u200bCOPY people FROM STDIN;\n8,O'Neil,\n\\.\n",
		"a batch on a line":    "BEGIN BATCH " + insert("#9") + apply,
	} {
		script := insert("1") + "\n" + bad + insert("2") + "\n"
		f.write("script.cql", script)
		for way, run := range map[string]func(){
			"input":  func() { f.run(script).expect(ExitFailed) },
			"file":   func() { f.run("", func(o *Options) { o.File = "script.cql" }).expect(ExitFailed, "script.cql:") },
			"SOURCE": func() { f.run("SOURCE 'script.cql'\n").expect(0, "script.cql:") },
			"prompt": func() { f.run(script, func(o *Options) { o.TTY = true }).expect(0) },
		} {
			if way == "prompt" && strings.Contains(bad, "COPY") {
				continue // a person who sees the error types no rows
			}
			f.run("TRUNCATE people;").expect(0)
			run()
			f.same(name+", "+way+": "+f.people(), name+", "+way+": 1,, 2,,")
		}
		f.run("TRUNCATE people;").expect(0)
		f.run("", func(o *Options) { o.Execute = script }).expect(ExitFailed)
		f.same(name+", --execute: "+f.people(), name+", --execute: ")
	}
}

func TestAnInvisibleCharacterIsNamedOnItsOwnLine(t *testing.T) {
	f := newFixture(t, node.Config{})
	for character, name := range map[string]string{
		"\u00a0": "U+00A0", "\u200b": "U+200B", "\uFEFF": "U+FEFF", "\x00": "U+0000",
		"\x1a": "U+001A", "\ufe0f": "U+FE0F", "\u3164": "U+3164",
	} {
		script := "USE ks; -- " + character + "\n\nINSERT INTO people (id, name) VALUES (1, '" + character + "')\n" +
			"IF" + character + "NOT EXISTS;\n"
		want := ":4:Invalid syntax: the invisible character " + name
		f.run(script).expect(ExitFailed, "<stdin>"+want, "at char 3\n").without("line")
		f.run("", func(o *Options) { o.Execute = script }).expect(ExitFailed, want).without("line")
		err := f.server.RunCQL(t.Context(), "init.cql", script)
		if err == nil || !strings.HasPrefix(err.Error(), "init.cql:4: Invalid syntax: the invisible character "+name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
