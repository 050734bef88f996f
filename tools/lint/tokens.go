package lint

import (
	"iter"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
)

// What CQL's parser refuses is read loosely here, as words and brackets: enough to see the tables of any dialect of SQL.

// sqlPattern matches what is one token in SQL but not in CQL: a name in other quotes or in other letters, and <>.
var sqlPattern = pattern("^(?:`[^`]*`" + `|\[[\pL_][\pL\pN_ ]*\]|[\pL\pN_]+|<>)`)

// sqlLexemes is syntax.Lexemes with those tokens. A quote that nothing closes, as in MySQL's # comments, hides nothing.
func sqlLexemes(text string) iter.Seq[syntax.Lexeme] {
	return func(yield func(syntax.Lexeme) bool) {
		hasOpenComment := false // then so is every later one, and seeking the end of each would take quadratic time
		for text != "" {
			lexeme := syntax.Lexeme{Text: sqlPattern().FindString(text)}
			if lexeme.Text == "" && (!hasOpenComment || !strings.HasPrefix(text, "/*")) {
				lexeme = syntax.FirstLexeme(text)
			}
			hasOpenComment = hasOpenComment || lexeme.Missing == "*/"
			if lexeme.Text == "" || lexeme.Missing != "" {
				lexeme = syntax.Lexeme{Text: text[:1]}
			}
			text = text[len(lexeme.Text):]
			if !yield(lexeme) {
				return
			}
		}
	}
}

// token is a word in lower case, or a quoted name, a string or a symbol as written.
type token string

type tokens []token

func tokenize(text string) (all tokens) {
	for lexeme := range sqlLexemes(text) {
		switch {
		case lexeme.IsBlank() || lexeme.Text == ";":
		case lexeme.Text[0] == '"':
			all = append(all, token(lexeme.Text))
		default:
			all = append(all, token(strings.ToLower(lexeme.Text)))
		}
	}
	return all
}

// withoutStrings blanks strings and comments, and keeps the lines.
func withoutStrings(text string) string {
	var bare strings.Builder
	for lexeme := range sqlLexemes(text) {
		if lexeme.Class == syntax.Comment || lexeme.Class == syntax.String {
			lexeme.Text = " " + strings.Repeat("\n", strings.Count(lexeme.Text, "\n"))
		}
		bare.WriteString(lexeme.Text)
	}
	return bare.String()
}

// name returns "" for a token that is not one.
func (t token) name() string {
	switch {
	case len(t) > 2 && (t[0] == '"' || t[0] == '`' || t[0] == '['):
		return strings.ReplaceAll(string(t[1:len(t)-1]), `""`, `"`)
	case t != "" && (t[0] == '_' || t[0] >= 'a' && t[0] <= 'z' || t[0] > '~'):
		return string(t)
	default:
		return ""
	}
}

func (t token) is(words ...token) bool { return slices.Contains(words, t) }

// at returns "" outside the list.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return ""
	}
	return ts[i]
}

func (ts tokens) from(i int) tokens { return ts[min(i, len(ts)):] }

// skip drops any of these words from the front.
func (ts tokens) skip(words ...token) tokens {
	for ts.at(0).is(words...) {
		ts = ts[1:]
	}
	return ts
}

// find returns the place of the first of these words that is outside brackets, or the length.
func (ts tokens) find(words ...token) int {
	depth := 0
	for i, t := range ts {
		switch {
		case depth == 0 && t.is(words...):
			return i
		case t == "(":
			depth++
		case t == ")":
			depth--
		}
	}
	return len(ts)
}

func (ts tokens) has(words ...token) bool { return ts.find(words...) < len(ts) }

// after returns what follows a word, up to any of some others.
func (ts tokens) after(word token, ends ...token) tokens {
	rest := ts.from(ts.find(word) + 1)
	return rest[:rest.find(ends...)]
}

// split cuts at these words, outside brackets, and leaves out empty parts.
func (ts tokens) split(words ...token) (parts []tokens) {
	for len(ts) > 0 {
		end := ts.find(words...)
		if end > 0 {
			parts = append(parts, ts[:end])
		}
		ts = ts.from(end + 1)
	}
	return parts
}

// bracketed returns the items within the first brackets.
func (ts tokens) bracketed() []tokens { return ts.after("(", ")").split(",") }

// bracketedNames returns the names of "(a, b DESC)".
func (ts tokens) bracketedNames() (names []string) {
	for _, item := range ts.bracketed() {
		names = append(names, item[0].name())
	}
	return names
}

// qualified reads "name" or "qualifier.name" from the front.
func (ts tokens) qualified() (name syntax.Name, rest tokens) {
	if ts.at(1) == "." {
		return syntax.Name{Keyspace: ts[0].name(), Name: ts.at(2).name()}, ts.from(3)
	}
	return syntax.Name{Name: ts.at(0).name()}, ts.from(1)
}

// createdBy returns the bare name of the table, view, type or function that a statement would create if it could be parsed.
func createdBy(words tokens) syntax.Name {
	kind := words.skip("create", "or", "replace", "materialized").at(0)
	if words.at(0) != "create" || !kind.is("table", "columnfamily", "type", "view", "function", "aggregate") {
		return syntax.Name{}
	}
	return syntax.Name{Name: words.at(words.find("(", "as") - 1).name()}
}
