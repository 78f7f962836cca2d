package chaos

import (
	"bytes"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
)

// The shortest messages that each store answers.
const (
	postgresHello = "\x00\x00\x00\x08\x04\xd2\x16\x2f" // SSLRequest
	redisHello    = "PING\r\n"
)

// link is the way from the servers to a store, through Toxiproxy.
type link struct {
	t     *testing.T
	proxy *toxiproxy.Proxy
	hello string
}

func newLink(t *testing.T, store, hello string) *link {
	api := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(api, store, stacktest.Port(t).Addr(), store)
	require.NoError(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	return &link{t: t, proxy: proxy, hello: hello}
}

// reroute makes a store's URL go through the link.
func (l *link) reroute(url string) string {
	return strings.Replace(url, l.proxy.Upstream, l.proxy.Listen, 1)
}

// poison applies a toxic to what the servers send, until heal.
func (l *link) poison(kind, attributes string) (toxic toxics.Toxic, heal func()) {
	added, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(
		fmt.Sprintf(`{"type":%q,"stream":"upstream","attributes":{%s}}`, kind, attributes)))
	require.NoError(l.t, err)
	return added.Toxic, func() { require.NoError(l.t, l.proxy.Toxics.RemoveToxic(l.t.Context(), added.Name)) }
}

// lengthen delays all that the store sends, for good.
func (l *link) lengthen(by time.Duration) {
	_, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(
		fmt.Sprintf(`{"type":"latency","stream":"downstream","attributes":{"latency":%d}}`, by.Milliseconds())))
	require.NoError(l.t, err)
}

func (l *link) probe(limit time.Duration) error { return probe(l.proxy.Listen, l.hello, limit) }

// probe fails unless the store at addr answers hello within limit.
func probe(addr, hello string, limit time.Duration) error {
	conn, err := net.DialTimeout("tcp", addr, limit)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err = conn.SetDeadline(time.Now().Add(limit)); err == nil {
		_, err = conn.Write([]byte(hello))
	}
	if err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	return err
}

// commitCutter is a toxic that ends a connection at its COMMIT, or at a write that commits by itself. Every second
// COMMIT still reaches PostgreSQL, so that both outcomes hide behind a 504.
//
// The commits of votes are counted apart, or buffered mode would seldom have a
// flush cut. Only the first two are cut, since each widens Porcupine's search.
type commitCutter struct{ cuts, votes atomic.Int64 }

// decide says whether a COMMIT's connection ends, and whether the COMMIT reaches PostgreSQL.
func (c *commitCutter) decide(ofVotes bool) (cut, passes bool) {
	if !ofVotes {
		return true, c.cuts.Add(1)%2 == 0
	}
	n := c.votes.Add(1)
	return n <= 2, n > 1
}

func (c *commitCutter) Pipe(stub *toxics.ToxicStub) {
	for inTransaction, ofVotes := false, false; ; {
		select {
		case <-stub.Interrupt:
			return
		case chunk := <-stub.Input:
			if chunk == nil {
				stub.Close()
				return
			}
			has := func(text string) bool { return bytes.Contains(chunk.Data, []byte(text)) }
			cut, passes, writes := false, true, has("likelock.write(")
			ofVotes = ofVotes || (writes && has(votedKind))
			switch {
			case has("COMMIT\x00"), writes && !inTransaction:
				cut, passes = c.decide(ofVotes)
				inTransaction, ofVotes = false, false
			case has("ROLLBACK\x00"):
				inTransaction, ofVotes = false, false
			case has("BEGIN"):
				inTransaction = true
			}
			if passes {
				stub.Output <- chunk
			}
			if cut {
				stub.Close()
				return
			}
		}
	}
}
