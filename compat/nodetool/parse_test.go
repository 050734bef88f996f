package nodetool

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatTheNodeIsSent(t *testing.T) {
	for line, want := range map[string]string{
		"":                                      "help --",
		"status --help":                         "help -- status",
		"-h a -u ann status -pw secret ks":      "status -- ks",
		"-Da=b snapshot -Dc -t -Dd x -- -De ks": "snapshot -t x -- ks",
		"-u ann -pw -Dsecret status ":           "status --",
		"cfstats -H ks":                         "tablestats -H -- ks",
		"snapshot --tag=x ks":                   "snapshot -t x -- ks",
		"repair -dc a --in-dc b":                "repair -dc a,b --",
		"getendpoints ks t -5":                  "getendpoints -- ks t -5",
		"getendpoints -pp ks t -- --password":   "getendpoints -pp -- ks t --password",
	} {
		call, err := Parse(withoutProperties(strings.Split(line, " ")))
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		if got := strings.Join(call.forNode(), " "); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestBadUsageIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		"nonsense":           "the command 'nonsense' is not supported",
		"import -q ks t dir": "'import' is not supported by cassd: it cannot read SSTables",
		"status --tag x":     "the option '--tag' is not supported here",
		"info --tokens=no":   "takes no value",
		"snapshot -t":        "Required values for option '-t'",
		"status a b":         "Found unexpected parameters: [b]",
	} {
		_, err := Parse(strings.Fields(line))
		if got := Conclude("", err); got.Exit != 1 || got.Stderr != "" || !strings.Contains(got.Stdout, want) {
			t.Errorf("%q: got %+v", line, got)
		}
	}
}

func TestPasswordFilesAsPeopleSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "passwords")
	call, err := Parse([]string{"-u", "a", "-pwf", path, "status"})
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{"b c\n\na x", "\uFEFFa\tx\r\n", "\xff\xfea\x00 \x00x\x00"} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := call.password(); got != "x" || err != nil {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}
