package image

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func javaFiles(t *testing.T, files map[string]string) JavaFiles {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	folder := t.TempDir()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	return JavaFiles{Folder: folder, Originals: "../../container", Environment: []string{"PATH=" + os.Getenv("PATH")}, Output: io.Discard}
}

func TestJavaFilesAsPeopleSaveThem(t *testing.T) {
	const script = "JMX_PORT=7200\nJVM_OPTS=\"$JVM_OPTS -Dc=$JMX_PORT\"\nexport CASSD_DC='a b'\necho noise\n[ 1 = 2 ] && echo never\n"
	const options = "# -Dno=1\n\n  -Xmx1G\n-Db=2\n"
	for name, save := range map[string]func(string) string{
		"plain":            func(text string) string { return text },
		"Windows":          func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		"old Mac":          func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"no last line end": strings.TrimSpace,
		"UTF-16":           func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" },
	} {
		got, err := javaFiles(t, map[string]string{envFile: save(script), "jvm17-server.options": save(options)}).Read(t.Context(), "-Da=1")
		if err != nil || got["JVM_OPTS"] != "-Da=1 -Db=2 -Dc=7200 -Xmx1G" || got["JMX_PORT"] != "7200" || got["CASSD_DC"] != "a b" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAScriptThatCannotBeFollowedStopsTheStart(t *testing.T) {
	for script, phrase := range map[string]string{"exit 3": "exit status 3", "exit": "calls exit", "if then": "has failed"} {
		_, err := javaFiles(t, map[string]string{envFile: script}).Read(t.Context(), "")
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%s: got %v", script, err)
		}
	}
}

func TestOnlyAnEditedScriptNeedsToRun(t *testing.T) {
	original, err := os.ReadFile("../../container/" + envFile)
	must(t, err)
	refusal := errors.New("not as root")
	for script, want := range map[string]error{string(original): nil, string(original) + "true": refusal} {
		files := javaFiles(t, map[string]string{envFile: script})
		files.Refusal = refusal
		if _, err := files.Read(t.Context(), ""); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestHeapBytes(t *testing.T) {
	for options, want := range map[string]int64{
		"-Xmx1G": 1 << 30, "-Xmx1g -Xms2G -Xmx512m": 512 << 20, "-Xmx2048": 2048, "-Xmx64M -Xmx": 64 << 20,
		"": 0, "-Xmx1.5G": 0, "-Xmx1GM": 0, "-Xmx-1G": 0, "-Xmx99999999999T": 0, "512m": 0,
	} {
		if got := HeapBytes(options); got != want {
			t.Errorf("%q: got %d, want %d", options, got, want)
		}
	}
}

func TestSystemLogIsBounded(t *testing.T) {
	folder := t.TempDir()
	log, err := OpenSystemLog(folder)
	must(t, err)
	log.maxBytes = 10
	for _, line := range []string{"one\n", "two\n", "three\n", "four\n", "five\n"} {
		_, err := log.Write([]byte(line))
		must(t, err)
	}
	must(t, log.Close())
	for name, want := range map[string]string{"system.log": "four\nfive\n", "system.log.1": "three\n"} {
		if got, err := os.ReadFile(filepath.Join(folder, name)); string(got) != want {
			t.Errorf("%s has %q, %v", name, got, err)
		}
	}
}
