package search

import (
	"slices"
	"time"
)

// Window is the stretch of time that a ranking covers.
type Window struct {
	Name string
	// length is zero for all time.
	length time.Duration
	// grain is the size of the window's buckets, and so the step by which it rolls.
	grain time.Duration
	// Delay is how long after each step the ranking is brought up to date. Each
	// window has another, so that their work never falls on the same moment.
	Delay time.Duration
}

// Windows lists the rankings, shortest first.
func Windows() [4]Window {
	return [...]Window{
		{"1h", time.Hour, time.Minute, 0},
		{"24h", 24 * time.Hour, time.Hour, 5 * time.Second},
		{"7d", 7 * 24 * time.Hour, time.Hour, 10 * time.Second},
		{"all", 0, time.Hour, 30*time.Minute + 30*time.Second},
	}
}

// AllTime is the window that no search leaves.
func AllTime() Window { return Windows()[3] }

// position is the window's place among a script's rankings, from 1.
func (w Window) position() int {
	windows := Windows()
	return slices.Index(windows[:], w) + 1
}

// AllTime says whether no search ever leaves the window.
func (w Window) AllTime() bool { return w.length == 0 }

// Start is the oldest bucket that a rolling window holds at now. A search
// stays for the window's whole length, and for less than one grain more.
func (w Window) Start(now time.Time) time.Time { return now.Add(-w.length).Truncate(w.grain).UTC() }

func (w Window) minutes() int { return int(w.grain / time.Minute) }
