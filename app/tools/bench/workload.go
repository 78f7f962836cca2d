package bench

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/app/tools/hammer"
)

const (
	connections     = 256
	manyBoards      = 10_000
	churnBoards     = 100_000
	bigLikes        = 1_000_000
	batchLikes      = 100_000
	batchSize       = 1000
	pageConnections = 64
	// filledTargets share the reactions of a full table: the boards, and as many posts with votes.
	filledTargets = 2 * manyBoards
)

// Names of the workloads.
const (
	hot     = "hot"
	spread  = "spread"
	zipf    = "zipf"
	lone    = "lone"
	classic = "classic"
	big     = "big"
	crowd   = "crowd"
	churn   = "churn"
	wrk     = "wrk"
	batch   = "batch"
	views   = "views"
	votes   = "votes"
	pages   = "pages"
	front   = "front"
	idle    = "idle"
	// These run as the other half of big, wrk and batch.
	besideBatch = "inserts"
	besideBig   = "beside-big"
	besideWrk   = "beside-wrk"
)

// workload is a pattern of requests. Every like comes from a new member.
type workload struct {
	name, title string
	connections int
	// boards is how many boards it spreads over, evenly unless skewed.
	boards int
	// skewed draws boards from a Zipf distribution, and reads every other time.
	skewed bool
	// views sends only views, in place of likes and reads.
	views bool
	// votes sends votes on posts, of which every fourth is down, in place of likes.
	votes bool
	// pages, if set, is how many different pages of boards it reads. It then writes nothing.
	pages int
	// batch, if set, is how many likes share a request.
	batch int
	// requests, if set, ends it. Otherwise it lasts this share of --duration.
	requests int64
	share    float64
}

// workloads lists them in the order of the report.
func workloads() []workload {
	return []workload{
		{name: hot, title: "One post", connections: connections, boards: 1, share: 1},
		{name: spread, title: "10,000 posts evenly", connections: connections, boards: manyBoards, share: 1},
		{name: zipf, title: "Zipf mix, half reads", connections: connections, boards: manyBoards, skewed: true, share: 0.5},
		{name: views, title: "Views of 10,000 posts by Zipf's law", connections: connections, boards: manyBoards, skewed: true, views: true, share: 1},
		{name: votes, title: "Votes on 10,000 posts", connections: connections, boards: manyBoards, votes: true, share: 1},
		{name: pages, title: "Pages of 20 among 10,000 posts", connections: pageConnections, boards: manyBoards, pages: randomPages, share: 1},
		{name: front, title: "One page of 20 for all members", connections: pageConnections, boards: manyBoards, pages: 1, share: 1},
		{name: lone, title: "A lone client", connections: 1, boards: 1, share: 0.5},
		{name: idle, title: "An idle server", connections: 1, boards: 1, share: 5},
		{name: classic, title: "8,000 likes on one post", connections: 32, boards: 1, requests: 8000},
		{name: big, title: "A post with 1,000,000 likes", connections: connections, boards: 1, share: 1},
		{name: besideBig, title: "A new post beside it", connections: connections, boards: 1, share: 1},
		{name: crowd, title: "2,560 connections", connections: 10 * connections, boards: 1, share: 2},
		{name: churn, title: "100,000 posts, once each", connections: connections, boards: churnBoards, requests: churnBoards},
		{name: batch, title: "Batches of 1,000 likes", connections: 4, boards: 1, requests: batchLikes, batch: batchSize},
		{name: besideBatch, title: "Plain inserts of 1,000 rows", connections: 1, boards: 1, requests: batchLikes, batch: batchSize},
		{name: wrk, title: "No work, under wrk", connections: connections, boards: 1, share: 1},
		{name: besideWrk, title: "No work, under our generator", connections: connections, boards: 1, share: 1},
	}
}

func workloadNamed(name string) workload {
	all := workloads()
	return all[slices.IndexFunc(all, func(w workload) bool { return w.name == name })]
}

// trial is a workload on a number of servers.
type trial struct {
	workload
	servers int
}

func (c trial) duration(full time.Duration) time.Duration {
	return time.Duration(float64(full) * c.share)
}

// traffic is the hammer.Script of one trial.
type traffic struct {
	// boards is the cycle of boards to visit. Ids are numbers from 0.
	boards                       []int
	reads, views, votes, batched bool
	// firstMember keeps this trial's members apart from those of earlier trials.
	firstMember uint64
	// acknowledged counts the successful likes or views of each board.
	acknowledged []atomic.Int64
}

// newTraffic makes the traffic of a race's nth load, counted from 1.
func newTraffic(w workload, nth int) *traffic {
	t := &traffic{
		reads: w.skewed && !w.views, views: w.views, votes: w.votes, batched: w.batch > 0,
		firstMember: uint64(nth) << 40, acknowledged: make([]atomic.Int64, max(w.boards, manyBoards)),
	}
	random := rand.New(rand.NewPCG(1, 1))
	switch {
	case w.name == big:
		t.boards = []int{0}
	case w.boards == 1:
		t.boards = []int{1 + nth%(manyBoards-1)}
	case w.skewed:
		draws := rand.NewZipf(random, 1.1, 1, uint64(w.boards-1))
		for range 1 << 16 {
			t.boards = append(t.boards, int(draws.Uint64()))
		}
	default:
		t.boards = random.Perm(w.boards)
	}
	return t
}

func (t *traffic) step(n int64) (board int, read bool) {
	return t.boards[n%int64(len(t.boards))], t.reads && n%2 == 1
}

// member scatters the ids without repeating one, by an odd multiplier. Ids in
// order would all land on one page of the index, as real members do not.
func (t *traffic) member(n int64) string {
	return strconv.FormatUint((t.firstMember+uint64(n))*0x9e3779b97f4a7c15, 16)
}

// Request implements hammer.Script.
func (t *traffic) Request(n int64) hammer.Request {
	board, read := t.step(n)
	switch id := strconv.Itoa(board); {
	case read:
		return hammer.Request{Method: http.MethodGet, Path: "/boards/" + id}
	case t.views:
		return hammer.Request{Method: http.MethodPost, Path: "/boards/" + id + "/views"}
	case t.votes:
		// The sum varies a post's votes, though the cycle of posts is a multiple of four.
		direction := [...]string{"down", "up", "up", "up"}[(n+n/manyBoards)%4]
		return hammer.Request{Method: http.MethodPut, Path: "/targets/" + voteKind + "/" + id + "/reactions/" + direction, Member: t.member(n)}
	case t.batched:
		return hammer.Request{Body: `{"action":"react","target":"board:` + id + `","member_id":"` + t.member(n) + `"}`}
	default:
		return hammer.Request{Method: http.MethodPut, Path: "/boards/" + id + "/like", Member: t.member(n)}
	}
}

// Reply implements hammer.Script.
func (t *traffic) Reply(n int64, status int, _ []byte) {
	if board, read := t.step(n); !read && hammer.Succeeded(status) {
		t.acknowledged[board].Add(1)
	}
}
