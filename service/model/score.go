package model

// Ranked is a target's place in a ranking.
type Ranked struct {
	ID    string
	Count int64
}

// Day is what a target got on one UTC day.
type Day struct {
	// Day is as in 2026-12-26.
	Day       string           `json:"day"`
	Views     int64            `json:"views"`
	Reactions map[string]int64 `json:"reactions"`
}

// Received is what the targets that a member owns have got.
type Received struct {
	Targets   int64            `json:"targets"`
	Views     int64            `json:"views"`
	Reactions map[string]int64 `json:"reactions"`
}
