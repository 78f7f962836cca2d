package apptest

import (
	"context"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/release"
)

// Release is the commit of the last release.
const Release = release.Commit

// releaseSource and releaseBinary are made once per test run, in the folder that Run removes.
var (
	releaseSource = sync.OnceValues(extractRelease)
	releaseBinary = sync.OnceValues(func() (string, error) {
		source, err := releaseSource()
		if err != nil {
			return "", err
		}
		// Without -trimpath, the release shares its compiled dependencies with every other build.
		return compile(source, source)
	})
)

// BuildRelease gives the binary of the last release, built from git without the race detector.
func BuildRelease(tb testing.TB) Binary {
	tb.Helper()
	ReleaseSource(tb)
	path, err := releaseBinary()
	require.NoError(tb, err)
	return Binary{Path: path}
}

// ReleaseSource gives a folder with the files of the last release. Do not change them.
func ReleaseSource(tb testing.TB) string {
	tb.Helper()
	require.NotEmpty(tb, built.dir, "apptest needs a TestMain that calls apptest.Run")
	source, err := releaseSource()
	require.NoError(tb, err)
	return source
}

func extractRelease() (string, error) {
	source := filepath.Join(built.dir, "release")
	return source, release.Extract(context.Background(), source)
}
