package textfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Encoding is how text is stored as bytes. The zero value is UTF-8, whose bytes pass unchanged.
type Encoding struct {
	name  string
	codec encoding.Encoding
}

// FindEncoding takes a name as IANA or Python spells it.
func FindEncoding(name string) (Encoding, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	bare := strings.NewReplacer("-", "", "_", "", " ", "").Replace(lower)
	switch bare {
	case "utf8", "cp65001":
		return Encoding{}, nil
	case "utf8sig":
		return Encoding{name, markedUTF8{}}, nil
	case "utf16":
		return Encoding{name, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}, nil
	}
	respelt := strings.NewReplacer("iso8859", "iso-8859-", "cp125", "windows-125", "windows", "windows-", "utf16", "utf-16",
		"koi8", "koi8-", "euc", "euc-").Replace(bare)
	alias := map[string]string{
		"ascii": "us-ascii", "usascii": "us-ascii", "latin9": "iso-8859-15", "macroman": "macintosh", "cp874": "windows-874",
		"shiftjis": "shift_jis", "sjis": "shift_jis", "cp932": "shift_jis", "gb2312": "gbk", "cp949": "euc-kr", "cp950": "big5",
	}[bare]
	for _, spelling := range []string{cmp.Or(alias, lower), respelt} {
		if codec, err := ianaindex.IANA.Encoding(spelling); err == nil && codec != nil {
			return Encoding{name, codec}, nil
		}
	}
	return Encoding{}, errors.New("it is not a supported encoding, as utf-8, utf-16, iso-8859-1, cp1252 and shift_jis are")
}

// markedUTF8 writes a byte-order mark. Unlike the library's, it leaves faulty bytes for the reader to refuse.
type markedUTF8 struct{}

func (markedUTF8) NewDecoder() *encoding.Decoder { return encoding.Nop.NewDecoder() }
func (markedUTF8) NewEncoder() *encoding.Encoder { return unicode.UTF8BOM.NewEncoder() }

func (e Encoding) String() string { return cmp.Or(e.name, "utf-8") }

// NewReader decodes a file, unless its byte-order mark names another encoding.
func (e Encoding) NewReader(source io.Reader) io.Reader {
	if e.codec == nil {
		return source
	}
	return transform.NewReader(source, unicode.BOMOverride(e.codec.NewDecoder()))
}

// Decode decodes lines that were cut before their encoding was known.
func (e Encoding) Decode(lines Lines) (Lines, error) {
	if e.codec == nil {
		return lines, nil
	}
	decoder := e.codec.NewDecoder()
	if end, _ := decoder.String("\n"); end != "\n" {
		return nil, fmt.Errorf("%s can be read only from a file", e)
	}
	return func() (string, error) {
		line, err := lines()
		if err != nil {
			return "", err
		}
		return decoder.String(line)
	}, nil
}

// WasMisread reports whether decoded text came from bytes that mean nothing in the encoding.
func (e Encoding) WasMisread(text string) bool {
	return e.codec != nil && strings.ContainsRune(text, utf8.RuneError) && e.Lacks(utf8.RuneError)
}

// NewWriter encodes text, which the caller has passed through Check or Escape. Closing it leaves target open.
func (e Encoding) NewWriter(target io.Writer) io.WriteCloser {
	if e.codec == nil {
		return unclosed{target}
	}
	return transform.NewWriter(target, e.codec.NewEncoder())
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// Lacks reports whether the encoding has no bytes for a character.
func (e Encoding) Lacks(r rune) bool { return r >= utf8.RuneSelf && !e.holds(string(r)) }

func (e Encoding) holds(text string) bool {
	if e.codec == nil {
		return true
	}
	_, err := e.codec.NewEncoder().String(text)
	return err == nil
}

// Check names the first character of a text that the encoding lacks.
func (e Encoding) Check(text string) error {
	if e.holds(text) {
		return nil
	}
	r, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, func(r rune) bool { return !e.Lacks(r) }))
	return fmt.Errorf("the encoding %s has no character %U", e, r)
}

// Escape writes the characters that the encoding lacks as Python does, such as \u20ac.
func (e Encoding) Escape(text string) string {
	if e.holds(text) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		switch {
		case !e.Lacks(r):
			escaped.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(&escaped, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(&escaped, `\u%04x`, r)
		default:
			fmt.Fprintf(&escaped, `\U%08x`, r)
		}
	}
	return escaped.String()
}
