package connlimit

import (
	"fmt"
	"math"
	"runtime"
	"syscall"
)

// FileRoom is how many connections fit the process's limit of open files, and that limit.
// A quarter of the files is kept for PostgreSQL, Redis and the rest. On a machine with
// many CPUs it is up to half, because go-redis pools ten connections for each CPU and node.
func FileRoom() (connections, files int, err error) {
	var limit syscall.Rlimit // Go has raised it to the hard limit at the start.
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return 0, 0, fmt.Errorf("read the limit of open files: %w", err)
	}
	files = int(min(limit.Cur, math.MaxInt32))
	kept := max(files/4, 128+30*runtime.GOMAXPROCS(0))
	return files - min(kept, files/2), files, nil
}
