package stack

import (
	"bytes"
	"os"
	"strconv"
)

// Children lists the ids of a process's direct children.
func Children(parent int) []int {
	entries, _ := os.ReadDir("/proc") // Linux always has it.
	var children []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue // not a process
		}
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if err != nil {
			continue // it has just ended
		}
		// "pid (name) state ppid ...", where the name may hold anything.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) > 1 && string(fields[1]) == strconv.Itoa(parent) {
			children = append(children, pid)
		}
	}
	return children
}

// pathForOtherUser names a server's folder by the descriptor that the server
// inherits. That path needs no permission on the folders above, such as /root.
func pathForOtherUser(string) string { return "/proc/self/fd/3" }
