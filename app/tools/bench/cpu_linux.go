package bench

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// processCPU gives the CPU time of all threads of a process. It reads the clock that
// clock_getcpuclockid(3) names, because /proc counts only in hundredths of a second.
func processCPU(pid int) (time.Duration, error) {
	const scheduled = 2
	var now unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|scheduled), &now); err != nil {
		return 0, fmt.Errorf("reading the CPU time of process %d: %w", pid, err)
	}
	return time.Duration(now.Nano()), nil
}

// endedChildrenCPU gives the CPU time of the children that a process has waited for.
func endedChildrenCPU(pid int) (time.Duration, error) {
	// The fields cutime and cstime have this place after the name, which may itself hold spaces.
	const cutime, tick = 13, 10 * time.Millisecond
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return 0, err
	}
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	var user, system int64
	_, err = fmt.Sscan(string(fields[cutime])+" "+string(fields[cutime+1]), &user, &system)
	return time.Duration(user+system) * tick, err
}
