package integration

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

// isField also holds for an element of a field, and for what a field points to.
func isField(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		return true
	case *ast.IndexExpr:
		return isField(e.X)
	case *ast.StarExpr:
		return isField(e.X)
	default:
		return false
	}
}

func assignsField(s ast.Stmt) bool {
	switch s := s.(type) {
	case *ast.AssignStmt:
		return slices.ContainsFunc(s.Lhs, isField)
	case *ast.IncDecStmt:
		return isField(s.X)
	default:
		return false
	}
}

// hidesEffect reports an if, for or switch whose header assigns to a field, or begins with a call made for its effect.
// A reader takes a header for a question, and would miss that it changes something.
func hidesEffect(node ast.Node) bool {
	var first, post ast.Stmt
	switch node := node.(type) {
	case *ast.IfStmt:
		first = node.Init
	case *ast.SwitchStmt:
		first = node.Init
	case *ast.TypeSwitchStmt:
		first = node.Init
	case *ast.ForStmt:
		first, post = node.Init, node.Post
	case *ast.RangeStmt:
		return isField(node.Key) || isField(node.Value)
	}
	_, isCall := first.(*ast.ExprStmt)
	return isCall || assignsField(first) || assignsField(post)
}

// hiddenEffects reads the file itself if source is nil.
func hiddenEffects(t *testing.T, file string, source any) (found []token.Position) {
	t.Helper()
	positions := token.NewFileSet()
	parsed, err := parser.ParseFile(positions, file, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(parsed) {
		if hidesEffect(node) {
			found = append(found, positions.Position(node.Pos()))
		}
	}
	return found
}

func TestHeadersHideNoEffects(t *testing.T) {
	files := 0
	err := fs.WalkDir(os.DirFS(".."), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && file != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		if strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
			files++
			for _, position := range hiddenEffects(t, "../"+file, nil) {
				t.Errorf("%s: give the header's assignment or call a line of its own", position)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}

func TestHiddenEffectsAreSeen(t *testing.T) {
	for statement, want := range map[string]int{
		"if s.db, err = open(); err != nil {}":   1,
		"if s.count++; full {}":                  1,
		"if s.items[i] = v; full {}":             1,
		"if a {} else if s.step(); done {}":      1,
		"switch s.head = nil; {}":                1,
		"switch s.step(); v.(type) {}":           1,
		"for it.First(); it.Valid(); {}":         1,
		"for ; more; s.rest = s.rest[1:] {}":     1,
		"for _, s.item = range items {}":         1,
		"if err := s.open(); err != nil {}":      0,
		"if n, err = s.read(); err != nil {}":    0,
		"for i := 0; i < s.count; i++ { s.n++ }": 0,
		"for range s.items {}":                   0,
	} {
		if got := len(hiddenEffects(t, "case.go", "package p; func f() { "+statement+" }")); got != want {
			t.Errorf("%s: found %d, not %d", statement, got, want)
		}
	}
}
