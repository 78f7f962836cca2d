//go:build slow

package events_test

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestAReaderWhoNeverReadsHoldsUpNobodyAndIsDropped(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, db := apptest.Serve(t, stores), stores.DB(t)
	board := server.Create(apptest.Board("1"))
	// Long ids, in letters that JSON spells with six bytes, make a round of events large.
	apptest.Fill(db, `SELECT repeat('<', 250) || n AS id FROM generate_series(1, 200) n`)
	var ids []string
	require.NoError(t, db.Select(&ids, `SELECT id FROM likelock.boards WHERE id <> '1'`))
	conn, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "GET %s?board=%s HTTP/1.1\r\nHost: likelock\r\nAuthorization: Bearer %s\r\n\r\n",
		events, strings.Join(ids, "&board="), apptest.APIKey)
	require.NoError(t, err)

	s, deadline := follow(t, server.Client, "board=1"), time.Now().Add(apptest.Patience)
	// A write fails once the server has closed its end.
	for likes := 1; err == nil; likes++ {
		require.True(t, time.Now().Before(deadline), "the reader was never dropped")
		db.MustExec(`UPDATE likelock.stored_targets SET view_count = view_count + 1 WHERE id <> '1'`)
		server.Like(board, strconv.Itoa(likes))
		s.until(boardEvent(likes, 0))
		_, err = conn.Write([]byte("\n"))
	}
}
