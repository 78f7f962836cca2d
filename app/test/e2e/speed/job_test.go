//go:build slow

package speed_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/tools/hammer"
)

const (
	// jobReactions is how many reactions a job changes, and shortJobReactions how many with -short.
	jobReactions, shortJobReactions = 100_000, 3000
	// likesBesideJob is how many likes a second a board gets meanwhile.
	likesBesideJob = 200
)

// BenchmarkJobs times a void, its restore, a merge of members and a merge of targets, with the feed on. It also
// reports how long the likes of a board that the job touches take meanwhile. In the merge of targets that is into.
func BenchmarkJobs(b *testing.B) {
	size := jobReactions
	if testing.Short() {
		size = shortJobReactions
	}
	for _, mode := range []string{"durable", "buffered"} {
		b.Run(mode, func(b *testing.B) {
			runs := map[string][]float64{}
			for b.Loop() {
				site := newJobSite(b, mode, size)
				for _, job := range []struct{ name, method, path, body, member, board string }{
					{"void", "PUT", "/voids/v", `{"member_id":"old"}`, "", "from"},
					{"restore", "DELETE", "/voids/v", "", "old", "from"},
					{"member-merge", "POST", "/members/old/merge", `{"into":"anna"}`, "anna", "from"},
					{"target-merge", "POST", "/targets/board/from/merge", `{"into":"hot"}`, "anna", "hot"},
				} {
					seconds, likes := site.besideLikes(job.method, job.path, job.body)
					site.expect(job.member, job.board)
					for unit, value := range map[string]float64{
						"s/": seconds, "p99-ms/": hammer.Millis(likes.Percentile(99)), "max-ms/": hammer.Millis(likes.Max),
					} {
						runs[unit+job.name] = append(runs[unit+job.name], value)
					}
				}
				site.server.Stop()
			}
			b.ReportMetric(0, "ns/op")
			for unit, values := range runs {
				b.ReportMetric(median(values), unit)
			}
		})
	}
}

// jobSite has a member who likes many boards, among them hot, and a board with as many likes.
type jobSite struct {
	b      *testing.B
	server *apptest.Server
	db     *sqlx.DB
	size   int
	// sent is how many likes hot has been sent, each by a new member.
	sent int64
}

func newJobSite(b *testing.B, mode string, size int) *jobSite {
	stores := newStores(b)
	s := &jobSite{b: b, server: apptest.Serve(b, stores, "--like-mode="+mode), db: stores.DB(b), size: size}
	s.server.Do("PUT", "/api/v1/changes", `{"retention":"1h"}`).Expect(http.StatusNoContent)
	apptest.Fill(s.db, fmt.Sprintf(`
		SELECT CASE n WHEN 1 THEN 'hot' ELSE n::text END AS id, 'old' AS member_id FROM generate_series(1, %d) n
		UNION ALL SELECT 'from', 'member-' || n FROM generate_series(1, %[1]d) n`, size))
	apptest.RebuildRankings(s.db)
	apptest.AwaitRankings(b, s.db, 10*time.Minute)
	s.db.MustExec(`VACUUM ANALYZE`)
	s.server.Like(apptest.Board("hot"), "first")
	return s
}

// besideLikes repeats a call until it has done all, while hot is liked at a steady rate.
func (s *jobSite) besideLikes(method, path, body string) (seconds float64, likes *hammer.Stats) {
	apptest.AwaitRankings(s.b, s.db, 10*time.Minute) // That is the work of the job before.
	ctx, stop := context.WithCancel(s.b.Context())
	defer stop()
	script := laterMembers{newMembers{"/boards/hot/like"}, s.sent, make(chan struct{}, 1)}
	ended := make(chan apptest.Reply, 1)
	go func() {
		defer stop()
		select {
		case <-script.answered:
		case <-ctx.Done():
			return
		}
		reply := apptest.Reply{Status: http.StatusGatewayTimeout}
		seconds = timed(func() {
			for reply.Status == http.StatusGatewayTimeout && ctx.Err() == nil {
				reply = s.server.Do(method, "/api/v1"+path, body)
			}
		})
		ended <- reply
	}()
	likes, err := hammer.Drive(ctx, hammer.Plan{
		URLs: []string{s.server.URL}, APIKey: apptest.APIKey,
		Concurrency: 64, Rate: likesBesideJob, Duration: time.Hour, Timeout: apptest.Patience,
	}, script)
	require.NoError(s.b, err)
	reply := <-ended
	require.Equal(s.b, 2, reply.Status/100, reply)
	require.Zero(s.b, likes.Failed(), likes.Causes)
	s.sent += likes.Sent
	return seconds, likes
}

// expect checks who has the likes of the many boards, which is nobody if member is empty, and which board has the many likes.
func (s *jobSite) expect(member, board string) {
	var got struct{ Given, Received int }
	require.NoError(s.b, s.db.Get(&got, `
		SELECT count(*) FILTER (WHERE member_id IN ('old', 'anna') AND $1 IN ('', member_id)) AS given,
			count(*) FILTER (WHERE target_id = $2 AND member_id LIKE 'member-%') AS received
		FROM likelock.reactions`, member, board))
	require.Equal(s.b, map[bool]int{true: s.size}[member != ""], got.Given)
	require.Equal(s.b, s.size, got.Received)
}

// laterMembers is newMembers without the first ones. answered receives once a like has been answered.
type laterMembers struct {
	newMembers
	skipped  int64
	answered chan struct{}
}

func (s laterMembers) Request(n int64) hammer.Request { return s.newMembers.Request(s.skipped + n) }

func (s laterMembers) Reply(int64, int, []byte) {
	select {
	case s.answered <- struct{}{}:
	default:
	}
}
