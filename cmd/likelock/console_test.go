package main

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProgressIsLoggedWithoutATerminal(t *testing.T) {
	var log strings.Builder
	status := statusLine{log: slog.New(slog.NewTextHandler(&log, nil))}
	status.show()
	assert.Empty(t, log.String())

	status.set("writing", 3, 12)
	status.show()
	assert.Contains(t, log.String(), `msg=writing done="3 of 12 (25%)"`)
}

func TestProgressOnATerminalIsErasedOnce(t *testing.T) {
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	require.NoError(t, err)
	defer screen.Close()
	stderr := os.Stderr
	os.Stderr = screen
	defer func() { os.Stderr = stderr }()

	status := statusLine{terminal: true}
	status.set("reading", 7, 0)
	status.show()
	status.erase()
	status.erase()
	shown, err := os.ReadFile(screen.Name())
	require.NoError(t, err)
	assert.Equal(t, "\x1b[Kreading: 7\r\x1b[K", string(shown))
}
