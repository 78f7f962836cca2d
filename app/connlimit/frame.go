package connlimit

import "bytes"

// framer finds where the heads and bodies of a connection's requests end. Reads
// stop there, since net/http would otherwise buffer the start of the next
// request, and its headers would never be counted.
type framer struct {
	// body is how many bytes of a body are still to come, or -1 in a chunked one.
	body int64
	// lines is how many lines the current head has so far.
	lines int
	// lineBytes is the length of the current line so far, and last is its last byte.
	lineBytes int
	last      byte
}

// take says how many bytes of data to pass on, and how many lines of a head end in them.
func (f *framer) take(data []byte) (n, lines int) {
	if f.body > 0 {
		n = int(min(f.body, int64(len(data))))
		f.body -= int64(n)
		return n, 0
	}
	// Both a head and a chunked body end with an empty line.
	for n < len(data) {
		end := bytes.IndexByte(data[n:], '\n')
		if end < 0 {
			f.lineBytes, f.last = f.lineBytes+len(data)-n, data[len(data)-1]
			return len(data), lines
		}
		if end > 0 {
			f.last = data[n+end-1]
		}
		length := f.lineBytes + end
		n, f.lineBytes = n+end+1, 0
		if length == 0 || length == 1 && f.last == '\r' {
			f.lines = 0
			break
		}
		if f.body == 0 {
			lines++
			if f.lines++; f.tooManyHeaders() {
				break
			}
		}
	}
	return n, lines
}

// tooManyHeaders allows for the request line.
func (f *framer) tooManyHeaders() bool { return f.lines > 1+MaxHeaders }
