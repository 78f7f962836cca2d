package stack

import "golang.org/x/sys/unix"

// Children lists the ids of a process's direct children.
func Children(parent int) []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // open to every user
	var children []int
	for i := range all {
		if int(all[i].Eproc.Ppid) == parent {
			children = append(children, int(all[i].Proc.P_pid))
		}
	}
	return children
}

// pathForOtherUser is the plain path: macOS cannot name a file through a
// folder's descriptor, so the folders above must let the server's user pass.
func pathForOtherUser(dir string) string { return dir }
