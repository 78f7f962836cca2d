package background

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFailureIsLoggedOnceAndThenItsRecovery(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	failures := FailureLog{Log: slog.New(slog.NewTextHandler(&log, nil)), Level: slog.LevelWarn, Failed: "down", Recovered: "up"}
	stopped, stop := context.WithCancel(t.Context())
	stop()

	failures.Report(stopped, context.Canceled)
	for _, err := range []error{nil, errors.New("first"), errors.New("second"), nil, nil} {
		failures.Report(t.Context(), err)
	}
	assert.Regexp(t, `^\S+ level=WARN msg=down error=first\n\S+ level=INFO msg=up\n$`, log.String())
}
