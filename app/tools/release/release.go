// Package release gets the releases out of git, for the benchmark and the
// upgrade tests. It is not for other programs to import.
package release

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// The commits of the releases, by the format that they store.
const (
	Format1 = "bcad3248594e052b77c99902b9b5e054a520ccc0"
	Format2 = "4f101b34f05361f83239f5e8f592dd6c77dd5c75"
	// Last is the release that the benchmarks race against.
	Last = Format2
)

// Extract makes the folder dir, with the files of a release. The current
// folder must be in a clone of likelock.
func Extract(ctx context.Context, commit, dir string) error {
	archive := dir + ".tar"
	defer os.Remove(archive)
	root, err := run(ctx, "", "git", "rev-parse", "--show-toplevel")
	if err == nil {
		_, err = run(ctx, root, "git", "archive", "--output", archive, commit)
	}
	if err != nil {
		return fmt.Errorf("this needs a git clone that has the release %.7s; "+
			"in a shallow clone, run `git fetch --unshallow`: %w", commit, err)
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	_, err = run(ctx, dir, "tar", "-xf", archive)
	return err
}

// Binary gives the path of a release's executable. It builds that once
// for each version of Go, and keeps it in the user's cache folder.
func Binary(ctx context.Context, commit string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "likelock", fmt.Sprintf("release-%.7s-%s", commit, runtime.Version()))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(filepath.Dir(path), "build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	source, built := filepath.Join(work, "source"), filepath.Join(work, "likelock")
	if err := Extract(ctx, commit, source); err != nil {
		return "", err
	}
	if _, err := run(ctx, source, "go", "build", "-buildvcs=false", "-o", built, "./cmd/likelock"); err != nil {
		return "", err
	}
	// It gets its name last, so that a build that is cut short is not taken for a whole one.
	return path, os.Rename(built, path)
}

func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &complaint
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, args[0], err, &complaint)
	}
	return strings.TrimSpace(string(output)), nil
}
