package strategy_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoRivalIsLinkedIntoLikelock(t *testing.T) {
	t.Parallel()
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "github.com/likelock/likelock/cmd/likelock").Output()
	require.NoError(t, err)
	assert.Contains(t, string(packages), "likelock/app/tools/hammer")
	assert.NotContains(t, string(packages), "likelock/app/tools/bench")
}
