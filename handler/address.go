package handler

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// clientAddress is where a request comes from. Each proxy appends its own peer
// to X-Forwarded-For, so the list is read from the right, and only for as long
// as a trusted proxy wrote it: the rest is the client's to make up.
func clientAddress(r *http.Request, proxies []netip.Prefix) string {
	client := parseHop(r.RemoteAddr)
	hops := strings.Join(r.Header["X-Forwarded-For"], ",")
	for slices.ContainsFunc(proxies, func(proxy netip.Prefix) bool { return proxy.Contains(client) }) {
		comma := strings.LastIndexByte(hops, ',')
		hop := parseHop(hops[comma+1:])
		if !hop.IsValid() {
			break
		}
		client, hops = hop, hops[:max(comma, 0)]
	}
	if client.Is6() {
		// One subscriber has a whole /64 to pick addresses from.
		return netip.PrefixFrom(client, 64).Masked().String()
	}
	return client.String()
}

// parseHop reads an address, to which some proxies add the port. It is invalid if text is neither.
func parseHop(text string) netip.Addr {
	text = strings.TrimSpace(text)
	withPort, err := netip.ParseAddrPort(text)
	addr := withPort.Addr()
	if err != nil {
		addr, _ = netip.ParseAddr(text)
	}
	return addr.Unmap().WithZone("")
}
