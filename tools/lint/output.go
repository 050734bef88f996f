package lint

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize/english"
)

// WriteText prints each finding after FILE:LINE, which editors can follow, and then the totals.
func (r Report) WriteText(w io.Writer) error {
	var out strings.Builder
	for _, f := range r.Findings {
		out.WriteString(printable(fmt.Sprintf("%s:%d: %s: %s", f.File, f.Line, f.Rule, f.Problem)) + "\n")
		if f.Remedy != "" {
			for line := range strings.SplitSeq(f.Remedy, "\n") {
				out.WriteString("    " + printable(line) + "\n")
			}
		}
		out.WriteString("\n")
	}
	out.WriteString(english.Plural(len(r.Findings), "finding", "") + " in " + english.Plural(r.Statements, "statement", ""))
	if r.Unchecked > 0 {
		fmt.Fprintf(&out, " (%d not checked)", r.Unchecked)
	}
	_, err := fmt.Fprintln(w, out.String())
	return err
}

// printable keeps a file's text from steering the terminal, and shows a stray character that caused a refusal.
func printable(text string) string {
	var out strings.Builder
	for _, c := range text {
		switch {
		case c == '\n' || c == '\t':
			out.WriteByte(' ')
		case unicode.IsPrint(c):
			out.WriteRune(c)
		default:
			fmt.Fprintf(&out, "<%U>", c)
		}
	}
	return out.String()
}

// WriteJSON prints the report as one object.
func (r Report) WriteJSON(w io.Writer) error {
	r.Findings = append([]Finding{}, r.Findings...)
	return encode(w, r)
}

func encode(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// WriteSARIF prints SARIF 2.1.0, which code review tools show beside the lines.
func (r Report) WriteSARIF(w io.Writer) error {
	type object = map[string]any
	rules, results, seen := []object{}, []object{}, []string{}
	for _, f := range r.Findings {
		if !slices.Contains(seen, f.Rule) {
			rules, seen = append(rules, object{"id": f.Rule}), append(seen, f.Rule)
		}
		level := "warning"
		if slices.Contains([]string{Refused, NoJoins, RelationalSchema}, f.Rule) {
			level = "error"
		}
		results = append(results, object{
			"ruleId": f.Rule, "level": level, "message": object{"text": strings.TrimSpace(f.Problem + "\n" + f.Remedy)},
			"locations": []object{{"physicalLocation": object{
				"artifactLocation": object{"uri": uriOf(f.File)}, "region": object{"startLine": f.Line},
			}}},
		})
	}
	return encode(w, object{"version": "2.1.0", "runs": []object{{
		"tool": object{"driver": object{"name": "cassd lint", "rules": rules}}, "results": results,
	}}})
}

func uriOf(file string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if filepath.IsAbs(file) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
