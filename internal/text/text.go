// Package text turns the bytes of a file into text. A file is UTF-8, or UTF-16 that begins with a byte-order mark.
// The mark is dropped. Bytes that are not UTF-8 pass unchanged, so that whoever reads them can say on which line they are.
// It is a part of the server, not a supported API.
package text

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// TooLongError is the limit, in bytes, that a text has passed.
type TooLongError int

func (e TooLongError) Error() string { return "it is larger than " + humanize.IBytes(uint64(e)) }

// NewReader decodes a stream. It returns nothing until three bytes have come, or the end.
func NewReader(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}

// ReadAll decodes a whole stream, whose text may have at most maxBytes.
func ReadAll(source io.Reader, maxBytes int) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(NewReader(source), int64(maxBytes)+1))
	if len(content) > maxBytes {
		return nil, TooLongError(maxBytes)
	}
	return content, err
}

// ReadFile is ReadAll for a file, which every error names.
func ReadFile(path string, maxBytes int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	content, err := ReadAll(file, maxBytes)
	if errors.Is(err, TooLongError(maxBytes)) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return content, err
}
