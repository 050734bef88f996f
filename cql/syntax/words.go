package syntax

import (
	"strings"
	"sync"

	"github.com/cassd/cassd/engine/value"
)

// keyword is what the lexer knows of a word. Synonyms share one spelling.
type keyword struct {
	kind     tokenKind
	spelling string
}

const longestKeyword = len("columnfamilies")

const nativeTypes = `ascii bigint blob boolean counter date decimal double duration float inet int smallint text
	time timestamp timeuuid tinyint uuid varchar varint`

var keywords = sync.OnceValue(func() map[string]keyword {
	table := map[string]keyword{
		"columnfamily":   {reservedWord, "table"},
		"columnfamilies": {unreservedWord, "tables"},
		"nan":            {floatToken, "NaN"},
		"infinity":       {floatToken, "Infinity"},
	}
	for word := range strings.FieldsSeq(value.ReservedWords) {
		if _, isSpecial := table[word]; !isSpecial {
			table[word] = keyword{reservedWord, word}
		}
	}
	for kind, words := range map[tokenKind]string{
		booleanToken:    "true false",
		nonFunctionWord: "cast count distinct json key maxwritetime ttl writetime",
		nativeTypeWord:  nativeTypes,
		unreservedWord: `access aggregate aggregates all ann as called cidrs cluster clustering compact contains
			custom datacenters default exists filtering finalfunc frozen function functions group hashed identity
			initcond input internals keys keyspaces language like list login map masked mbean mbeans nologin
			nosuperuser only options partition password per permission permissions replace returns role roles
			select_masked sfunc static storage stype superuser tables trigger tuple type types unmask unset user
			users values vector`,
	} {
		for word := range strings.FieldsSeq(words) {
			table[word] = keyword{kind, word}
		}
	}
	return table
})

// classify looks up an ASCII word in any letter case, without allocating.
func classify(word string) keyword {
	if len(word) > longestKeyword {
		return keyword{kind: plainWord}
	}
	var lower [longestKeyword]byte
	for i := range len(word) {
		lower[i] = toLower(word[i])
	}
	if known, ok := keywords()[string(lower[:len(word)])]; ok {
		return known
	}
	return keyword{kind: plainWord}
}

func toLower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isHex(c byte) bool      { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
func isWordPart(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' }
func isSpace(c byte) bool    { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }
