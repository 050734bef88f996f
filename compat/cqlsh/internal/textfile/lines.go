// Package textfile reads the files that people give the shell: scripts, settings and CSV. It also writes CSV.
// It is a part of the server, not a supported API.
package textfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/cassd/cassd/internal/text"
)

// MaxBytes bounds a line, a CSV row and a statement. It lets the largest request through, written in hexadecimal.
const MaxBytes = 64 << 20

// Lines returns the next line with its end, if it has one, or else io.EOF.
type Lines func() (string, error)

// LinesOf reads lines that end in LF, CR LF or CR.
func LinesOf(source io.Reader) Lines {
	scanner := bufio.NewScanner(text.NewReader(source))
	scanner.Buffer(make([]byte, 64<<10), MaxBytes)
	searched := 0 // so that a long line is searched once
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := len(data)
		at := bytes.IndexAny(data[searched:], "\r\n")
		if at >= 0 {
			end = searched + at + 1
		}
		mayGoOn := at < 0 || data[end-1] == '\r' && end == len(data)
		if end == 0 || mayGoOn && !atEOF {
			searched = max(end-1, 0)
			return 0, nil, nil
		}
		if !mayGoOn && data[end-1] == '\r' && data[end] == '\n' {
			end++
		}
		searched = 0
		return end, data[:end], nil
	})
	return func() (string, error) {
		if scanner.Scan() {
			return scanner.Text(), nil
		}
		if errors.Is(scanner.Err(), bufio.ErrTooLong) {
			return "", fmt.Errorf("a line is longer than %d MiB", MaxBytes>>20)
		}
		return "", cmp.Or(scanner.Err(), io.EOF)
	}
}

// Expand replaces a leading ~ with the user's home folder.
func Expand(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	return path
}
