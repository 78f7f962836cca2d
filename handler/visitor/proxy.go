package visitor

import (
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// visitorsOfAProxy is how many addresses a public one must forward for before it is taken for a proxy.
	visitorsOfAProxy = 5
	// maxSuspects is how many public addresses are watched at once.
	maxSuspects = 1000
)

// addressHeaders are those in which common proxies give an address, as net/http spells them.
var addressHeaders = []string{"X-Forwarded-For", "X-Real-Ip", "Forwarded", "Cf-Connecting-Ip", "True-Client-Ip"}

// proxyWatch warns, once, that anonymous visitors all have the address of a proxy.
type proxyWatch struct {
	log    *slog.Logger
	warned atomic.Bool

	mu sync.Mutex
	// forwarded has the addresses that each public address has said it forwards for.
	forwarded map[netip.Addr][]netip.Addr
}

// forwardedFor finds a header of r that gives an address, and the last address in it.
func forwardedFor(r *http.Request, configured string) (header string, addr netip.Addr) {
	for _, header := range append([]string{configured}, addressHeaders...) {
		if addr, _ := lastHop(r.Header.Get(header)); addr.IsValid() {
			return header, addr
		}
	}
	return "", addr
}

// checkHeader looks at a request in which a trusted proxy gave no address in the configured header.
func (w *proxyWatch) checkHeader(r *http.Request, proxy netip.Addr, configured string) {
	if header, addr := forwardedFor(r, configured); addr.IsValid() && header != configured && !w.warned.Swap(true) {
		w.log.Warn("a trusted proxy gives addresses in another header, so its visitors share one rate limit and one count-once window; name the header in --address-header",
			"proxy", proxy, "header", header)
	}
}

// checkHop warns if an untrusted sender seems to be a proxy. visitor is the address that it claims to forward for, if any.
func (w *proxyWatch) checkHop(sender, visitor netip.Addr) {
	if !visitor.IsValid() || visitor == sender {
		return
	}
	// An office's own proxy forwards for private addresses, and is not the operator's to name.
	if isPublic(sender) && (!isPublic(visitor) || w.countForwarded(sender, visitor) < visitorsOfAProxy) {
		return
	}
	if !w.warned.Swap(true) {
		w.log.Warn("requests come through a proxy that --trusted-proxy does not name, so its visitors share one rate limit and one count-once window; name it if it is yours",
			"proxy", sender)
	}
}

func (w *proxyWatch) countForwarded(sender, visitor netip.Addr) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.forwarded) > maxSuspects {
		clear(w.forwarded)
	}
	if !slices.Contains(w.forwarded[sender], visitor) {
		w.forwarded[sender] = append(w.forwarded[sender], visitor)
	}
	return len(w.forwarded[sender])
}

func isPublic(addr netip.Addr) bool { return addr.IsGlobalUnicast() && !addr.IsPrivate() }
