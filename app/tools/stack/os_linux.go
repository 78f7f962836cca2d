package stack

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
)

// Children lists the ids of a process's direct children.
func Children(parent int) []int {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat") // fails only on a bad pattern
	var children []int
	for _, path := range stats {
		stat, err := os.ReadFile(path)
		if err != nil {
			continue // it has just ended
		}
		// "pid (name) state ppid ...", where the name may hold anything.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) < 2 || string(fields[1]) != strconv.Itoa(parent) {
			continue
		}
		if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path))); err == nil {
			children = append(children, pid)
		}
	}
	return children
}

// pathForOtherUser names a server's folder by the descriptor that the server
// inherits. That path needs no permission on the folders above, such as /root.
func pathForOtherUser(string) string { return "/proc/self/fd/3" }
