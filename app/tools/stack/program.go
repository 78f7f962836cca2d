package stack

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// program says how to find a server's executable, and how to get it.
type program struct {
	name      string
	env       string   // names the executable, or its folder, in place of a search
	folders   []string // patterns of folders to try after PATH
	apt, brew string   // package names
}

var (
	postgresProgram = program{
		name: "postgres", env: "LIKELOCK_POSTGRES_BIN", apt: "postgresql", brew: "postgresql@17",
		folders: []string{
			"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin",
			"/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin",
			"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
		},
	}
	redisProgram = program{
		name: "redis-server", env: "LIKELOCK_REDIS_BIN", apt: "redis-server", brew: "redis",
		folders: []string{"/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin"},
	}
	pgBouncerProgram = program{
		name: "pgbouncer", env: "LIKELOCK_PGBOUNCER_BIN", apt: "pgbouncer", brew: "pgbouncer",
		folders: []string{"/usr/sbin", "/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin"},
	}
)

// find gives the executable's absolute path.
func (p program) find() (string, error) {
	if chosen := os.Getenv(p.env); chosen != "" {
		if info, err := os.Stat(chosen); err == nil && info.IsDir() {
			chosen = filepath.Join(chosen, p.name)
		}
		path, err := exec.LookPath(chosen)
		if err != nil {
			return "", fmt.Errorf("%s must name %s or its folder: %w", p.env, p.name, err)
		}
		return filepath.Abs(path)
	}

	candidates := []string{p.name}
	for _, folder := range p.folders {
		matches, _ := filepath.Glob(filepath.Join(folder, p.name))                   // fails only on a bad pattern
		slices.SortFunc(matches, func(a, b string) int { return cmp.Compare(b, a) }) // newest version first
		candidates = append(candidates, matches...)
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed: run `apt-get install %s` or `brew install %s`, or set %s to its path",
		p.name, p.apt, p.brew, p.env)
}
