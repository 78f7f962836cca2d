package model

import (
	"slices"
	"time"
)

// SearchWindow is the stretch of time that a ranking covers.
type SearchWindow struct {
	Name string
	// length is zero for all time.
	length time.Duration
	// grain is the size of the window's buckets, and so the step by which it rolls.
	grain time.Duration
	// Delay is how long after each step the ranking is brought up to date. Each
	// window has another, so that their work never falls on the same moment.
	Delay time.Duration
}

// SearchWindows lists the rankings, shortest first.
func SearchWindows() [4]SearchWindow {
	return [...]SearchWindow{
		{"1h", time.Hour, time.Minute, 0},
		{"24h", 24 * time.Hour, time.Hour, 5 * time.Second},
		{"7d", 7 * 24 * time.Hour, time.Hour, 10 * time.Second},
		{"all", 0, time.Hour, 30*time.Minute + 30*time.Second},
	}
}

// AllTimeSearches is the window that no search leaves.
func AllTimeSearches() SearchWindow { return SearchWindows()[3] }

// Position is the window's place among a script's rankings, from 1.
func (w SearchWindow) Position() int {
	windows := SearchWindows()
	return slices.Index(windows[:], w) + 1
}

// AllTime says whether no search ever leaves the window.
func (w SearchWindow) AllTime() bool { return w.length == 0 }

// Start is the oldest bucket that a rolling window holds at now. A search
// stays for the window's whole length, and for less than one grain more.
func (w SearchWindow) Start(now time.Time) time.Time {
	return now.Add(-w.length).Truncate(w.grain).UTC()
}

// GrainMinutes is the size of the window's buckets.
func (w SearchWindow) GrainMinutes() int { return int(w.grain / time.Minute) }
