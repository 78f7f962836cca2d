package hammer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

const (
	voteScenario = "vote"
	// votersPerTarget is small, so that one member's votes race each other.
	votersPerTarget = 7
)

// A vote is an index into directions.
const (
	up = iota
	down
)

var directions = [2]string{up: "up", down: "down"}

// voter is what the replies have said of one member, whose first vote is up.
type voter struct {
	// changes counts, for each direction, the votes that were reported as a change.
	changes   [2]atomic.Int64
	votedDown atomic.Bool
	// misreported is set by a reply that gave the member anything but the vote just cast.
	misreported atomic.Bool
	unknown     atomic.Bool
}

// explains reports whether the replies lead to the vote that is stored. A
// member's changes alternate in whatever order they arrive, so the member
// ends on down exactly if there was one more change to down than to up.
func (v *voter) explains(stored int) bool {
	toDown, toUp := v.changes[down].Load(), v.changes[up].Load()
	return !v.misreported.Load() && (v.unknown.Load() || (toDown-toUp == int64(stored) && v.votedDown.Load() == (toDown > 0)))
}

// voteTest has members change their votes on targets of a kind of its own.
// Voter i belongs to target i modulo the number of targets.
type voteTest struct {
	api
	name, kind string
	targets    int
	voters     []voter
	kindExists bool
}

func newVoteTest(a api, name string, targets int) *voteTest {
	return &voteTest{
		api: a, name: name, kind: strings.ReplaceAll(name, "-", "_"),
		targets: targets, voters: make([]voter, targets*votersPerTarget),
	}
}

func (t *voteTest) id(target int) string { return t.name + "-" + strconv.Itoa(target) }

func (t *voteTest) path(target int) string { return "/targets/" + t.kind + "/" + t.id(target) }

func (t *voteTest) member(voter int) string { return t.name + "-voter-" + strconv.Itoa(voter) }

func (t *voteTest) vote(voter, direction int) Request {
	return Request{Method: http.MethodPut, Path: t.path(voter%t.targets) + "/reactions/" + directions[direction], Member: t.member(voter)}
}

// step has all voters vote down, then all vote up, and so on.
func (t *voteTest) step(n int64) (voter, direction int) {
	voters := int64(len(t.voters))
	return int(n % voters), int((n/voters + 1) % 2)
}

// Request implements Script.
func (t *voteTest) Request(n int64) Request {
	voter, direction := t.step(n)
	if t.plan.Batch > 0 {
		return batchWrite("react", t.kind+":"+t.id(voter%t.targets), directions[direction], t.member(voter))
	}
	return t.vote(voter, direction)
}

// Reply implements Script.
func (t *voteTest) Reply(n int64, status int, body []byte) {
	i, direction := t.step(n)
	v := &t.voters[i]
	if outcomeUnknown(status) {
		v.unknown.Store(true)
	}
	if !Succeeded(status) {
		return
	}
	if direction == down {
		v.votedDown.Store(true)
	}
	if bytes.Contains(body, []byte(`"changed":true`)) {
		v.changes[direction].Add(1)
	}
	// A batch's result has no "mine".
	if t.plan.Batch == 0 && !bytes.Contains(body, []byte(`"mine":["`+directions[direction]+`"]`)) {
		v.misreported.Store(true)
	}
}

func (t *voteTest) create(ctx context.Context) error {
	err := t.each(ctx, 1, func(int) Request {
		return Request{Method: http.MethodPut, Path: "/kinds/" + t.kind, Body: `{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"}}}`}
	}, nil)
	if err != nil {
		return err
	}
	t.kindExists = true
	if err := t.each(ctx, t.targets, func(i int) Request { return Request{Method: http.MethodPut, Path: t.path(i)} }, nil); err != nil {
		return err
	}
	return t.each(ctx, len(t.voters), func(i int) Request { return t.vote(i, up) }, nil)
}

// storedVotes is what the servers have of one target, by direction.
type storedVotes struct {
	counts  [2]int64
	members [2][]string
}

func (t *voteTest) check(ctx context.Context, report *Report) error {
	stored := make([]storedVotes, t.targets)
	// Each target takes three calls: its two lists of members, which fit one page, and its counts.
	suffixes := [3]string{up: "/reactions/up", down: "/reactions/down"}
	err := t.each(ctx, 3*t.targets, func(i int) Request {
		return Request{Method: http.MethodGet, Path: t.path(i/3) + suffixes[i%3]}
	}, func(i int, body []byte) error {
		var reply struct {
			Reactions struct{ Up, Down int64 }
			Items     []struct {
				Member string `json:"member_id"`
			}
		}
		if err := json.Unmarshal(body, &reply); err != nil {
			return fmt.Errorf("the reply for %s: %w", t.path(i/3)+suffixes[i%3], err)
		}
		if suffixes[i%3] == "" {
			stored[i/3].counts = [2]int64{up: reply.Reactions.Up, down: reply.Reactions.Down}
			return nil
		}
		for _, item := range reply.Items {
			stored[i/3].members[i%3] = append(stored[i/3].members[i%3], item.Member)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for target, votes := range stored {
		t.compare(report, target, votes)
	}
	return nil
}

// compare judges one target. No failed request can excuse a member with two votes or none.
func (t *voteTest) compare(r *Report, target int, stored storedVotes) {
	var listed [2]int64
	oneEach, explained := true, true
	for i := target; i < len(t.voters); i += t.targets {
		direction := up
		if slices.Contains(stored.members[down], t.member(i)) {
			direction = down
		}
		listed[direction]++
		oneEach = oneEach && slices.Contains(stored.members[up], t.member(i)) == (direction == up)
		explained = explained && t.voters[i].explains(direction)
	}
	r.counts++
	r.Expected += votersPerTarget
	r.Actual += stored.counts[up] + stored.counts[down]
	switch {
	case !oneEach || listed != stored.counts:
		r.wrong++
	case !explained:
		r.misreported++
	}
}

func (t *voteTest) remove(ctx context.Context) error {
	if t.kindExists {
		if err := t.each(ctx, t.targets, func(i int) Request { return Request{Method: http.MethodDelete, Path: t.path(i)} }, nil); err != nil {
			return err
		}
	}
	// A PUT that got no reply may have made the kind all the same.
	return t.each(ctx, 1, func(int) Request { return Request{Method: http.MethodDelete, Path: "/kinds/" + t.kind} }, nil)
}
