package apptest

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Binary is a built likelock, and the surroundings to run it in. Copy it and
// set a field to change them.
type Binary struct {
	Path  string
	Env   []string            // NAME=value, on top of the test's own, less its LIKELOCK_ settings
	Dir   string              // the current folder
	Stdin io.Reader           // empty if nil
	User  *syscall.Credential // another user, for tests that run as root
}

// Build gives the binary, with the race detector if the tests have it.
func Build(tb testing.TB) Binary {
	tb.Helper()
	require.NotEmpty(tb, built.dir, "apptest needs a TestMain that calls apptest.Run")
	built.once.Do(func() { built.path, built.err = build(built.dir) })
	require.NoError(tb, built.err)
	return Binary{Path: built.path}
}

// Edit replaces the one occurrence of Old in File, a path from the module's root.
type Edit struct{ File, Old, New string }

// BuildEdited builds a deliberately changed binary, to show that a check can
// fail. The source files stay as they are. It has no race detector, which would only slow the build.
func BuildEdited(tb testing.TB, edits ...Edit) Binary {
	tb.Helper()
	root, err := moduleRoot()
	require.NoError(tb, err)

	dir := tb.TempDir()
	replacements := map[string]string{}
	for i, edit := range edits {
		original := filepath.Join(root, edit.File)
		current, edited := replacements[original]
		if !edited {
			current = original
		}
		source, err := os.ReadFile(current)
		require.NoError(tb, err)
		require.Equal(tb, 1, strings.Count(string(source), edit.Old), "occurrences of %q in %s", edit.Old, edit.File)

		replacements[original] = filepath.Join(dir, fmt.Sprintf("%d.go", i))
		changed := strings.Replace(string(source), edit.Old, edit.New, 1)
		require.NoError(tb, os.WriteFile(replacements[original], []byte(changed), 0o600))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replacements})
	require.NoError(tb, err)
	overlayPath := filepath.Join(dir, "overlay.json")
	require.NoError(tb, os.WriteFile(overlayPath, overlay, 0o600))

	require.NoError(tb, dependOnSources(root))
	path, err := compile(root, dir, "-overlay", overlayPath)
	require.NoError(tb, err)
	return Binary{Path: path}
}

func build(dir string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return compile(root, dir, "-race")
	}
	return compile(root, dir)
}

// compile builds the likelock whose sources are in root, and puts it in dir. It uses go run, with cp
// in place of running, because Go's cache keeps what go run links and not what go build does. So all
// packages and all later runs share one link. With the profile, every package would be compiled a second time.
func compile(root, dir string, flags ...string) (string, error) {
	path := filepath.Join(dir, "likelock")
	args := slices.Concat([]string{"run", "-buildvcs=false", "-pgo=off", "-exec=cp"}, flags, []string{"./cmd/likelock", path})
	cmd := exec.Command("go", args...)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build likelock: %w\n%s", err, output)
	}
	return path, nil
}

func moduleRoot() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find go.mod: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod))), nil
}

// dependOnSources lists the module's folders. go test watches what a test
// opens, so it will not reuse a cached pass after the server's code has changed.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != root && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}

// environment keeps a developer's own LIKELOCK_ settings out of the tests.
func (b Binary) environment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "LIKELOCK_") && !strings.HasSuffix(name, "_BIN")
	})
	// A race build otherwise sleeps for a second at its exit.
	return slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, b.Env)
}
