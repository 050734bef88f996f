package cqlsh

import (
	"bufio"
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/cassd/cassd/server/node"
)

func inUTF16(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

// asSaved returns a text as various editors save it.
func asSaved(text string) map[string]string {
	return map[string]string{
		"CR LF": strings.ReplaceAll(text, "\n", "\r\n"), "CR": strings.ReplaceAll(text, "\n", "\r"), "BOM": "\uFEFF" + text,
		"UTF-16": inUTF16(text), "no last line end": strings.TrimSuffix(text, "\n"), "blank lines at the end": text + "\n  \n",
	}
}

func TestScriptsAsPeopleSaveThem(t *testing.T) {
	f := newFixture(t, node.Config{})
	const script = "-- People\nINSERT INTO people (id, name)\nVALUES (1, 'Zoë; Ann');\nEXPAND ON\nSELECT name FROM people;\nCONSISTENCY\n"
	want := f.run(script).expect(0, "name | Zoë; Ann", "Current consistency").text
	for name, text := range asSaved(script) {
		f.write("script.cql", text)
		if got := f.run("", func(o *Options) { o.File = "script.cql" }); got.text != want || got.code != 0 {
			t.Errorf("%s:\n%s", name, got.text)
		}
	}
	f.run("INSERT INTO people (id, name) VALUES (1, 'Zo\xeb');").expect(ExitFailed, "not UTF-8")
}

func TestAStatementCutShortIsNotRun(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.run("INSERT INTO people (id) VALUES (1);\nTRUNCATE people").expect(ExitFailed, "Incomplete statement at end of file")
	f.run("", func(o *Options) { o.Execute = "SELECT id FROM people -- needs no semicolon" }).expect(0, "(1 rows)")
}

func TestPrompts(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.env["CQLSH_PROMPT"] = "staging"
	f.run("INSERT INTO people (id) VALUES (1); INSERT INTO people (id) VALUES (2); INSERT INTO people (id) VALUES (3);\n"+
		"PAGING 1\nSELECT id -- the key\nFROM people;\n\nq\nSELECT * FROM absent;\nALTER ROLE r WITH PASSWORD = 'x';\nHISTORY 4\n",
		func(o *Options) { o.TTY = true },
	).expect(0, "Connected to Test Cluster", "staging\ncqlsh:ks> ", "      ... ", " 1\n", "---MORE---", " 2\n", "---MORE---",
		"InvalidRequest", "PAGING 1\nSELECT id FROM people;\n").without("rows)")
}

func TestHistoryFile(t *testing.T) {
	f := newFixture(t, node.Config{})
	var first, second, unsaved history
	f.must(first.open("new/history", true))
	for _, entry := range []string{"USE ks;", "LOGIN ann 'secret'", "alter role ann with password = 'secret';", "SELECT 'password';"} {
		f.must(first.add(entry))
	}
	f.must(unsaved.open("new/history", false))
	f.must(unsaved.add("EXIT"))
	f.must(second.open("new/history", true))
	f.same(strings.Join(second.entries, "|"), "USE ks;|SELECT 'password';")
}

func TestTracing(t *testing.T) {
	f := newFixture(t, node.Config{})
	traced := f.run("TRACING ON\nSELECT * FROM people;").expect(0, "(0 rows)", "Tracing session: ", "source_elapsed", "Request complete")
	id := regexp.MustCompile(`Tracing session: (\S+)`).FindStringSubmatch(traced.text)[1]
	f.run("SHOW SESSION "+id).expect(0, id, "Execute CQL3 query", "Request complete")
	f.run("TRACING ON\nSELECT * FROM system_traces.events LIMIT 1;").expect(0, "(1 rows)").without("Tracing session")
	f.run("SHOW SESSION 50554d6e-29bb-11e5-b345-feff819cdc9f").expect(ExitFailed, "wasn't found")
}

func TestCaptureEnds(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.run("CAPTURE 'out'\nSELECT id FROM people;\nCAPTURE OFF\nSELECT name FROM people;\nCAPTURE OFF").
		expect(ExitFailed, " name\n", "Not currently capturing").without(" id\n")
	f.same(f.read("out"), "\n id\n----\n\n\n(0 rows)\n")
}

func TestHelp(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.run("help\nHELP copy\n? CREATE_TABLE\n").expect(0, "CAPTURE", "ERRFILE", "CREATE TABLE")
	f.run("HELP me").expect(ExitFailed, "No help on me")
}

func TestSourceHasADepth(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.write("loop.cql", "SOURCE 'loop.cql'")
	f.run("SOURCE '~/loop.cql'").expect(0, "nested more than 32 deep")
}

func TestLogins(t *testing.T) {
	f := newFixture(t, node.Config{Auth: true})
	as := func(user, password string) func(*Options) {
		return func(o *Options) { o.Username, o.Password = user, password }
	}
	f.run("").expect(ExitCannotStart, "Connection error", "Remote end requires authentication")
	f.run("", as("cassandra", "wrong")).expect(ExitCannotStart, "AuthenticationFailed", "Bad credentials")
	f.run("", as("cassandra", "")).expect(ExitCannotStart, "cannot ask for the password")
	f.run("CREATE ROLE ann WITH LOGIN = true AND PASSWORD = 'it''s #1';\nLOGIN ann 'wrong'\nSELECT * FROM people;\n"+
		"LOGIN ann 'it''s #1'\nSELECT * FROM people;", as("cassandra", "cassandra"),
	).expect(ExitFailed, "Bad credentials", "(0 rows)", "Unauthorized", "User ann")

	f.must(os.Mkdir(".cassandra", 0o700))
	f.write(".cassandra/credentials", "[PlainTextAuthProvider]\nusername = ann\npassword = it's #1\n")
	f.run("LIST ROLES;").expect(0, "ann", "(1 rows)")
	f.must(os.Chmod(".cassandra/credentials", 0o644))
	f.run("").expect(ExitCannotStart, "other users can read it")
}

func TestTLS(t *testing.T) {
	// The standard library's test server comes with a certificate that is its own authority.
	donor := httptest.NewUnstartedServer(nil)
	donor.StartTLS()
	donor.Close()
	pair := donor.TLS.Certificates[0]
	key, _ := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	write := func(kind string, contents []byte) string {
		path := t.TempDir() + "/file.pem"
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: contents}), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	files := node.TLSFiles{Certificate: write("CERTIFICATE", pair.Certificate[0]), Key: write("PRIVATE KEY", key)}
	f := newFixture(t, node.Config{TLS: files})
	ssl := func(o *Options) { o.SSL = true }
	f.run("").expect(ExitCannotStart, "does the server expect TLS?")
	f.run("", ssl).expect(ExitCannotStart, "SSL_CERTFILE")
	f.env["SSL_CERTFILE"] = files.Certificate
	f.run("SELECT * FROM people;", ssl).expect(0, "(0 rows)")

	// With its public key changed, the certificate vouches for another server.
	other := append([]byte(nil), pair.Certificate[0]...)
	other[bytes.Index(other, donor.Certificate().RawSubjectPublicKeyInfo)+100]++
	f.env["SSL_CERTFILE"] = write("CERTIFICATE", other)
	f.run("", ssl).expect(ExitCannotStart, "unknown authority")
	f.env["SSL_VALIDATE"] = "false"
	f.run("", ssl).expect(0)
}

func TestSettings(t *testing.T) {
	f := newFixture(t, node.Config{})
	const settings = "# Mine\n[Connection]\nHostname = db.example\nport: 9142\n\n[ui]\n  color = on\n"
	f.env = nil
	for name, text := range asSaved(settings) {
		f.write("rc", text)
		if o, err := f.load("rc"); err != nil || o.Host != "db.example" || o.Port != "9142" || !o.Color {
			t.Errorf("%s: %+v, %v", name, o, err)
		}
	}
	f.env = map[string]string{"CQLSH_HOST": "wins.example"}
	for _, path := range []string{"rc", "absent"} {
		o, err := f.load(path)
		f.must(err)
		f.same(o.Host, "wins.example")
	}
	for text, phrase := range map[string]string{
		"[ui]\ncolor = purple":         `color in [ui] is "purple"`,
		"[ui]\ntimezone = Mars":        "a name such as",
		"[connection]\ntimeout = soon": "a whole number",
		"port = 1":                     "must stand under the name of its section",
		"[ui\n":                        "unclosed section",
		"[auth_provider]\nclassname = SaslProvider": "no other kind of login",
	} {
		f.write("rc", text)
		if _, err := f.load("rc"); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// connected returns a shell that is ready for statements, and what it has printed.
func (f *fixture) connected() (*shell, *screen) {
	options, shown := f.options(), new(screen)
	s := newShell(&options, Console{In: strings.NewReader("")}, &printer{out: bufio.NewWriter(shown), err: shown})
	f.must(s.connect())
	f.Cleanup(func() { f.must(s.close()) })
	return s, shown
}

func TestTheSessionOutlivesARestart(t *testing.T) {
	f := newFixture(t, node.Config{})
	s, shown := f.connected()
	f.must(f.server.Close())
	s.runText("SELECT * FROM people")
	newFixture(t, node.Config{Listen: f.server.Addr()})
	s.runText("SELECT * FROM people")
	outcome{TB: t, text: shown.text.String()}.expect(0, "NoHostAvailable", "(0 rows)")
}

func TestAServerThatDoesNotAnswer(t *testing.T) {
	f := newFixture(t, node.Config{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	defer func() { _ = listener.Close() }()
	go func() {
		if socket, err := listener.Accept(); err == nil {
			_, _ = io.Copy(io.Discard, socket)
			_ = socket.Close()
		}
	}()
	_, f.env["CQLSH_PORT"], _ = net.SplitHostPort(listener.Addr().String())
	f.run("", func(o *Options) { o.ConnectSeconds = 1 }).expect(ExitCannotStart, "Unable to connect to any servers", "in time")
}
