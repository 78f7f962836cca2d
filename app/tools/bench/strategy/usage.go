package strategy

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Usage is what a process has used. Sizes are in bytes.
type Usage struct {
	CPU     time.Duration
	PeakRSS int64
	// Heap is what was live after the last garbage collection, plus all that was allocated since.
	Heap int64
}

// OwnUsage measures the calling process.
func OwnUsage() (Usage, error) {
	var self syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &self); err != nil {
		return Usage{}, err
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	u := Usage{CPU: time.Duration(self.Utime.Nano() + self.Stime.Nano()), PeakRSS: self.Maxrss, Heap: int64(memory.HeapAlloc)}
	if runtime.GOOS != "linux" {
		return u, nil
	}
	// Linux starts a child's Maxrss at its parent's.
	status, err := os.ReadFile("/proc/self/status")
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, scanErr := fmt.Sscan(peak, &u.PeakRSS)
	u.PeakRSS *= 1024
	return u, errors.Join(err, scanErr)
}
