// Package initdb finds and runs the scripts that fill a new store.
// It is a part of the server, not a supported API.
package initdb

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/cassd/cassd/internal/migration"
	"github.com/cassd/cassd/internal/text"
)

// maxScriptBytes bounds a script, after decompression. It is held in memory while it runs.
const maxScriptBytes = 256 << 20

func hasSuffix(path, suffix string) bool { return strings.HasSuffix(strings.ToLower(path), suffix) }

func isScript(path string) bool {
	return hasSuffix(path, ".cql") || hasSuffix(path, ".cql.gz") || hasSuffix(path, ".sh")
}

// Find returns the script at a path, or those in and below the folder at it, in the order in which they run.
func Find(path string, logger *slog.Logger) (scripts []string, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the init scripts: %w", err)
	case !info.IsDir() && !isScript(path):
		return nil, fmt.Errorf("the init script %s must end in .cql, .cql.gz or .sh", path)
	case !info.IsDir():
		return []string{path}, nil
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		file := filepath.Join(path, name)
		switch {
		case err != nil:
			return fmt.Errorf("cannot read the init scripts in %s: %w", path, err)
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			// Kubernetes keeps a second copy of a mounted folder in a hidden one, and macOS leaves ._ files.
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir() && isScript(file):
			return fmt.Errorf("the init script %s is a folder, which Docker makes when the file to mount is missing", file)
		case isScript(file) && migration.IsRollback(file):
			logger.Info("Not an init script: it undoes a migration", "file", file)
		case isEntryPoint(file):
			logger.Warn("Not an init script: it is an entry point, which would start another server", "file", file)
		case isScript(file):
			scripts = append(scripts, file)
		case !entry.IsDir():
			logger.Info("Not an init script: its name does not end in .cql, .cql.gz or .sh", "file", file)
		}
		return nil
	})
	return migration.Sort(scripts), err
}

// handsOver matches the line with which a wrapper, or a copy of the official image's entry point, turns to the server.
var handsOver = regexp.MustCompile(`(?m)^[ \t]*(exec|set --)[ \t]+(\S*/)?(cassandra[ \t]+-f|docker-entrypoint\.sh)(\s|$)`)

// isEntryPoint tells the scripts that lie in a mounted folder only because the official image ignores that folder.
func isEntryPoint(path string) bool {
	if !hasSuffix(path, ".sh") {
		return false
	}
	content, _ := read(path) // the attempt to run it says what is wrong
	return handsOver.Match(content)
}

// read returns a script's text, decompressed.
func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var source io.Reader = file
	if hasSuffix(path, ".gz") {
		if source, err = gzip.NewReader(file); err != nil {
			return nil, fmt.Errorf("%s: it is not compressed with gzip: %w", path, err)
		}
	}
	content, err := text.ReadAll(source, maxScriptBytes)
	switch {
	case errors.Is(err, text.TooLongError(maxScriptBytes)):
		return nil, fmt.Errorf("%s: %w: split it", path, err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return content, checkText(path, content)
}

func checkText(path string, content []byte) error {
	number := 0
	for line := range bytes.Lines(content) {
		// UTF-16 without a byte-order mark is valid UTF-8, but full of NULs.
		if number++; !utf8.Valid(line) || number == 1 && bytes.IndexByte(line, 0) >= 0 {
			return fmt.Errorf("%s:%d: it is not UTF-8 text: save the file as UTF-8", path, number)
		}
	}
	return nil
}
