package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/likelock/likelock/app/test/apptest"
)

// feedReader follows the change feed through all faults, from one server after another.
type feedReader struct {
	mu       sync.Mutex
	replayed apptest.Replay
	seen     map[string]bool
	// err is the first thing that was wrong with the feed.
	err error
}

func (w *world) followFeed() {
	w.servers[0].Do("PUT", "/api/v1/changes", `{"retention":"1h"}`).Expect(http.StatusNoContent)
	w.feed = &feedReader{replayed: apptest.Replay{}, seen: map[string]bool{}}
	var (
		clients []apptest.Client
		reading sync.WaitGroup
	)
	for _, server := range w.servers {
		clients = append(clients, server.Client)
	}
	w.t.Cleanup(reading.Wait)
	reading.Go(func() {
		for i, cursor := 0, ""; w.t.Context().Err() == nil; i++ {
			// A frozen server would keep the reader for a minute.
			ctx, cancel := context.WithTimeout(w.t.Context(), 2*time.Second)
			reply := clients[i%len(clients)].DoContext(ctx, "GET", "/api/v1/changes?limit=1000&wait=1s&after="+cursor, nil)
			cancel()
			cursor = w.feed.take(reply, cursor, w.standby != "")
			time.Sleep(50 * time.Millisecond)
		}
	})
}

// take applies a reply, and gives the next cursor.
func (r *feedReader) take(reply apptest.Reply, cursor string, mayRewind bool) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var page apptest.Page[apptest.Change]
	switch {
	case r.err != nil, reply.Err != nil, reply.Status == http.StatusServiceUnavailable:
		return cursor
	case reply.Status == http.StatusGone && mayRewind: // The feed still has all that the new primary has.
		r.replayed, r.seen = apptest.Replay{}, map[string]bool{}
		return ""
	case reply.Status != http.StatusOK || json.Unmarshal(reply.Body, &page) != nil:
		r.err = fmt.Errorf("its reader got %s", reply)
	}
	for _, c := range page.Items {
		err := r.replayed.Apply(c)
		count := len(r.replayed[apptest.Target{Kind: c.Kind, ID: c.TargetID}][c.Reaction])
		switch {
		case r.err != nil:
		case r.seen[c.ID]:
			r.err = fmt.Errorf("a change came twice: %+v", c)
		case err != nil:
			r.err = err
		case c.Count != count && c.Count != count+damage:
			r.err = fmt.Errorf("replaying gives a count of %d, unlike %+v", count, c)
		}
		r.seen[c.ID] = true
	}
	return page.NextCursor
}

// checkFeed waits until the reader has exactly the reactions that are stored.
func (e *episode) checkFeed(target apptest.Target) error {
	liked := map[bool]string{false: "like", true: "up"}[target.Kind == votedKind]
	for deadline := time.Now().Add(settleLimit); ; time.Sleep(50 * time.Millisecond) {
		s := e.stored(target)
		e.feed.mu.Lock()
		members, downers := e.feed.replayed.Members(target.Kind, target.ID, liked), e.feed.replayed.Members(target.Kind, target.ID, "down")
		err := e.feed.err
		e.feed.mu.Unlock()
		switch {
		case err != nil:
			return fmt.Errorf("%w: the feed is wrong: %w", errBroken, err)
		case slices.Equal(members, s.Members) && slices.Equal(downers, s.Downers):
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%w: the feed is wrong: it gives %v the members %v and %v, and PostgreSQL has %v and %v",
				errBroken, target, members, downers, s.Members, s.Downers)
		}
	}
}
