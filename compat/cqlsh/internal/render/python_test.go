package render

import (
	"errors"
	"io/fs"
	"syscall"
	"testing"
)

func TestQuoteIsPythonsRepr(t *testing.T) {
	same(t, Quote("é"), `'é'`)
	same(t, Quote("it's"), `"it's"`)
	same(t, Quote(`it's "so"`), `'it\'s "so"'`)
	same(t, Quote("\\\t\x01"), `'\\\t\x01'`)
}

func TestFileErrors(t *testing.T) {
	same(t, FileError(&fs.PathError{Op: "open", Path: "a.cql", Err: syscall.ENOENT}), "[Errno 2] No such file or directory: 'a.cql'")
	same(t, FileError(errors.New("another cause")), "another cause")
}
