package apptest

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/release"
)

// buildingRelease keeps parallel tests from all building a release that is not in the cache yet.
var buildingRelease sync.Mutex

// BuildRelease gives the binary of the last release.
func BuildRelease(tb testing.TB) Binary {
	tb.Helper()
	return BuildCommit(tb, release.Last)
}

// BuildCommit gives the binary of a release, built from git without the race detector.
func BuildCommit(tb testing.TB, commit string) Binary {
	tb.Helper()
	buildingRelease.Lock()
	defer buildingRelease.Unlock()
	path, err := release.Binary(tb.Context(), commit)
	require.NoError(tb, err)
	return Binary{Path: path}
}
