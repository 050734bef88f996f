package cassdtest_test

import (
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/cassdtest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMistakesFailTheTestThatMadeThem(t *testing.T) {
	server := cassdtest.Start(t)
	expectMistakes(t, map[string]func(cassdtest.TB){
		"WithCQL script 2:3: table carts does not exist": func(t cassdtest.TB) {
			cassdtest.Start(t, cassdtest.WithCQL(schema), cassdtest.WithCQL("-- it's gone\nDROP TABLE shop.carts;\nTRUNCATE shop.carts"))
		},
		"Checkpoint 'dropped' does not exist": func(t cassdtest.TB) {
			server.Checkpoint(t, "dropped")
			server.DropCheckpoint(t, "dropped")
			server.Restore(t, "dropped")
		},
		"name of a checkpoint": func(t cassdtest.TB) { server.Checkpoint(t, "") },
		"cannot go back":       func(t cassdtest.TB) { server.AdvanceClock(t, -time.Second) },
		"unknown error 'slow'": func(t cassdtest.TB) { server.Inject(t, cassdtest.Fault{Pattern: "x", Error: "slow"}) },
	})
}

func expectMistakes(t *testing.T, mistakes map[string]func(cassdtest.TB)) {
	for phrase, mistake := range mistakes {
		t.Run(phrase, func(t *testing.T) {
			inner := new(exampleT)
			defer inner.end()
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, phrase) {
					t.Errorf("got %s", got)
				}
			}()
			mistake(inner)
		})
	}
}

func TestAFaultEndsWithItsTest(t *testing.T) {
	server := cassdtest.Start(t, cassdtest.WithCQL(schema))
	session := connect(t, server)
	t.Run("faulty", func(t *testing.T) {
		server.Inject(t, cassdtest.Fault{Pattern: "carts", Error: "overloaded", Times: 1})
		server.Inject(t, cassdtest.Fault{Pattern: "carts", Error: "unavailable"})
		for _, phrase := range []string{"overloaded", "Cannot achieve", "Cannot achieve"} {
			if err := session.Query("SELECT * FROM shop.carts").Exec(); err == nil || !strings.Contains(err.Error(), phrase) {
				t.Errorf("got %v, want %q", err, phrase)
			}
		}
	})
	if count := countCarts(t, session); count != 1 {
		t.Errorf("got %d carts", count)
	}
}

// processState is what a library could change behind its host's back.
func processState(t *testing.T) string {
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(samples)
	dir, err := os.Getwd()
	must(t, err)
	return fmt.Sprintf("%v %s %d %d %d %p %p %d", os.Environ(), dir, samples[0].Value.Uint64(), samples[1].Value.Uint64(),
		runtime.GOMAXPROCS(0), slog.Default(), log.Writer(), log.Flags())
}

// goroutines returns the stack of each goroutine, by its number.
func goroutines() map[string]string {
	buffer, stacks := make([]byte, 4<<20), map[string]string{}
	for stack := range strings.SplitSeq(string(buffer[:runtime.Stack(buffer, true)]), "\n\n") {
		stacks[strings.Fields(stack)[1]] = stack
	}
	return stacks
}

func TestAServerLeavesNothingBehind(t *testing.T) {
	expectNothingLeft(t, func(inner cassdtest.TB) string {
		server := cassdtest.Start(inner, cassdtest.WithCQL(schema+"CREATE INDEX ON shop.carts (item)"))
		session := connect(inner, server)
		server.Checkpoint(inner, "seeded")
		execute(inner, session, "INSERT INTO shop.carts (id) VALUES (2) USING TTL 1")
		server.AdvanceClock(inner, 1000*time.Hour)
		server.Restore(inner, "seeded")
		return server.Addr()
	})
}

// expectNothingLeft ends an inner test while a client is connected to the address that it returns.
func expectNothingLeft(t *testing.T, use func(inner cassdtest.TB) string) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("TMPDIR", dir)
	t.Setenv("HOME", dir)
	state, running := processState(t), goroutines()

	inner := new(exampleT)
	address := use(inner)
	idle, err := net.Dial("tcp", address)
	must(t, err)
	defer func() { must(t, idle.Close()) }()
	if during := processState(t); during != state {
		t.Errorf("the process changed from\n%s\nto\n%s", state, during)
	}
	inner.end()

	if files, err := os.ReadDir(dir); err != nil || len(files) > 0 {
		t.Errorf("files are left: %v, %v", files, err)
	}
	listener, err := net.Listen("tcp", address)
	must(t, err)
	must(t, listener.Close())
	// A goroutine that has been waited for may not yet have returned, and gocql waits for none of its own.
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(time.Millisecond) {
		left := goroutines()
		for id := range running {
			delete(left, id)
		}
		if len(left) == 0 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("goroutines are left: %v", left)
		}
	}
}

func TestImportingRegistersNothing(t *testing.T) {
	flag.VisitAll(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			t.Errorf("the flag %s is defined", f.Name)
		}
	})
	// Pebble imports expvar, which adds /debug/vars whatever we do.
	for _, path := range []string{"/debug/pprof/", "/debug/requests", "/metrics", "/healthz"} {
		if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, path, nil)); pattern != "" {
			t.Errorf("%s is served", pattern)
		}
	}
}

// TestFromAnotherModule joins the two in a workspace, which needs no network and compiles none of cassd again.
func TestFromAnotherModule(t *testing.T) {
	root, err := filepath.Abs("..")
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/consumer")))
	var output []byte
	for _, args := range [][]string{
		{"mod", "init", "example.com/consumer"},
		{"work", "init", ".", root},
		{"test", "-v", "-parallel=20", "-timeout=2m", "-vet=off"},
	} {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir = dir
		if output, err = command.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, output)
		}
	}
	if passed := strings.Count(string(output), "--- PASS: TestOwnServer/"); passed != 20 {
		t.Errorf("%d tests passed:\n%s", passed, output)
	}
}

func BenchmarkStart(b *testing.B) {
	for name, run := range map[string]func(*exampleT){
		"empty":       func(t *exampleT) { cassdtest.Start(t) },
		"with schema": func(t *exampleT) { cassdtest.Start(t, cassdtest.WithCQL(schema)) },
		"to first row": func(t *exampleT) {
			countCarts(t, connect(t, cassdtest.Start(t, cassdtest.WithCQL(schema))))
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				t := new(exampleT)
				run(t)
				t.end()
			}
		})
	}
}
