package stack

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// StartCachedPostgres is StartPostgres for a caller that starts many servers. It runs initdb once for
// each build of PostgreSQL, keeps the result in the folder cache, and gives each server a copy.
func StartCachedPostgres(ctx context.Context, cache, dir string, settings ...string) (*Postgres, error) {
	return startPostgres(ctx, dir, func(ctx context.Context, p *Postgres, _ *os.File, name string) error {
		data, err := cachedData(ctx, cache, p.bin)
		if err != nil {
			return fmt.Errorf("keep the data of a new server in %s: %w", cache, err)
		}
		return p.folder.copyIn(name, data)
	}, settings)
}

// cachedData gives the data folder of a new server of the program bin, and makes it if cache has none.
func cachedData(ctx context.Context, cache, bin string) (string, error) {
	program, err := os.Stat(bin)
	if err != nil {
		return "", err
	}
	key := sha256.Sum256(fmt.Appendln(nil, bin, program.Size(), program.ModTime().Unix(), postgresUser, initdb))
	data := filepath.Join(cache, fmt.Sprintf("postgres-%x", key[:8]))
	if _, err := os.Stat(data); !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}

	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(cache, "new-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	server, err := StartPostgres(ctx, work)
	if err != nil {
		return "", err
	}
	if err := server.Stop(); err != nil {
		return "", err
	}
	// The data gets its name last, so no process copies half of it. If another got there first, its data serves.
	if err := os.Rename(filepath.Join(work, "data"), data); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return data, nil
}
