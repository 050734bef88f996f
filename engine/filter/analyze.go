package filter

import (
	"bytes"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/cassd/cassd/engine/schema"
)

// Analyze returns the form in which an index compares a text: in one case, then composed, then folded to ASCII, each if
// the analysis asks for it. The result may be text itself. Indexes store it, so it must never change.
func Analyze(analysis schema.Analysis, text []byte) []byte {
	if !bytes.ContainsFunc(text, isWide) {
		if analysis.FoldCase && len(text) > 0 {
			return bytes.ToLower(text)
		}
		if analysis.UpperCase && len(text) > 0 {
			return bytes.ToUpper(text)
		}
		return text
	}
	if analysis.UpperCase {
		text = cases.Upper(language.Und).Bytes(text)
	}
	if analysis.FoldCase {
		text = cases.Lower(language.Und).Bytes(text)
	}
	if analysis.Normalize {
		text = norm.NFC.Bytes(text)
	}
	if analysis.ASCII {
		text = foldToASCII(text)
	}
	return text
}
