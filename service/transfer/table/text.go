package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxRowBytes bounds a row, which an unclosed quote would stretch to the end of the file.
	maxRowBytes = 1 << 20
	// maxLineBytes bounds the header and each line above it.
	maxLineBytes = 64 << 10
)

// Encoding finds an encoding by the name that the web or Windows gives it.
func Encoding(name string) (encoding.Encoding, error) {
	found, err := htmlindex.Get(strings.Replace(strings.ToLower(name), "cp949", "euc-kr", 1))
	if err != nil {
		return nil, fmt.Errorf("%q is not a known encoding, such as utf-8, euc-kr, windows-1252 or utf-16le", name)
	}
	return found, nil
}

// decode gives UTF-8 with \n for line ends. Bytes that are not text become
// U+FFFD or stay invalid, and matter only in a cell that is read.
func decode(file io.Reader, options Options) io.Reader {
	text := transform.NewReader(file, unicode.BOMOverride(cmp.Or(options.Encoding, unicode.UTF8).NewDecoder()))
	if options.Format == Text {
		return text // MySQL leaves a \r in a cell as it is. One at the end of a row is trimmed as padding.
	}
	return &lineEnds{text: text}
}

// lineEnds turns \r\n and a lone \r, which encoding/csv does not know, into \n.
type lineEnds struct {
	text    io.Reader
	afterCR bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.text.Read(p)
	if !l.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, c := range p[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !l.afterCR {
			kept = append(kept, c)
		}
		l.afterCR = c == '\r'
	}
	return len(kept), err
}

var errLongRow = errors.New("row too long")

// rowLimiter fails a read that starts beyond limit, an offset that moves with each row.
type rowLimiter struct {
	text          io.Reader
	offset, limit int64
	// last is the last byte that was read.
	last byte
}

func (l *rowLimiter) Read(p []byte) (int, error) {
	if l.offset > l.limit {
		return 0, errLongRow
	}
	n, err := l.text.Read(p)
	if l.offset += int64(n); n > 0 {
		l.last = p[n-1]
	}
	return n, err
}
