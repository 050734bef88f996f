package text

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func TestReadAll(t *testing.T) {
	for saved, want := range map[string]string{
		"":                      "",
		"a":                     "a",
		"é\r\n":                 "é\r\n",
		"\uFEFFé\uFEFF":         "é\uFEFF",
		"\xff\xfe\xe9\x00a\x00": "éa",
		"\xfe\xff\x00\xe9\x00a": "éa",
		"Zo\xeb":                "Zo\xeb",
		"\xfe\xed\xfe\xed":      "\xfe\xed\xfe\xed", // a Java keystore
	} {
		got, err := ReadAll(iotest.OneByteReader(strings.NewReader(saved)), len(want))
		if string(got) != want || err != nil {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}

func TestErrorsNameTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "script")
	if _, err := ReadFile(path, 20); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("a missing file: %v", err)
	}
	if err := os.WriteFile(path, make([]byte, 21), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadFile(path, 20); err == nil || err.Error() != path+": it is larger than 20 B" {
		t.Errorf("a long file: %v", err)
	}
}
