package chaos

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/service/model"
)

// rudeClients is connections to the first server that do not behave.
type rudeClients struct {
	*episode
	conns []net.Conn
}

func (r *rudeClients) dial() net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.servers[0].URL, "http://"))
	require.NoError(r.t, err)
	r.conns = append(r.conns, conn)
	return conn
}

// write sends a call with the given end to its headers, and records it without a reply.
func (r *rudeClients) write(conn net.Conn, c call, ending string, v verdict) {
	method, path := r.route(c)
	c.Began, c.Verdict = r.now(), v
	_, err := fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: likelock\r\nAuthorization: Bearer %s\r\nX-Member-ID: %s\r\n%s",
		method, path, apptest.APIKey, r.memberID(c.Member), ending)
	require.NoError(r.t, err)
	c.Ended = r.now()
	r.add(c)
}

// read returns the body of the one reply that is due, which must have the given status.
func (r *rudeClients) read(conn net.Conn, status int) string {
	require.NoError(r.t, conn.SetReadDeadline(time.Now().Add(apptest.Patience)))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(r.t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	require.NoError(r.t, response.Body.Close())
	require.Equal(r.t, status, response.StatusCode)
	return string(body)
}

func (r *rudeClients) close() {
	for _, conn := range r.conns {
		_ = conn.Close()
	}
}

// leave hangs up, after the other clients have shown that they were not held up.
func (r *rudeClients) leave() func() {
	r.awaitWrites()
	return r.lasting(r.close)
}

func (e *episode) hangUp() func() {
	r := rudeClients{episode: e}
	for i := range 100 {
		// Each unanswered write to a hot target widens Porcupine's search.
		target := e.ledger
		if i%10 == 0 {
			target = e.hot[e.random.IntN(len(e.hot))]
		}
		conn := r.dial()
		r.write(conn, e.draw(e.random, target), "\r\n", maybe)
		e.linger(0, 3*time.Millisecond)
		require.NoError(e.t, conn.Close())
	}
	return over
}

// sendSlowly leaves requests unfinished, in their headers or their body. None may be applied.
func (e *episode) sendSlowly() func() {
	r := &rudeClients{episode: e}
	for range 10 {
		for _, target := range e.targets() {
			r.write(r.dial(), e.draw(e.random, target), "X-Unfinished: ", never)
			r.write(r.dial(), e.draw(e.random, target), "Content-Length: 10\r\n\r\n{", never)
		}
	}
	return r.leave()
}

// neverRead sends requests until the server is stuck with their replies.
func (e *episode) neverRead() func() {
	r := &rudeClients{episode: e}
	large := strings.Repeat("GET /openapi.yaml HTTP/1.1\r\nHost: likelock\r\nX-Padding: "+strings.Repeat("x", 4096)+"\r\n\r\n", 20)
	for range 3 {
		conn := r.dial()
		var err error
		for err == nil {
			require.NoError(e.t, conn.SetWriteDeadline(time.Time{}))
			r.write(conn, e.draw(e.random, e.ledger), "\r\n", maybe)
			require.NoError(e.t, conn.SetWriteDeadline(time.Now().Add(silence)))
			_, err = io.WriteString(conn, large)
		}
		require.ErrorIs(e.t, err, os.ErrDeadlineExceeded)
	}
	return r.leave()
}

// flood sends a board whose row is held more likes than may wait for it.
func (e *episode) flood() func() {
	board := apptest.Board(e.ledger.ID + "-flooded")
	e.insist(call{Verb: create, Target: board})
	holder := e.db.MustBegin()
	holder.MustExec(`SELECT FROM likelock.stored_targets WHERE kind = 'board' AND id = $1 FOR UPDATE`, board.ID)

	r := &rudeClients{episode: e}
	defer r.close()
	for range model.MaxWaitingWrites/2 + 200 {
		// On a busy machine, dialling them all takes longer than a new connection may stay silent.
		_, err := io.WriteString(r.dial(), "GET /healthz HTTP/1.1\r\nHost: likelock\r\n\r\n")
		require.NoError(e.t, err)
	}
	for _, conn := range r.conns {
		r.read(conn, http.StatusOK)
	}
	// The limit is reached only if the server takes them all in before the first has waited in full.
	e.await("likes to be refused at the limit", func() bool {
		for member, conn := range r.conns {
			r.write(conn, call{Verb: like, Target: board, Member: member}, "\r\n", never)
		}
		overloaded := 0
		for _, conn := range r.conns {
			overloaded += strings.Count(r.read(conn, http.StatusServiceUnavailable), `"overloaded"`)
		}
		return overloaded > 0
	})
	require.NoError(e.t, holder.Commit())
	require.Equal(e.t, 1, e.servers[0].Like(board, "last").LikeCount, "refused likes were applied")
	return over
}
