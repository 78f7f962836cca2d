package bench

import "time"

// On macOS the CPU time of other processes is not measured, and the report leaves it out.

func processCPU(int) (time.Duration, error) { return 0, nil }

func endedChildrenCPU(int) (time.Duration, error) { return 0, nil }
