package differential

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cassd/cassd/server/node"
)

func readScripts(t *testing.T, folder string) map[string]*Case {
	paths, err := filepath.Glob(filepath.Join("testdata", folder, "*.txt"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts in %s: %v", folder, err)
	}
	scripts := map[string]*Case{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			scripts[strings.TrimSuffix(filepath.Base(path), ".txt")], err = ParseScript(string(text))
		}
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
	}
	return scripts
}

func eachReplay(t *testing.T, folder string, check func(t *testing.T, name string, script *Case, differences []*Difference)) {
	cassd := start(t, node.Config{Memory: true})
	for name, script := range readScripts(t, folder) {
		t.Run(name, func(t *testing.T) {
			differences, err := Replay(script, cassd)
			if err != nil {
				t.Fatal(err)
			}
			check(t, name, script, differences)
		})
	}
}

func TestMendedDifferencesStayMended(t *testing.T) {
	eachReplay(t, "mended", func(t *testing.T, _ string, _ *Case, differences []*Difference) {
		for _, difference := range differences {
			t.Errorf("%s\n%s", difference.Step().Text, difference.Answers())
		}
	})
}

func isBug(name string) bool {
	return slices.ContainsFunc(Bugs(), func(bug Bug) bool { return bug.Name == name })
}

func TestKnownDifferencesAreAsRecorded(t *testing.T) {
	eachReplay(t, "known", func(t *testing.T, name string, script *Case, differences []*Difference) {
		for _, difference := range differences {
			step := difference.Step()
			if !step.own.agreesWith(difference.Got) {
				t.Errorf("%s: cassd's answer is not the recorded one\n%s", step.Text, difference.Answers())
			}
			if bug := difference.CassandraBug(); isBug(name) && bug != name {
				t.Errorf("%s: the tester takes this for %q", step.Text, bug)
			}
		}
		known := slices.DeleteFunc(slices.Clone(script.Steps), func(step Step) bool { return step.own == nil })
		if len(known) == 0 || len(differences) != len(known) {
			t.Errorf("%d answers differ, and %d are known to", len(differences), len(known))
		}
	})
}

var documentedName = regexp.MustCompile("(?m)^\\| `([a-z0-9]+(?:-[a-z0-9]+)+)` \\|")

func TestCompatibilityPageListsTheKnownDifferences(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/compatibility.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]bool{}
	for _, row := range documentedName.FindAllStringSubmatch(string(page), -1) {
		documented[row[1]] = true
	}
	scripts, names := readScripts(t, "known"), maps.Clone(documented)
	for name := range scripts {
		names[name] = true
	}
	for _, bug := range Bugs() {
		names[bug.Name] = true
	}
	for name := range names {
		if !documented[name] {
			t.Errorf("docs/reference/compatibility.md does not list %s", name)
		}
		if scripts[name] == nil {
			t.Errorf("testdata/known has no script for %s", name)
		}
	}
}
