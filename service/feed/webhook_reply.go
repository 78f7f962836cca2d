package feed

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// maxRetryAfter bounds what a Retry-After can ask for, so that a wrong one does not outlast the feed's retention.
const maxRetryAfter = time.Hour

// replyError is a receiver's reply other than a 2xx.
type replyError struct {
	status     int
	retryAfter time.Duration
}

func (e replyError) Error() string { return fmt.Sprintf("it answered with status %d", e.status) }

// parseRetryAfter reads seconds or a date. It gives 0 for anything else.
func parseRetryAfter(value string) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return min(max(time.Until(date), 0), maxRetryAfter)
	}
	seconds, err := strconv.ParseUint(value, 10, 32)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0
	}
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}
