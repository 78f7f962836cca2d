package ginlock

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"sync"

	"github.com/gin-gonic/gin"
)

// maxPooled is the largest buffer that is reused, so that one large reply does not keep its
// memory.
const maxPooled = 64 << 10

var writers = sync.Pool{New: func() any { return new(bufferedWriter) }}

// A bufferedWriter keeps a reply in memory until send. The status and headers go straight to
// Gin's writer, which holds them back until the first write.
type bufferedWriter struct {
	gin.ResponseWriter
	body    bytes.Buffer
	written bool
}

func newBufferedWriter(to gin.ResponseWriter) *bufferedWriter {
	w := writers.Get().(*bufferedWriter)
	w.ResponseWriter = to
	return w
}

// send writes the reply out. The writer must not be used afterwards.
func (w *bufferedWriter) send() (err error) {
	if w.body.Len() > 0 {
		_, err = w.ResponseWriter.Write(w.body.Bytes())
	} else if w.written {
		w.ResponseWriter.WriteHeaderNow()
	}
	if w.body.Cap() <= maxPooled {
		w.body.Reset()
		w.ResponseWriter, w.written = nil, false
		writers.Put(w)
	}
	return err
}

func (w *bufferedWriter) Write(p []byte) (int, error) {
	w.written = true
	return w.body.Write(p)
}

func (w *bufferedWriter) WriteString(s string) (int, error) {
	w.written = true
	return w.body.WriteString(s)
}

func (w *bufferedWriter) WriteHeader(status int) {
	if !w.written {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *bufferedWriter) WriteHeaderNow() { w.written = true }

func (w *bufferedWriter) Flush() { w.written = true }

func (w *bufferedWriter) Written() bool { return w.written || w.ResponseWriter.Written() }

func (w *bufferedWriter) Size() int {
	if !w.written {
		return w.ResponseWriter.Size()
	}
	return max(w.ResponseWriter.Size(), 0) + w.body.Len()
}

func (w *bufferedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return nil, nil, fmt.Errorf("ginlock: a locked route cannot take over the connection: %w", http.ErrNotSupported)
}
