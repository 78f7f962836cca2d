package chaos

import (
	"fmt"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

// example is calls that follow one another, except that the writes of a batch share their time.
type example struct {
	possible bool
	calls    []call
}

func (x example) timed() []call {
	for i, now := 0, instant(0); i < len(x.calls); i++ {
		if x.calls[i].Place == 0 {
			now += 2
		}
		x.calls[i].Began, x.calls[i].Ended = now, now+1
	}
	return x.calls
}

func expectVerdicts(t *testing.T, examples map[string]example) {
	for name, x := range examples {
		assert.Equal(t, x.possible, porcupine.CheckOperations(targetModel, operations(x.timed())), name)
	}
}

func TestTheModelTellsPossibleHistoriesFromImpossibleOnes(t *testing.T) {
	t.Parallel()
	liked := func(member, count int) call {
		return call{Verb: like, Member: member, reply: reply{Liked: true, Changed: true, LikeCount: count}}
	}
	seen := func(likes, views int) call {
		return call{Verb: read, Member: 3, reply: reply{LikeCount: likes, ViewCount: views}}
	}
	viewed := func(views int) call { return call{Verb: view, reply: reply{ViewCount: views}} }
	lost := call{Verb: loss, reply: reply{ViewCount: 1}}
	expectVerdicts(t, map[string]example{
		"two likes":                     {true, []call{liked(0, 1), liked(1, 2), seen(2, 0)}},
		"one count given twice":         {false, []call{liked(0, 1), liked(1, 1)}},
		"a like lost":                   {false, []call{liked(0, 1), seen(0, 0)}},
		"a like doubled":                {false, []call{liked(0, 1), liked(0, 2)}},
		"a refused like applied":        {false, []call{{Verb: like, Verdict: never}, seen(1, 0)}},
		"an unanswered like left out":   {true, []call{{Verb: like, Verdict: maybe}, seen(0, 0)}},
		"an unanswered like, late":      {true, []call{{Verb: like, Verdict: maybe}, seen(0, 0), seen(1, 0)}},
		"an unanswered like taken back": {false, []call{{Verb: like, Verdict: maybe}, seen(1, 0), seen(0, 0)}},
		"an unanswered view doubled":    {false, []call{{Verb: view, Verdict: maybe}, seen(0, 2)}},
		"a like after a delete":         {false, []call{{Verb: remove}, liked(0, 1)}},
		"a like that outlives a delete": {false, []call{liked(0, 1), {Verb: remove}, {Verb: create, Status: 201}, seen(1, 0)}},
		"an unflushed view lost":        {true, []call{viewed(1), viewed(2), lost, seen(0, 1)}},
		"a flushed view lost":           {false, []call{viewed(1), viewed(2), lost, seen(0, 0)}},
		"a view doubled by a loss":      {false, []call{viewed(1), viewed(2), lost, seen(0, 3)}},
	})
}

func TestTheModelLetsNoWriteThatGot504FollowItsMembersNext(t *testing.T) {
	t.Parallel()
	var (
		timedOut = call{Verb: like, Status: 504, Verdict: maybe}
		cutOff   = call{Verb: like, Verdict: maybe}
		unliked  = call{Verb: unlike, Status: 200}
		undone   = call{Verb: unlike, Status: 200, reply: reply{Changed: true}}
	)
	seen := func(likes int) call { return call{Verb: read, Member: 3, reply: reply{LikeCount: likes}} }
	expectVerdicts(t, map[string]example{
		"it follows the unlike":           {false, []call{timedOut, unliked, seen(1)}},
		"it never takes effect":           {true, []call{timedOut, unliked, seen(0)}},
		"it commits before the unlike":    {true, []call{timedOut, seen(0), undone, seen(0)}},
		"it follows another's unlike":     {true, []call{timedOut, {Verb: unlike, Member: 1, Status: 200}, seen(1)}},
		"it follows a refused unlike":     {true, []call{timedOut, {Verb: unlike, Status: 503, Verdict: never}, seen(1)}},
		"it was sent after the unlike":    {true, []call{unliked, timedOut, seen(1)}},
		"a like that got no reply at all": {true, []call{cutOff, unliked, seen(1)}},
		"a view follows the unlike": {false, []call{
			{Verb: view, Status: 504, Verdict: maybe}, unliked, seen(0), {Verb: read, reply: reply{ViewCount: 1}},
		}},
	})

	overlapping := example{calls: []call{timedOut, unliked, seen(1)}}.timed()
	overlapping[0].Ended = overlapping[1].Ended
	assert.True(t, porcupine.CheckOperations(targetModel, operations(overlapping)), "the unlike was sent before the 504")
}

func TestTheModelKnowsVotesStatesAndBatches(t *testing.T) {
	t.Parallel()
	var (
		up      = call{Verb: like, reply: reply{Changed: true, Liked: true, LikeCount: 1}}
		down    = call{Verb: like, Down: true, reply: reply{Changed: true, Downed: true, DownCount: 1}}
		both    = call{Verb: like, Down: true, reply: reply{Changed: true, Liked: true, Downed: true, LikeCount: 1, DownCount: 1}}
		unsure  = call{Verb: like, Down: true, Verdict: maybe}
		refused = call{Verb: like, Down: true, Status: 409}
		unseen  = call{Verb: read, Token: true, Status: 404}
		lost    = call{Verb: loss}
	)
	seen := func(ups, downs int) call {
		return call{Verb: read, Member: 3, reply: reply{LikeCount: ups, DownCount: downs}}
	}
	set := func(to moderation) call { return call{Verb: moderate, To: to} }
	shown := func(as moderation) call { return call{Verb: inspect, reply: reply{State: as}} }
	byToken := func(c call) call { c.Token = true; return c }
	batch := func(calls ...call) []call {
		for i := range calls {
			calls[i].Batched = true
		}
		number(calls)
		return calls
	}
	expectVerdicts(t, map[string]example{
		"a vote changed":                    {true, []call{up, down, seen(0, 1)}},
		"two votes in a reply":              {false, []call{up, both}},
		"two votes later":                   {false, []call{up, down, seen(1, 1)}},
		"an unanswered change left out":     {true, []call{up, unsure, seen(1, 0)}},
		"an unanswered change applied":      {true, []call{up, unsure, seen(0, 1)}},
		"an unanswered change, half: none":  {false, []call{up, unsure, seen(0, 0)}},
		"an unanswered change, half: two":   {false, []call{up, unsure, seen(1, 1)}},
		"the other vote taken back":         {false, []call{up, {Verb: unlike, Down: true, reply: reply{Changed: true}}}},
		"a vote erased":                     {true, []call{down, {Verb: erase}, seen(0, 0)}},
		"a vote that outlives an erasure":   {false, []call{down, {Verb: erase}, seen(0, 1)}},
		"a change refused by a lock":        {true, []call{up, set(locked), refused, seen(1, 0)}},
		"a refusal that takes the old vote": {false, []call{up, set(locked), refused, seen(0, 0)}},
		"a vote through a lock":             {false, []call{set(locked), up}},
		"an unanswered vote through a lock": {false, []call{set(locked), unsure, seen(0, 1)}},
		"a vote taken back under a lock":    {true, []call{up, set(locked), {Verb: unlike, reply: reply{Changed: true}}}},
		"a lock that outlasts its end":      {false, []call{set(locked), set(open), refused}},
		"an unanswered lock, late":          {true, []call{{Verb: moderate, To: locked, Verdict: maybe}, up, refused}},
		"hidden from a token alone":         {true, []call{set(hidden), unseen, up}},
		"a token's vote while hidden":       {false, []call{set(hidden), byToken(up)}},
		"a token's read while hidden":       {false, []call{set(hidden), byToken(seen(0, 0))}},
		"hidden from the API key":           {false, []call{set(hidden), {Verb: read, Status: 404}}},
		"an open target hidden":             {false, []call{unseen}},
		"a state that outlives a delete":    {false, []call{set(locked), {Verb: remove}, {Verb: create, Status: 201}, shown(locked)}},
		"a state lost with Redis":           {false, []call{set(locked), lost, shown(open)}},
		"a state lost with PostgreSQL":      {true, []call{set(locked), {Verb: loss, Durable: true}, shown(open)}},
		"a batch in order":                  {true, append(batch(up, down), seen(0, 1))},
		"a batch out of order":              {false, append(batch(up, down), seen(1, 0))},
		"a batch that fails midway":         {true, append(batch(up, unsure, call{Verb: unlike, Verdict: never}), seen(1, 0))},
		"a wrong count in a batch":          {false, batch(up, call{Verb: like, Member: 1, reply: reply{Changed: true, LikeCount: 1}})},
	})

	for name, x := range map[string]example{
		"a refusal while Redis loses data":             {true, []call{set(locked), {Verb: like, Status: 409}}},
		"a like through a lock while Redis loses data": {false, []call{set(locked), up}},
	} {
		calls := withLoss(x.timed(), call{Verb: loss, Ended: 10})
		assert.Equal(t, x.possible, porcupine.CheckOperations(targetModel, operations(calls)), name)
	}
}

func TestABatchMayNotGoOnAfterAFailure(t *testing.T) {
	t.Parallel()
	for statuses, allowed := range map[[2]int]bool{
		{200, 200}: true, {404, 200}: true, {200, 504}: true, {504, 504}: true, {504, 503}: true, {503, 503}: true,
		{504, 200}: false, {503, 200}: false, {503, 504}: false, {200, 400}: false,
	} {
		body := fmt.Appendf(nil, `{"results":[{"status":%d},{"status":%d}]}`, statuses[0], statuses[1])
		err := judgeBatch(make([]call, 2), apptest.Reply{Status: 200, Body: body})
		assert.Equal(t, allowed, err == nil, "%v: %v", statuses, err)
	}
}
