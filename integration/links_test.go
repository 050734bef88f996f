package integration

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	markdownFence   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	markdownCode    = regexp.MustCompile("`[^`]*`")
	markdownLink    = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)`)
	urlScheme       = regexp.MustCompile(`^[a-z]+:`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	// GitHub makes a heading's anchor by dropping these, and putting a hyphen for each space.
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// readMarkdown returns the text of each Markdown file, without its blocks of code.
func readMarkdown(t *testing.T, tree fs.FS) map[string]string {
	t.Helper()
	pages := map[string]string{}
	err := fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", ".venv", "node_modules", "testdata", "dist"}, entry.Name()) {
			return fs.SkipDir
		}
		if path.Ext(file) != ".md" {
			return nil
		}
		text, err := fs.ReadFile(tree, file)
		pages[file] = markdownFence.ReplaceAllString(string(text), "")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func anchorsOf(page string) (anchors []string) {
	seen := map[string]int{}
	for _, match := range markdownHeading.FindAllStringSubmatch(page, -1) {
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(strings.TrimSpace(match[1])), ""), " ", "-")
		if repeats := seen[anchor]; repeats > 0 {
			anchors = append(anchors, fmt.Sprintf("%s-%d", anchor, repeats))
		} else {
			anchors = append(anchors, anchor)
		}
		seen[anchor]++
	}
	return anchors
}

// checkLinks returns the relative links that lead nowhere, and how many there are in all.
func checkLinks(t *testing.T, tree fs.FS) (broken []string, total int) {
	t.Helper()
	pages := readMarkdown(t, tree)
	for file, page := range pages {
		for _, match := range markdownLink.FindAllStringSubmatch(markdownCode.ReplaceAllString(page, ""), -1) {
			if urlScheme.MatchString(match[1]) {
				continue
			}
			total++
			relative, anchor, _ := strings.Cut(match[1], "#")
			target := file
			if relative != "" {
				target = path.Join(path.Dir(file), relative)
			}
			if _, err := fs.Stat(tree, target); err != nil || anchor != "" && !slices.Contains(anchorsOf(pages[target]), anchor) {
				broken = append(broken, file+": "+match[1])
			}
		}
	}
	slices.Sort(broken)
	return broken, total
}

func TestLinksResolve(t *testing.T) {
	broken, total := checkLinks(t, os.DirFS(".."))
	for _, where := range broken {
		t.Errorf("%s leads nowhere", where)
	}
	if total == 0 {
		t.Error("found no links")
	}
}

func TestBrokenLinksAreSeen(t *testing.T) {
	broken, _ := checkLinks(t, fstest.MapFS{
		"a.md": {Data: []byte("# Top\n[good](docs/b.md#cassandras-yaml) [good](docs/b.md#twice-1) [good](#top)\n" +
			"[web](https://example.org/x) `[code](nowhere.md)` [no file](b.md) [no heading](#bottom) [a comment](docs/b.md#comment)\n")},
		"docs/b.md": {Data: []byte("## Cassandra's `yaml`\r\n## Twice\n## Twice\n```sh\n# comment\n```\n" +
			"[good](../a.md) [no\nfile](a.md)\n")},
	})
	want := []string{"a.md: #bottom", "a.md: b.md", "a.md: docs/b.md#comment", "docs/b.md: a.md"}
	if !slices.Equal(broken, want) {
		t.Errorf("got %q, want %q", broken, want)
	}
}
