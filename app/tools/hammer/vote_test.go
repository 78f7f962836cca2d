package hammer

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

// In each case the first of a target's seven voters votes down, and the rest stay on up.
func TestAVoteIsJudgedByMembersCountsAndReplies(t *testing.T) {
	t.Parallel()
	const changed = `{"changed":true,"mine":["down"]}`
	for name, c := range map[string]struct {
		status   int
		reply    string
		up, down bool // the lists that have the first voter
		counts   [2]int64
		want     string
	}{
		"replaced":                  {http.StatusOK, changed, false, true, [2]int64{6, 1}, "exact"},
		"two votes":                 {http.StatusOK, changed, true, true, [2]int64{6, 1}, "counts differ"},
		"no vote":                   {http.StatusOK, changed, false, false, [2]int64{7, 0}, "counts differ"},
		"counts that did not move":  {http.StatusOK, changed, false, true, [2]int64{7, 0}, "counts differ"},
		"lost":                      {http.StatusOK, changed, true, false, [2]int64{7, 0}, "do not add up"},
		"ignored":                   {http.StatusOK, `{"changed":false,"mine":["down"]}`, true, false, [2]int64{7, 0}, "do not add up"},
		"two votes in the reply":    {http.StatusOK, `{"changed":true,"mine":["down","up"]}`, false, true, [2]int64{6, 1}, "do not add up"},
		"refused":                   {http.StatusServiceUnavailable, "", true, false, [2]int64{7, 0}, "exact"},
		"refused but applied":       {http.StatusServiceUnavailable, "", false, true, [2]int64{6, 1}, "do not add up"},
		"in doubt and applied":      {http.StatusGatewayTimeout, "", false, true, [2]int64{6, 1}, "exact"},
		"in doubt and half applied": {http.StatusGatewayTimeout, "", false, false, [2]int64{6, 0}, "counts differ"},
	} {
		test, stored := newVoteTest(api{}, "hammer-a", 1), storedVotes{counts: c.counts}
		for i := 1; i < votersPerTarget; i++ {
			stored.members[up] = append(stored.members[up], test.member(i))
		}
		for direction, listed := range [2]bool{up: c.up, down: c.down} {
			if listed {
				stored.members[direction] = append(stored.members[direction], test.member(0))
			}
		}
		test.Reply(0, c.status, []byte(c.reply))
		var report Report
		test.compare(&report, 0, stored)
		assert.Contains(t, report.verdict(), c.want, name)
	}
}
