package connlimit

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// Limit names the limit at which a connection was closed.
type Limit string

// The limits, as logs and metrics name them.
const (
	Headers     Limit = "headers"
	Memory      Limit = "memory"
	Connections Limit = "connections"

	// closed marks a connection after Close, so that nothing is charged to it.
	closed Limit = "closed"
)

// Limits lists every limit.
func Limits() []Limit { return []Limit{Headers, Memory, Connections} }

// explain gives the status, code and detail of a problem reply.
func (l *Listener) explain(limit Limit) (status int, code, detail string) {
	switch limit {
	case Headers:
		return http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("a request may have at most %d headers", MaxHeaders)
	case Memory:
		detail = fmt.Sprintf("the large requests in this server have used up their %d MiB", l.config.MaxMemory>>20)
	default:
		detail = fmt.Sprintf("this server has its limit of %d connections", l.config.MaxConnections)
	}
	return http.StatusServiceUnavailable, "overloaded", detail
}

// refusal is a whole HTTP reply, in the form of the API's other errors.
func (l *Listener) refusal(limit Limit) []byte {
	status, code, detail := l.explain(limit)
	title := http.StatusText(status)
	body := fmt.Sprintf(`{"title":%q,"status":%d,"code":%q,"detail":%q}`, title, status, code, detail)
	head := fmt.Sprintf("HTTP/1.1 %d %s\r\nContent-Type: application/problem+json\r\nCache-Control: no-store\r\n", status, title)
	if status == http.StatusServiceUnavailable {
		head += "Retry-After: 1\r\n"
	}
	return fmt.Appendf(nil, "%sConnection: close\r\nContent-Length: %d\r\n\r\n%s", head, len(body), body)
}

// dropLog keeps a flood from logging once for each connection.
type dropLog struct {
	rate.Sometimes
	unlogged atomic.Int64
}

func newDropLogs() map[Limit]*dropLog {
	logs := map[Limit]*dropLog{}
	for _, limit := range Limits() {
		logs[limit] = &dropLog{Sometimes: rate.Sometimes{Interval: 10 * time.Second}}
	}
	return logs
}

// report counts and logs a connection that was closed at a limit.
func (l *Listener) report(limit Limit) {
	if l.config.OnDrop != nil {
		l.config.OnDrop(limit)
	}
	drops := l.drops[limit]
	drops.unlogged.Add(1)
	drops.Do(func() {
		_, _, detail := l.explain(limit)
		l.log.Warn("closed a connection at a limit", "limit", limit, "count", drops.unlogged.Swap(0), "cause", detail)
	})
}
