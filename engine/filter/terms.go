package filter

import (
	"bytes"
	"iter"
	"slices"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/clipperhouse/uax29/v2/words"

	"github.com/cassd/cassd/engine/schema"
)

// maxWordLength is the longest word, in UTF-16 units, that Cassandra's standard analyzer keeps.
const maxWordLength = 255

// Terms yields what a SASI index holds for a text, in the text's order and with any repeats. No term is empty, and a
// term may share bytes with the text. Indexes store them, so they must never change.
func Terms(analysis schema.Analysis, text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for token := range tokens(analysis, text) {
			if len(token) == 0 {
				continue
			}
			term := Analyze(analysis, token)
			if analysis.StemEnglish {
				term = stemEnglish(term)
			}
			if !yield(term) {
				return
			}
		}
	}
}

// DistinctTerms returns the Terms of a text in bytewise order, each once.
func DistinctTerms(analysis schema.Analysis, text []byte) [][]byte {
	return slices.CompactFunc(slices.SortedFunc(Terms(analysis, text), bytes.Compare), bytes.Equal)
}

func tokens(analysis schema.Analysis, text []byte) iter.Seq[[]byte] {
	switch analysis.Tokenizer {
	case schema.Delimited:
		return bytes.SplitSeq(text, []byte(string(analysis.Delimiter)))
	case schema.Words:
		return wordsOf(text)
	default:
		return slices.Values([][]byte{text})
	}
}

// wordsOf yields the words and numbers between the boundaries of Unicode's annex 29. The annex would break a script that
// is written without spaces after each letter, where Cassandra keeps the whole run.
func wordsOf(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		segments, start := words.FromBytes(text), 0
		for segments.Next() {
			end := segments.End()
			if startsUnspaced(segments.Value()) && startsUnspaced(text[end:]) {
				continue
			}
			if isWord(text[start:end]) && !yield(text[start:end]) {
				return
			}
			start = end
		}
	}
}

func startsUnspaced(text []byte) bool {
	r, _ := utf8.DecodeRune(text)
	return isWide(r) && unicode.IsLetter(r) &&
		unicode.In(r, unicode.Thai, unicode.Lao, unicode.Myanmar, unicode.Khmer, unicode.Tai_Le, unicode.New_Tai_Lue,
			unicode.Tai_Tham, unicode.Tai_Viet)
}

func isWord(segment []byte) bool {
	length, hasLetter := 0, false
	for _, r := range string(segment) {
		length += utf16.RuneLen(r)
		hasLetter = hasLetter || unicode.In(r, unicode.Letter, unicode.Nd, unicode.Nl)
	}
	return hasLetter && length <= maxWordLength
}

func stemEnglish(word []byte) []byte {
	stemmer := snowballstem.NewEnv(string(word))
	english.Stem(stemmer)
	return []byte(stemmer.Current())
}

// Fits reports whether a term meets one of the LIKE operators.
func Fits(operator schema.Operator, term, sought []byte) bool {
	switch operator {
	case schema.LikePrefix:
		return bytes.HasPrefix(term, sought)
	case schema.LikeSuffix:
		return bytes.HasSuffix(term, sought)
	case schema.LikeContains:
		return bytes.Contains(term, sought)
	default:
		return bytes.Equal(term, sought)
	}
}

func isLike(p *schema.Predicate, text []byte) bool {
	for term := range Terms(p.Analysis, text) {
		if Fits(p.Operator, term, p.Values[0]) {
			return true
		}
	}
	return false
}
