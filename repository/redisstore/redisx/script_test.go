package redisx

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/service/model"
)

// cutConn ends in the middle of the first reply that holds "cut here".
type cutConn struct {
	net.Conn
	cut bool
}

func (c *cutConn) Read(p []byte) (int, error) {
	if c.cut {
		return 0, io.EOF
	}
	n, err := c.Conn.Read(p)
	before, _, found := strings.Cut(string(p[:n]), "cut here")
	c.cut = found
	return len(before), err
}

func TestAReplyThatIsCutShortIsNoAnswer(t *testing.T) {
	t.Parallel()
	r := &Client{slots: make(chan struct{}, 1), UniversalClient: redis.NewClient(&redis.Options{
		Addr: stacktest.Redis(t).Addr(),
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return &cutConn{Conn: conn}, err
		},
	})}
	defer r.Close()
	whole, empty, cut := &Call{Args: []any{"a"}}, &Call{}, &Call{Args: []any{"a", "cut here"}}
	r.Run(t.Context(), NewScript(`return ARGV`), whole, empty, cut)
	require.NoError(t, whole.Err)
	require.NoError(t, empty.Err)
	require.ErrorIs(t, cut.Err, model.ErrOutcomeUnknown)
}
