package model

// Ranked is a target's place in a ranking.
type Ranked struct {
	ID    string
	Count int64
}

// Day is the views and reactions that a target received on one UTC day.
type Day struct {
	// Day is the date, as YYYY-MM-DD.
	Day       string           `json:"day"`
	Views     int64            `json:"views"`
	Reactions map[string]int64 `json:"reactions"`
}

// Received is the totals of the targets that a member owns.
type Received struct {
	Targets   int64            `json:"targets"`
	Views     int64            `json:"views"`
	Reactions map[string]int64 `json:"reactions"`
}
