package transfer

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATimeInABackupMayBeSpelledAsDatabasesDoButNeedsItsZone(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"2024-12-01T00:30:00.5Z", "2024-12-01 00:30:00.5Z", "2024-12-01T09:30:00.5+0900", "2024-12-01 09:30:00.5+09"} {
		cell, err := timeCell(text)
		assert.NoError(t, err, text)
		assert.Equal(t, "2024-12-01T00:30:00.5Z", cell, text)
	}
	_, err := timeCell("2024-12-01 00:30:00")
	assert.ErrorContains(t, err, "not a time in RFC 3339")
}
