package hammer

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABatchCarriesItsWritesInOrderAndTheLastIsShort(t *testing.T) {
	t.Parallel()
	calls := make(chan string, 10)
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls <- r.Method + " " + r.URL.Path + " " + string(body)
	})
	assert.EqualValues(t, 5, drive(t, Plan{URLs: []string{url}, Concurrency: 1, Requests: 5, Batch: 3}, &numbered{}).Sent)
	assert.Len(t, calls, 2)
	assert.Equal(t, `POST /api/v1/batch {"writes":[0,1,2]}`, <-calls)
	assert.Equal(t, `POST /api/v1/batch {"writes":[3,4]}`, <-calls)
}

func TestEachWriteOfABatchHasItsOwnOutcome(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		status  int
		body    string
		want    map[int]int64
		unknown int64
	}{
		"mixed results":       {200, `{"results":[{"status":200},{"status":503},{"status":504}]}`, map[int]int64{200: 1, 503: 1, 504: 1}, 1},
		"a refused call":      {400, `{"code":"invalid"}`, map[int]int64{400: 3}, 0},
		"too few results":     {200, `{"results":[{"status":200}]}`, map[int]int64{NoReply: 3}, 3},
		"results of no shape": {200, `{"results":[{"status":200},{},7]}`, map[int]int64{200: 1, NoReply: 2}, 2},
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		stats := drive(t, Plan{URLs: []string{url}, Concurrency: 1, Requests: 3, Batch: 3}, &numbered{})
		assert.Equal(t, c.want, stats.ByStatus, name)
		assert.Equal(t, c.unknown, stats.Unknown(), name)
	}
}
