package delay

import "time"

// timer is Go's own, which is exact enough on macOS: kqueue takes its timeout in nanoseconds.
type timer struct{}

func newTimer() (timer, error) { return timer{}, nil }

func (timer) sleep(d time.Duration) error {
	time.Sleep(d)
	return nil
}

func (timer) close() {}
