package cqlsh

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/cassd/cassd/compat/cqlsh/internal/bulk"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
)

// followers gives what may come after the last words of a statement. In a key, ^ is the statement's start. In a value,
// keywords are in capitals, and the other words stand for names from the schema.
func followers() map[string]string {
	const (
		objects    = "KEYSPACE TABLE TYPE INDEX MATERIALIZED ROLE USER FUNCTION AGGREGATE"
		described  = "KEYSPACES KEYSPACE TABLES TABLE TYPES TYPE INDEX MATERIALIZED CLUSTER SCHEMA FULL FUNCTIONS AGGREGATES table"
		permission = "ALL ALTER AUTHORIZE CREATE DESCRIBE DROP EXECUTE MODIFY SELECT SELECT_MASKED UNMASK"
	)
	topics := strings.ToUpper(strings.Join(slices.Collect(maps.Keys(helpTopics())), " "))
	return map[string]string{
		"^": "ALTER BEGIN CAPTURE CLEAR CONSISTENCY COPY CREATE DELETE DESCRIBE DROP EXIT EXPAND GRANT HELP HISTORY INSERT LIST " +
			"LOGIN PAGING QUIT REVOKE SELECT SERIAL SHOW SOURCE TRACING TRUNCATE UPDATE USE",
		"^ create": objects + " CUSTOM", "^ alter": objects, "^ drop": objects, "^ describe": described, "^ desc": described,
		"^ grant": permission, "^ revoke": permission, "^ list": "ROLES USERS " + permission, "^ help": topics,
		"^ expand": "ON OFF", "^ tracing": "ON OFF", "^ paging": "ON OFF", "^ capture": "OFF",
		"^ show": "HOST REPLICAS SESSION VERSION", "^ serial": "CONSISTENCY", "serial consistency": "SERIAL LOCAL_SERIAL",
		"^ consistency": "ANY ONE TWO THREE QUORUM ALL LOCAL_ONE LOCAL_QUORUM EACH_QUORUM SERIAL LOCAL_SERIAL",
		"^ begin":       "BATCH UNLOGGED COUNTER", "unlogged": "BATCH", "apply": "BATCH", "^ use": "keyspace",
		"^ copy": "table", "^ truncate": "TABLE table", "create keyspace": "IF", "create table": "IF keyspace.",
		"create type": "IF keyspace.", "create index": "IF ON", "drop keyspace": "IF keyspace", "drop table": "IF table",
		"drop keyspace if exists": "keyspace", "drop table if exists": "table", "materialized": "VIEW",
		"keyspace": "keyspace", "table": "table", "view": "view", "^ drop type": "IF type", "^ alter type": "type",
		"describe type": "type", "desc type": "type", "index": "index", "from": "table", "into": "table", "update": "table",
		"on": "KEYSPACE TABLE ALL table", "insert": "INTO", "allow": "FILTERING", "order": "BY", "group": "BY",
		"primary": "KEY", "per": "PARTITION", "partition": "LIMIT", "clustering": "ORDER", "using": "TTL TIMESTAMP",
		"not": "EXISTS NULL", "by": "column",
	}
}

// clauseWords gives the keywords that may stand further inside a statement with this first word.
func clauseWords(verb string) string {
	switch strings.ToLower(verb) {
	case "select":
		return "ALLOW AND ANN AS ASC CONTAINS COUNT DESC DISTINCT FROM GROUP IN JSON LIMIT ORDER PER TOKEN TTL WHERE WRITETIME"
	case "insert", "update", "delete", "begin":
		return "AND APPLY DELETE EXISTS FROM IF IN INSERT JSON NOT NULL SET TIMESTAMP TTL UPDATE USING VALUES WHERE"
	case "create", "alter":
		return "ADD AND AS ASC CLUSTERING DESC DROP EXISTS FROM FROZEN IF LOGIN NOT NULL ON PASSWORD PRIMARY RENAME REPLICATION " +
			"SELECT STATIC SUPERUSER TO USING WHERE WITH LIST MAP SET TUPLE VECTOR ASCII BIGINT BLOB BOOLEAN COUNTER DATE DECIMAL " +
			"DOUBLE DURATION FLOAT INET INT SMALLINT TEXT TIME TIMESTAMP TIMEUUID TINYINT UUID VARINT"
	default:
		return "EXISTS FROM IF OF ON TO"
	}
}

// complete returns the unfinished word at the end of a statement, and what may replace it.
func (s *shell) complete(ctx context.Context, text string) (partial string, completions []string) {
	lexemes := slices.Collect(syntax.Lexemes(text + "_"))
	partial = strings.TrimSuffix(lexemes[len(lexemes)-1].Text, "_")
	if _, isWord := nameOf(partial + "_"); !isWord && partial[0] != '"' {
		return "", nil // inside a string or a comment
	}
	words := wordsOf(strings.TrimSuffix(text, partial))
	for i, word := range slices.Backward(words) {
		if word == ";" {
			words = words[i+1:]
			break
		}
	}
	keyspace, qualified := s.session.Keyspace(), len(words) >= 2 && words[len(words)-1] == "."
	if qualified {
		keyspace, _ = nameOf(words[len(words)-2])
		words = words[:len(words)-2]
	}
	for choice := range strings.FieldsSeq(choicesAfter(words, partial)) {
		for _, candidate := range s.candidates(ctx, choice, words, keyspace, qualified) {
			if choice == strings.ToUpper(choice) && partial != strings.ToUpper(partial) {
				candidate = strings.ToLower(candidate)
			}
			if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(candidate, `"`)), strings.ToLower(strings.TrimPrefix(partial, `"`))) {
				completions = append(completions, candidate)
			}
		}
	}
	slices.Sort(completions)
	if completions = slices.Compact(completions); len(completions) == 1 && !strings.HasSuffix(completions[0], ".") {
		completions[0] += " "
	}
	return partial, completions
}

func choicesAfter(words []string, partial string) string {
	phrase := strings.Fields(strings.ToLower("^ " + strings.Join(words[max(len(words)-4, 0):], " ")))
	if len(words) > 4 {
		phrase = phrase[1:]
	}
	last := phrase[len(phrase)-1]
	if len(words) > 1 && strings.EqualFold(words[0], "copy") {
		switch last {
		case "with", "and":
			return strings.ToUpper(bulk.CommonOptions + " " + bulk.FromOptions + " " + bulk.ToOptions)
		case "from":
			return "STDIN"
		case "to":
			return "STDOUT"
		case "(", ",":
			return "column"
		}
		return "FROM TO WITH AND"
	}
	for table := followers(); len(phrase) > 0; phrase = phrase[1:] {
		if choices, ok := table[strings.Join(phrase, " ")]; ok {
			return choices
		}
	}
	if partial == "" && slices.Contains([]string{"where", "and", "set", "(", ","}, last) {
		return "column"
	}
	return "column " + clauseWords(words[0])
}

func (s *shell) candidates(ctx context.Context, choice string, words []string, keyspace string, qualified bool) (names []string) {
	add := func(suffix string, found ...string) {
		for _, name := range found {
			names = append(names, value.QuoteIdentifier(name)+suffix)
		}
	}
	switch choice {
	case "keyspace":
		add("", s.session.Names(ctx, "keyspace", "")...)
	case "column":
		if keyspace, table := s.tableIn(words); table != "" && keyspace != "" && !qualified {
			columns, _ := s.session.Columns(ctx, keyspace, table) // Without them there is less to offer.
			for _, column := range columns {
				add("", column.Name)
			}
		}
	case "table", "view", "type", "index", "keyspace.":
		if !qualified {
			add(".", s.session.Names(ctx, "keyspace", "")...)
		}
		if keyspace != "" && choice != "keyspace." {
			add("", s.session.Names(ctx, choice, keyspace)...)
		}
		if keyspace != "" && choice == "table" {
			add("", s.session.Names(ctx, "view", keyspace)...)
		}
	default:
		if !qualified {
			names = append(names, choice)
		}
	}
	return names
}

// tableIn returns the last table that a statement names.
func (s *shell) tableIn(words []string) (keyspace, table string) {
	keyspace = s.session.Keyspace()
	for i := len(words) - 2; i >= 0; i-- {
		if slices.Contains([]string{"from", "into", "update", "table", "copy", "on"}, strings.ToLower(words[i])) {
			a := arguments{rest: words[i+1:]}
			if table = a.name(); a.take(".") {
				keyspace, table = table, a.name()
			}
			break
		}
	}
	return keyspace, table
}
