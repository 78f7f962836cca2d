package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

var actions = map[verb]string{like: "react", unlike: "unreact", view: "view"}

// drawBatch chooses a like for the ledger, and two writes for each of two hot
// targets, in turns. Most are by one member, so that their order matters.
func (e *episode) drawBatch(random *rand.Rand) []call {
	calls := []call{e.draw(random, e.ledger)}
	calls[0].Verb = like // A batch has no toggle.
	targets, member := random.Perm(len(e.hot)), random.IntN(members)
	for len(calls) < 1+2*2 {
		c := e.draw(random, e.hot[targets[len(calls)%2]])
		if random.IntN(4) > 0 {
			c.Member = member
		}
		if actions[c.Verb] != "" {
			calls = append(calls, c)
		}
	}
	return calls
}

// sendBatch makes calls in one request, records each, and gives the last one's verdict.
func (e *episode) sendBatch(client, server int, calls []call) verdict {
	writes := make([]map[string]string, len(calls))
	for i, c := range calls {
		writes[i] = map[string]string{"action": actions[c.Verb], "target": c.Target.Kind + ":" + c.Target.ID, "member_id": e.memberID(c.Member)}
		if c.Verb != view {
			writes[i]["reaction"] = c.reaction()
		}
	}
	began := e.now()
	r := e.servers[server].Do("POST", "/api/v1/batch", map[string]any{"writes": writes})
	ended := e.now()
	for i := range calls {
		c := &calls[i]
		c.Client, c.Server, c.Batched, c.Began, c.Ended = client, server, true, began, ended
	}
	assert.NoError(e.t, judgeBatch(calls, r))
	number(calls)
	for _, c := range calls {
		e.add(c)
	}
	return calls[len(calls)-1].Verdict
}

// judgeBatch judges each call by its own result, or all by r if that has none.
// After a write has failed, a later one to its target is refused, unless the two
// shared a commit whose outcome is unknown.
func judgeBatch(calls []call, r apptest.Reply) error {
	var body struct {
		Results []json.RawMessage `json:"results"`
	}
	if r.Err == nil && r.Status == 200 && (json.Unmarshal(r.Body, &body) != nil || len(body.Results) != len(calls)) {
		return fmt.Errorf("expected %d results from %s", len(calls), r)
	}
	var errs []error
	last := map[apptest.Target]verdict{}
	for i := range calls {
		c, result := &calls[i], r
		if body.Results != nil {
			var head struct {
				Status int `json:"status"`
			}
			errs = append(errs, json.Unmarshal(body.Results[i], &head))
			result.Status, result.Body = head.Status, body.Results[i]
		}
		errs = append(errs, c.judge(result))
		if before := last[c.Target]; before != answered && c.Verdict != never && c.Verdict != before {
			errs = append(errs, fmt.Errorf("write %d was tried after an earlier one to its target had failed: %s", i, r.Body))
		}
		last[c.Target] = c.Verdict
	}
	return errors.Join(errs...)
}

// number tells the model the order of a batch's answered writes to each target.
func number(calls []call) {
	previous := map[apptest.Target]*call{}
	for i := range calls {
		c := &calls[i]
		if c.Verdict != answered {
			continue
		}
		if p := previous[c.Target]; p != nil {
			p.More, c.Place = true, p.Place+1
		}
		previous[c.Target] = c
	}
}
