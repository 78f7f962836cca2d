package model

// Ranked is the place of a target, or of a member, in a ranking.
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

// Exchange is the reactions that have gone from one member to the targets of another.
type Exchange struct {
	// Member is the one who was not asked about.
	Member string `json:"member_id" db:"member_id"`
	Count  int64  `json:"count"`
	Score  int64  `json:"score"`
}

// Received is the totals of the targets that a member owns.
type Received struct {
	Targets   int64            `json:"targets"`
	Score     int64            `json:"score"`
	Views     int64            `json:"views"`
	Reactions map[string]int64 `json:"reactions"`
}
