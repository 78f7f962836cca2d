package hammer

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// maxBatch is the most writes that a server takes in one batch.
const maxBatch = 1000

// batchWrite gives one write of a batch. Its arguments are hammer's own names, which need no escaping.
func batchWrite(action, target, reaction, member string) Request {
	body := `{"action":"` + action + `","target":"` + target
	if reaction != "" {
		body += `","reaction":"` + reaction
	}
	if member != "" {
		body += `","member_id":"` + member
	}
	return Request{Body: body + `"}`}
}

// sendBatch sends the script's writes from first up to end in one call, and tells
// done how each ended. If the call fails, each of its writes fails in that way.
func sendBatch(ctx context.Context, c *conn, script Script, first, end int64, done func(n int64, status int, body []byte, err error)) {
	writes := make([]string, end-first)
	for i := range writes {
		writes[i] = script.Request(first + int64(i)).Body
	}
	status, body, err := c.do(ctx, Request{Method: http.MethodPost, Path: "/batch", Body: `{"writes":[` + strings.Join(writes, ",") + `]}`})
	var reply struct{ Results []json.RawMessage }
	if Succeeded(status) && (json.Unmarshal(body, &reply) != nil || len(reply.Results) != len(writes)) {
		status, err = NoReply, fmt.Errorf("%s did not give one result for each of a batch's %d writes", c.server, len(writes))
	}
	for n := first; n < end; n++ {
		if !Succeeded(status) {
			done(n, status, body, err)
			continue
		}
		var result struct{ Status int }
		if raw := reply.Results[n-first]; json.Unmarshal(raw, &result) == nil && result.Status >= http.StatusOK {
			done(n, result.Status, raw, nil)
		} else {
			done(n, NoReply, nil, fmt.Errorf("%s gave a batch's write no status", c.server))
		}
	}
}
