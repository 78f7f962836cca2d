package chaos

import (
	"fmt"
	"time"

	"github.com/likelock/likelock/app/test/apptest"
)

// A job about a member touches this many boards, and a merge of targets moves this many likes. Each takes several steps.
const (
	jobBoards = 450
	jobLikes  = 1600
)

// Where both sides of a merge have a reaction, one was made at each of these times.
var (
	earlier = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	later   = earlier.Add(time.Hour)
)

// The queries and locks of the jobs. $1 is a job's prefix, with which its members' ids and its void's start too.
const (
	ofSource = `SELECT count(*) FROM likelock.stored_reactions WHERE member_id = $1 || 'source' AND kind <> ''`
	inVoid   = `SELECT count(*) FROM likelock.voided_reactions WHERE void = (SELECT key FROM likelock.voids WHERE id = $1 || 'void')`
	aBoard   = `SELECT FROM likelock.stored_targets WHERE kind = 'board' AND id = $1 || '001' FOR UPDATE`
)

// newMemberJob gives the member source a like on each of many boards, and a vote. That is all of want. One board
// in each step is live.
func (e *episode) newMemberJob() *job {
	j := e.newJob()
	apptest.Fill(e.db, fmt.Sprintf(`
		SELECT 'board' AS kind, '%[1]s' || to_char(n, 'FM000') AS id FROM generate_series(0, %[2]d) n
		UNION ALL SELECT '%[3]s', '%[1]svoted'`, j.prefix, jobBoards-1, votedKind))
	for i := range jobBoards {
		board := apptest.Board(fmt.Sprintf("%s%03d", j.prefix, i))
		j.want = append(j.want, given{board, "like", j.prefix + "source", []time.Time{earlier, later}[i%2]})
		if i%200 == 0 {
			j.live = append(j.live, board)
		}
	}
	j.want = append(j.want, given{apptest.Target{Kind: votedKind, ID: j.prefix + "voted"}, "up", j.prefix + "source", earlier})
	e.give(j.want)
	e.await("the reactions to be flushed", func() bool { return j.count(ofSource) == len(j.want) })
	return j
}

func (j *job) beAVoid() {
	j.method, j.path, j.body = "PUT", "/api/v1/voids/"+j.prefix+"void", map[string]string{"member_id": j.prefix + "source"}
}

// checkSplit requires each of n reactions to be either stored or in the void.
func (j *job) checkSplit(n int) {
	j.expect(n, "reactions stored or in the void", `SELECT (`+ofSource+`) + (`+inVoid+`)`)
}

func (e *episode) killInVoid() func() {
	j := e.newMemberJob()
	all := len(j.want)
	j.want = nil
	j.beAVoid()
	stop := j.startWriting()
	j.killMidway(ofSource, aBoard)
	j.checkSplit(all)
	return j.finish(stop, func() { j.expect(all, "reactions in the void", inVoid) })
}

func (e *episode) killInRestore() func() {
	j := e.newMemberJob()
	stop := j.startWriting()
	j.beAVoid()
	j.complete()
	j.method, j.body = "DELETE", nil
	j.killMidway(inVoid, aBoard)
	j.checkSplit(len(j.want))
	return j.finish(stop, func() { j.expect(0, "voids", `SELECT count(*) FROM likelock.voids WHERE id = $1 || 'void'`) })
}

// killInMemberMerge gives the other member a like on every third board, and the other vote.
func (e *episode) killInMemberMerge() func() {
	j := e.newMemberJob()
	var own []given
	for i := range j.want {
		g := &j.want[i]
		g.Member = j.prefix + "into"
		switch {
		case g.Kind == votedKind:
			g.Reaction, g.At = "down", later
			own = append(own, *g)
		case i%3 == 0:
			own = append(own, given{g.Target, g.Reaction, g.Member, []time.Time{later, earlier}[i%2]})
			g.At = earlier
		}
	}
	e.give(own)
	j.method, j.path, j.body = "POST", "/api/v1/members/"+j.prefix+"source/merge", map[string]string{"into": j.prefix + "into"}
	stop := j.startWriting()
	j.killMidway(ofSource, aBoard)
	return j.finish(stop, over)
}

// killInTargetMerge has live writes to both targets. It kills the server in the middle, and again as soon as the last
// step has committed. That one moves the views, and in buffered mode Redis then still has them as the source's.
func (e *episode) killInTargetMerge() func() {
	j := e.newJob()
	from, into := e.put(apptest.Board(j.prefix+"from"), nil), e.put(apptest.Board(j.prefix+"into"), nil)
	j.live, j.renamed = []apptest.Target{from, into}, map[apptest.Target]apptest.Target{from: into}
	var before []given
	for i := range jobLikes {
		member := fmt.Sprintf("member-%04d", i)
		moved := given{from, "like", member, []time.Time{earlier, later}[i%2]}
		before = append(before, moved)
		if i%3 == 0 {
			before = append(before, given{into, "like", member, []time.Time{later, earlier}[i%2]})
			moved.At = earlier
		}
		j.want = append(j.want, given{into, "like", member, moved.At})
	}
	e.give(before)
	const (
		source = `(SELECT key FROM likelock.stored_targets WHERE kind = 'board' AND id = $1 || 'from')`
		likes  = ` FROM likelock.stored_reactions WHERE target = ` + source + ` AND starts_with(member_id, 'member-')`
		exists = `SELECT count(` + source + `)`
	)
	e.await("the likes to be flushed", func() bool { return j.count(`SELECT count(*)`+likes) == jobLikes })
	j.method, j.path, j.body = "POST", targetPath(from)+"/merge", map[string]string{"into": into.ID}
	stop := j.startWriting()
	j.killMidway(`SELECT count(*)`+likes, `SELECT`+likes+` ORDER BY member_id DESC LIMIT 1 FOR UPDATE`)

	e.servers[e.victim].Restart()
	_, heal := e.redisLink.poison("latency", `"latency":40`)
	j.killWhen(func() bool { return j.count(exists) == 0 })
	heal()
	return j.finish(stop, func() {
		since := e.now()
		e.insist(call{Verb: view, Target: from}) // It must find no copy of the source to count in.
		e.awaitCall("a view to miss the source", since, from, func(c call) bool { return c.Status == 404 })
		j.expect(0, "sources", exists)
	})
}
