// Package visitor reads from a request where it comes from, and whether a person made it.
//
// It is not for other programs to import.
package visitor

import (
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Addresses finds the address of a request's sender, behind the proxies that are trusted.
type Addresses struct {
	proxies []netip.Prefix
	header  string
	watch   proxyWatch
}

// NewAddresses returns an Addresses that trusts what proxies write in header.
func NewAddresses(proxies []netip.Prefix, header string, log *slog.Logger) *Addresses {
	return &Addresses{
		proxies: proxies, header: http.CanonicalHeaderKey(header),
		watch: proxyWatch{log: log, forwarded: map[netip.Addr][]netip.Addr{}},
	}
}

// Of is the IPv4 address or IPv6 /64 that r comes from. If r is anonymous, so that
// its limits depend on the result, Of also warns of signs that the address is a proxy's.
//
// Each proxy appends its own peer to the header, so the list is read from the right, and
// only for as long as a trusted proxy wrote it: the rest is the client's to make up.
func (a *Addresses) Of(r *http.Request, anonymous bool) string {
	peer := parseHop(r.RemoteAddr)
	client, hops := peer, strings.Join(r.Header[a.header], ",")
	for a.trusts(client) {
		hop, rest := lastHop(hops)
		if !hop.IsValid() {
			break
		}
		client, hops = hop, rest
	}

	if anonymous && !a.watch.warned.Load() {
		next, _ := lastHop(hops)
		switch {
		case client == peer && a.trusts(peer) && !next.IsValid():
			a.watch.checkHeader(r, peer, a.header)
		case client == peer && !a.trusts(peer):
			_, next = forwardedFor(r, a.header)
			fallthrough
		case !a.trusts(client):
			a.watch.checkHop(client, next)
		}
	}
	if client.Is6() {
		// One subscriber has a whole /64 to pick addresses from.
		return netip.PrefixFrom(client, 64).Masked().String()
	}
	return client.String()
}

func (a *Addresses) trusts(addr netip.Addr) bool {
	return slices.ContainsFunc(a.proxies, func(proxy netip.Prefix) bool { return proxy.Contains(addr) })
}

// lastHop splits the last address off a list. In the header Forwarded, that is an element's parameter "for".
func lastHop(hops string) (hop netip.Addr, rest string) {
	if hops == "" {
		return hop, ""
	}
	comma := strings.LastIndexByte(hops, ',')
	text := hops[comma+1:]
	for pair := range strings.SplitSeq(text, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, "for") {
			text = value
		}
	}
	return parseHop(text), hops[:max(comma, 0)]
}

// parseHop reads an address, which proxies may put in quotes or brackets, and
// follow with a port. The result is invalid if text has no address.
func parseHop(text string) netip.Addr {
	text = strings.Trim(text, " \t\"")
	if inner, bracketed := strings.CutPrefix(text, "["); bracketed {
		text, _, _ = strings.Cut(inner, "]")
	} else if strings.Count(text, ":") == 1 {
		text, _, _ = strings.Cut(text, ":")
	}
	addr, err := netip.ParseAddr(text)
	if colon := strings.LastIndexByte(text, ':'); err != nil && colon > 0 {
		addr, _ = netip.ParseAddr(text[:colon]) // Some proxies add a port to IPv6 without brackets.
	}
	return addr.Unmap().WithZone("")
}
