package cqlsh

import (
	"context"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/cassd/cassd/server/node"
)

const startingSchema = `CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
	CREATE TABLE ks.people (id int PRIMARY KEY, name text, score double);`

// fixture is a server with the schema, and an empty folder that is both the current one and the home.
type fixture struct {
	testing.TB
	server *node.Node
	env    map[string]string
}

func newFixture(t testing.TB, config node.Config) *fixture {
	t.Chdir(t.TempDir())
	home, _ := os.Getwd()
	t.Setenv("HOME", home)
	config.Memory, config.CacheBytes = true, 32<<20
	f := &fixture{TB: t}
	var err error
	f.server, err = node.Start(config)
	f.must(err)
	t.Cleanup(func() { f.must(f.server.Close()) })
	f.must(f.server.RunCQL(t.Context(), "schema", startingSchema))
	host, port, _ := net.SplitHostPort(f.server.Addr())
	f.env = map[string]string{"CQLSH_HOST": host, "CQLSH_PORT": port}
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(path, text string) { f.must(os.WriteFile(path, []byte(text), 0o600)) }

func (f *fixture) read(path string) string {
	f.Helper()
	text, err := os.ReadFile(path)
	f.must(err)
	return string(text)
}

func (f *fixture) load(cqlshrc string) (Options, error) {
	return LoadOptions(cqlshrc, Defaults{Getenv: func(name string) string { return f.env[name] }, Warn: func(line string) { f.Log(line) }})
}

func (f *fixture) options() Options {
	options, err := f.load("")
	f.must(err)
	options.Keyspace = "ks"
	return options
}

// screen takes both the output and the errors.
type screen struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.Write(p)
}

type outcome struct {
	testing.TB
	text string
	code int
}

func uninterrupted() (context.Context, context.CancelFunc) {
	return context.WithCancel(context.Background())
}

// run gives the shell its standard input.
func (f *fixture) run(input string, changes ...func(*Options)) outcome {
	options := f.options()
	for _, change := range changes {
		change(&options)
	}
	f.must(options.Check())
	var shown screen
	code := Run(options, Console{In: strings.NewReader(input), Out: &shown, Err: &shown, Interruptible: uninterrupted})
	return outcome{f.TB, shown.text.String(), code}
}

// expect checks the exit code, and that the phrases were printed in that order.
func (o outcome) expect(code int, phrases ...string) outcome {
	o.Helper()
	if o.code != code {
		o.Fatalf("exit code %d, not %d:\n%s", o.code, code, o.text)
	}
	rest := o.text
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			o.Fatalf("%q is missing or out of order:\n%s", phrase, o.text)
		}
	}
	return o
}

func (o outcome) without(phrase string) {
	o.Helper()
	if strings.Contains(o.text, phrase) {
		o.Fatalf("%q was printed:\n%s", phrase, o.text)
	}
}

func (f *fixture) same(got, want string) {
	f.Helper()
	if got != want {
		f.Fatalf("\ngot  %q\nwant %q", got, want)
	}
}
