package model

import (
	"strconv"
	"strings"
	"time"
)

// ParseDuration is time.ParseDuration, and also takes a whole number of days, as in 7d.
func ParseDuration(text string) (time.Duration, error) {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(number, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}
