package events_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// write sends a request under /api/v1 as ann, which must succeed.
func write(t *testing.T, server *apptest.Server, request, body string) {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	reply := server.As("ann").Do(method, "/api/v1"+path, body)
	require.Equal(t, 2, reply.Status/100, reply)
}

func TestATargetEventShowsEachCallerOnlyWhatItMaySee(t *testing.T) {
	apptest.EachMode(t, func(t *testing.T, flags ...string) {
		stores, flags := apptest.NewStores(t), append(flags, "--public=reads", "--jwt-secret="+apptest.JWTSecret)
		one, two := apptest.Serve(t, stores, flags...), apptest.Serve(t, stores, flags...)
		write(t, one, "PUT /kinds/board", `{"reactions":{"save":{"private":true}}}`)
		write(t, one, "PUT /targets/board/1", `{"created_at":null}`)
		write(t, one, "PUT /boards/1/like", "")

		event := func(state string, views int, reactions, labels string) string {
			if labels != "" {
				labels = fmt.Sprintf(`,"own_state":%q%s`, state, labels)
			}
			return fmt.Sprintf(`target {"kind":"board","id":"1","state":%q,"parent":null,"created_at":null,"view_count":%d,"score":1,"reactions":{%s}%s}`,
				state, views, reactions, labels)
		}
		const deleted, unlabelled, labelled = `deleted {"id":"1","kind":"board"}`, `,"owner":null,"tags":[]`, `,"owner":"bob","tags":["go"]`
		key, keyPlain := follow(t, two.As("ann"), "target=board:1"), follow(t, two.Client, "board=1")
		ann := follow(t, two.Bearer(apptest.Token(t, "ann", time.Hour)), "target=board:1&target=board:1")
		plain := follow(t, two.Anonymous(), "board=1")
		assert.Equal(t, event("open", 0, `"like":1,"save":0`, unlabelled), key.next())
		assert.Equal(t, event("open", 0, `"like":1`, ""), ann.next())
		assert.Equal(t, boardEvent(1, 0), plain.next())
		assert.Equal(t, boardEvent(1, 0), keyPlain.next())

		// The key's events show that the server has read these changes. The others' next event is for a later one.
		write(t, one, "PUT /targets/board/1/reactions/save", "")
		assert.Equal(t, event("open", 0, `"like":1,"save":1`, unlabelled), key.next())
		write(t, one, "PUT /targets/board/1", `{"owner":"bob","tags":["go"]}`)
		assert.Equal(t, event("open", 0, `"like":1,"save":1`, labelled), key.next())
		write(t, one, "PUT /targets/board/1", `{"state":"hidden"}`)
		assert.Equal(t, event("hidden", 0, `"like":1,"save":1`, labelled), key.next())
		assert.Equal(t, deleted, ann.next())
		assert.Equal(t, deleted, plain.next())

		late, latePlain := follow(t, two.Anonymous(), "target=board:1"), follow(t, two.Anonymous(), "board=1")
		write(t, one, "POST /batch", `{"writes":[{"action":"view","target":"board:1"}]}`)
		assert.Equal(t, event("hidden", 1, `"like":1,"save":1`, labelled), key.next())
		assert.Equal(t, boardEvent(1, 1), keyPlain.next())
		write(t, one, "PUT /targets/board/1", `{"state":"locked"}`)
		for _, s := range []stream{ann, late} {
			assert.Equal(t, event("locked", 1, `"like":1`, ""), s.next())
		}
		for _, s := range []stream{plain, latePlain} {
			assert.Equal(t, boardEvent(1, 1), s.next())
		}
	})
}

func TestAStreamOutlivesItsKind(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t))
	server.Get(events+"?board=1&target=photo:5").Problem(404, "kind_not_found")
	server.Get(events+"?target=5").Problem(400, "invalid_request")
	write(t, server, "PUT /kinds/photo", "")
	write(t, server, "PUT /targets/photo/a:5", `{"created_at":"2024-06-08T06:04:05Z"}`)
	write(t, server, "PUT /boards/1", "")
	photo := func(reactions string) string {
		return `target {"kind":"photo","id":"a:5","state":"open","parent":null,"created_at":"2024-06-08T06:04:05Z",` +
			`"view_count":0,"score":0,"reactions":{` + reactions + `},"own_state":"open","owner":null,"tags":[]}`
	}

	s := follow(t, server.Client, "target=photo:a:5&board=1")
	assert.Equal(t, boardEvent(0, 0), s.next())
	assert.Equal(t, photo(`"like":0`), s.next())
	write(t, server, "PUT /kinds/photo", `{"reactions":{"wow":{}}}`)
	assert.Equal(t, photo(`"like":0,"wow":0`), s.next())
	write(t, server, "DELETE /targets/photo/a:5", "")
	write(t, server, "DELETE /kinds/photo", "")
	server.Get("/api/v1/kinds").Expect(200) // This makes the server forget the kind.
	assert.Equal(t, `deleted {"id":"a:5","kind":"photo"}`, s.next())

	// Rounds never overlap, so one has ended without the kind by the second of these events.
	board := follow(t, server.Client, "target=board:1")
	board.next()
	for range 2 {
		write(t, server, "POST /boards/1/views", "")
		assert.Contains(t, board.next(), `target {"kind":"board"`)
	}
	write(t, server, "PUT /kinds/photo", `{"reactions":{"up":{}}}`)
	write(t, server, "PUT /targets/photo/a:5", `{"created_at":"2024-06-08T06:04:05Z"}`)
	s.until(photo(`"up":0`))
	assert.NotContains(t, server.Stderr(), "live counts stand still")
}

func TestBufferedBoardEventsGoOnWithoutPostgreSQL(t *testing.T) {
	t.Parallel()
	postgres := stacktest.Postgres(t, "fsync=off")
	stores := apptest.Stores{DatabaseURL: postgres.URL(), RedisURL: stacktest.Redis(t).URL()}
	server := apptest.Serve(t, stores, "--like-mode=buffered", "--view-mode=buffered", "--flush-interval=1m")
	board := server.Create(apptest.Board("1"))
	server.Like(board, "ann")
	detailed := follow(t, server.Client, "target=board:1")
	assert.Contains(t, detailed.next(), `"like":1`)

	postgres.Kill()
	s := follow(t, server.Client, "board=1")
	assert.Equal(t, boardEvent(1, 0), s.next())
	server.Like(board, "bob")
	assert.Equal(t, boardEvent(2, 0), s.next())
	server.Await(`live counts stand still until they can be read again" events=target`)
}
