package cqlsh

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
)

// printer keeps output and errors in their order. The buffer remembers a failure to write, and flush reports it.
type printer struct {
	out      *bufio.Writer
	err      io.Writer
	encoding textfile.Encoding
}

func newPrinter(console Console, encoding textfile.Encoding) *printer {
	return &printer{bufio.NewWriter(encoding.NewWriter(console.Out)), encoding.NewWriter(console.Err), encoding}
}

func (p *printer) print(text string) { _, _ = p.out.WriteString(p.encoding.Escape(text)) }

func (p *printer) printf(format string, args ...any) { p.print(fmt.Sprintf(format, args...)) }

func (p *printer) flush() error { return p.out.Flush() }

func (p *printer) warn(line string) {
	_ = p.flush()
	_, _ = io.WriteString(p.err, p.encoding.Escape(line)+"\n") // There is nowhere left to complain.
}

// capture is the file that takes results in place of the output.
type capture struct {
	file *os.File
	out  *bufio.Writer
}

func (s *shell) stopCapture() error {
	if s.capture == nil {
		return nil
	}
	err := errors.Join(s.capture.out.Flush(), s.capture.file.Close())
	s.capture = nil
	return err
}

// result prints what a statement returned.
func (s *shell) result(text string) {
	if s.capture == nil {
		s.print(text)
		return
	}
	_, _ = s.capture.out.WriteString(s.encoding.Escape(text)) // As for print.
}

func (s *shell) style() *render.Style {
	style := s.options.style
	style.Color = s.options.Color && s.capture == nil
	style.Encoding = s.encoding
	return &style
}
