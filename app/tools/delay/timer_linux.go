package delay

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// timer sleeps on a timerfd. On Linux, Go's own timers wake up to a millisecond
// late, because the runtime gives epoll its timeout in whole milliseconds.
type timer struct {
	fd   int
	file *os.File
}

func newTimer() (timer, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return timer{}, err
	}
	return timer{fd, os.NewFile(uintptr(fd), "timer")}, nil
}

func (t timer) sleep(d time.Duration) error {
	if d <= 0 {
		return nil
	}
	if err := unix.TimerfdSettime(t.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(d.Nanoseconds())}, nil); err != nil {
		return err
	}
	var expirations [8]byte
	_, err := t.file.Read(expirations[:])
	return err
}

func (t timer) close() { _ = t.file.Close() }
