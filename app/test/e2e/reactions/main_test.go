// Package reactions_test tests kinds, reactions, moderation and batches through the API.
package reactions_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

const answerKind = `{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"},"love":{},"bookmark":{"private":true}}}`

// modes has ways to count likes and views. The slow tests add the two mixed ones.
var modes = [][2]string{{"durable", "durable"}, {"buffered", "buffered"}}

// inEachMode runs test on two servers, in each of modes.
func inEachMode(t *testing.T, test func(t *testing.T, stores apptest.Stores, one, two apptest.Client)) {
	t.Parallel()
	for _, mode := range modes {
		t.Run("likes "+mode[0]+", views "+mode[1], func(t *testing.T) {
			stores, one, two := serveTwo(t, "--like-mode", mode[0], "--view-mode", mode[1], "--flush-interval=50ms")
			test(t, stores, one, two)
		})
	}
}

// inBothModes is inEachMode for a test to which a mix of the modes adds nothing.
func inBothModes(t *testing.T, test func(t *testing.T, stores apptest.Stores, one, two apptest.Client), flags ...string) {
	t.Parallel()
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			stores, one, two := serveTwo(t, append([]string{"--like-mode", mode, "--view-mode", mode, "--flush-interval=50ms"}, flags...)...)
			test(t, stores, one, two)
		})
	}
}

func serveTwo(t *testing.T, flags ...string) (stores apptest.Stores, one, two apptest.Client) {
	t.Parallel()
	stores, flags = apptest.NewStores(t), append(flags, "--jwt-secret", apptest.JWTSecret, "--public=reads,views")
	return stores, apptest.Serve(t, stores, flags...).Client, apptest.Serve(t, stores, flags...).Client
}

// call sends a request that is written as a method and a path under /api/v1.
func call(c apptest.Client, request string, body ...any) apptest.Reply {
	method, path, _ := strings.Cut(request, " ")
	return c.Do(method, "/api/v1"+path, append(body, nil)[0])
}

func expect(t *testing.T, reply apptest.Reply, status int, body string) {
	t.Helper()
	assert.JSONEq(t, body, string(reply.Expect(status).Body), reply)
}

// fields gives some fields of a reply that is an object, between spaces.
func fields(reply apptest.Reply, names ...string) string {
	var (
		object map[string]any
		row    []string
	)
	if reply.Status/100 != 2 || json.Unmarshal(reply.Body, &object) != nil {
		return reply.String()
	}
	for _, name := range names {
		row = append(row, fmt.Sprint(object[name]))
	}
	return strings.Join(row, " ")
}

// items is fields for each item of a reply.
func items(reply apptest.Reply, names ...string) (rows []string) {
	for _, item := range apptest.JSON[apptest.Page[json.RawMessage]](reply).Items {
		rows = append(rows, fields(apptest.Reply{Status: 200, Body: item}, names...))
	}
	return rows
}

// writeAll sends a batch of writes that are written as "member action target reaction", perhaps with a time, and gives each result's code.
func writeAll(c apptest.Client, writes ...string) (codes []string) {
	var body []map[string]string
	for _, write := range writes {
		item := map[string]string{}
		for i, value := range strings.Fields(write) {
			item[[]string{"member_id", "action", "target", "reaction", "at"}[i]] = value
		}
		body = append(body, item)
	}
	for _, result := range apptest.JSON[struct{ Results []apptest.Problem }](call(c, "POST /batch", map[string]any{"writes": body})).Results {
		codes = append(codes, cmp.Or(result.Code, "ok"))
	}
	return codes
}

func asMember(t *testing.T, c apptest.Client, member string) apptest.Client {
	return c.Bearer(apptest.Token(t, member, time.Hour))
}

// column reads a list one item at a time, and gives these fields of each item, between spaces.
func column(c apptest.Client, path string, fields ...string) (rows []string) {
	for _, item := range apptest.ReadAll[map[string]any](c, "/api/v1"+path+"limit=1") {
		var row []string
		for _, field := range fields {
			row = append(row, fmt.Sprint(item[field]))
		}
		rows = append(rows, strings.Join(row, " "))
	}
	return rows
}
