package apptest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Release is the commit of the last release.
const Release = "bcad3248594e052b77c99902b9b5e054a520ccc0"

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
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	source := filepath.Join(built.dir, "release")
	archive := source + ".tar"
	if output, err := exec.Command("git", "-C", root, "archive", "--output", archive, Release).CombinedOutput(); err != nil {
		return "", fmt.Errorf("this test needs a git clone that has the last release, commit %.7s; "+
			"in a shallow clone, run `git fetch --unshallow`: %w\n%s", Release, err, output)
	}
	if err := os.Mkdir(source, 0o755); err != nil {
		return "", err
	}
	if output, err := exec.Command("tar", "-xf", archive, "-C", source).CombinedOutput(); err != nil {
		return "", fmt.Errorf("unpack the last release: %w\n%s", err, output)
	}
	return source, nil
}
