package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestASecretIsReadAsBytes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	for saved, want := range map[string]string{
		"\uFEFF secret\r\n": "secret",
		"\xff\xfe\x01\xd8":  "\xff\xfe\x01\xd8",
		"\xfe\xff\xd8\x02":  "\xfe\xff\xd8\x02",
	} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readSecret(path); err != nil || string(got) != want {
			t.Errorf("%q is read as %q, %v", saved, got, err)
		}
	}
}
