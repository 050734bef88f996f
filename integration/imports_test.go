package integration

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/cassd/cassd/"

// layers is the order of docs/architecture.md: a package imports only those below it. The packages of a layer that ends
// in a slash may import each other, and a layer's helpers in its own internal folder count as that layer.
var layers = []string{
	"integration/",
	"cmd/cassd",
	"cassdtest",
	"server/initdb",
	"server/node",
	"server/admin",
	"server/console",
	"server/controls",
	"tools/lint",
	"tools/datacopy",
	"compat/",
	"frontend/proxy",
	"frontend",
	"frontend/activity",
	"frontend/faults",
	"frontend/client",
	"frontend/wire",
	"cql",
	"cql/advisor",
	"cql/auth",
	"cql/describe",
	"cql/ddl",
	"cql/write",
	"cql/read",
	"cql/where",
	"cql/expr",
	"cql/function",
	"cql/backend",
	"cql/request",
	"cql/guardrail",
	"cql/resultset",
	"cql/trace",
	"cql/syntax",
	"ring",
	"ring/repair",
	"ring/hints",
	"ring/membership",
	"ring/consensus",
	"ring/duty",
	"ring/replica",
	"ring/rpc/",
	"ring/paxos",
	"ring/meta",
	"ring/placement",
	"ring/localtable",
	"engine",
	"engine/codec",
	"engine/internal/record",
	"engine/filter",
	"engine/mutation",
	"engine/schema",
	"engine/value/",
	"internal/loglevel",
	"internal/pemfile",
	"internal/text",
	"internal/migration",
	"internal/packed",
	"internal/measure",
	"internal/protocol",
	"internal/clock",
	"internal/failure",
}

// floors is the order of the top-level folders. No import runs upwards between them.
var floors = []string{"integration", "cmd", "cassdtest", "server", "tools", "compat", "frontend", "cql", "ring", "engine", "internal"}

func floorOf(pkg string) int {
	folder, _, _ := strings.Cut(pkg, "/")
	return slices.Index(floors, folder)
}

func TestEachFolderIsOneFloor(t *testing.T) {
	for i, layer := range layers {
		if floorOf(layer) < 0 || i > 0 && floorOf(layer) < floorOf(layers[i-1]) {
			t.Errorf("%s is not on the floor of its folder", layer)
		}
	}
}

func layerOf(pkg string) int {
	if !slices.Contains(layers, pkg) {
		pkg, _, _ = strings.Cut(pkg, "/internal/")
	}
	return slices.IndexFunc(layers, func(layer string) bool {
		return pkg == layer || strings.HasSuffix(layer, "/") && strings.HasPrefix(pkg+"/", layer)
	})
}

// leaves are what a program needs to speak the protocol. They import only each other.
var leaves = []string{"frontend/client", "frontend/wire", "cql/resultset", "cql/syntax", "engine/value", "internal"}

func isLeaf(pkg string) bool {
	return slices.ContainsFunc(leaves, func(leaf string) bool { return strings.HasPrefix(pkg+"/", leaf+"/") })
}

// importFault says what is wrong with an import, if anything. A test may import upwards, to start a whole server.
func importFault(file, imported string) string {
	own := layerOf(path.Dir(file))
	pkg, isOurs := strings.CutPrefix(imported, module)
	switch {
	case own < 0:
		return "its package has no place in layers"
	case strings.HasPrefix(imported, "github.com/cockroachdb/pebble") && layers[own] != "engine" && layers[own] != "engine/internal/record":
		return "only engine may import Pebble"
	case isOurs && layerOf(pkg) < own && !strings.HasSuffix(file, "_test.go"):
		return "that package is not below its own"
	case isOurs && isLeaf(path.Dir(file)) && !isLeaf(pkg) && !strings.HasSuffix(file, "_test.go"):
		return "the codec and the client must not reach the store or the ring"
	default:
		return ""
	}
}

func TestImportsGoDownwards(t *testing.T) {
	tree, imports := os.DirFS(".."), 0
	must(t, fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && file != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		if path.Ext(file) != ".go" {
			return nil
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), "../"+file, nil, parser.ImportsOnly)
		must(t, err)
		for _, spec := range parsed.Imports {
			imports++
			if fault := importFault(file, strings.Trim(spec.Path.Value, `"`)); fault != "" {
				t.Errorf("%s imports %s: %s", file, spec.Path.Value, fault)
			}
		}
		return nil
	}))
	if imports == 0 {
		t.Fatal("found no source")
	}
}

func TestImportFaultsAreSeen(t *testing.T) {
	for file, imported := range map[string]string{
		"engine/scan.go":               module + "ring",
		"engine/internal/record/a.go":  module + "cql/syntax",
		"frontend/wire/call.go":        module + "ring/placement",
		"cql/resultset/resultset.go":   module + "engine",
		"cql/read/plan.go":             module + "cql/write",
		"ring/ring_test.go":            "github.com/cockroachdb/pebble/v2/vfs",
		"engine/mutation/row.go":       "github.com/cockroachdb/pebble/v2",
		"internal/unheard/of/thing.go": "fmt",
	} {
		if importFault(file, imported) == "" {
			t.Errorf("%s may import %s", file, imported)
		}
	}
}
