package app

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/search"
)

// A keyword is kept at least while it is in the longest window.
const minRetentionDays, maxRetentionDays = 7, 3650

// Retention is the flags that remove rare keywords.
type Retention struct {
	SearchRetention Days  `default:"off" placeholder:"DAYS" help:"Remove a rare keyword that nobody has searched for in this time, such as 90d (${default})."`
	SearchRareBelow int64 `default:"10" placeholder:"N" help:"A keyword is rare if it has had fewer searches than this in all (${default})."`
}

// Days is how long a rare keyword is kept. Zero is for ever.
type Days int

// UnmarshalText reads a flag: a number and "d", or "off".
func (d *Days) UnmarshalText(text []byte) error {
	if string(text) == "off" {
		*d = 0
		return nil
	}
	number, hasUnit := strings.CutSuffix(string(text), "d")
	days, err := strconv.Atoi(number)
	if !hasUnit || err != nil || days < minRetentionDays || days > maxRetentionDays {
		return fmt.Errorf("want off, or from %dd to %dd, not %q", minRetentionDays, maxRetentionDays, text)
	}
	*d = Days(days)
	return nil
}

func (r Retention) checkRetention() error {
	if r.SearchRetention != 0 && r.SearchRareBelow < 2 {
		return fmt.Errorf("--search-rare-below must be 2 or more, not %d", r.SearchRareBelow)
	}
	return nil
}

func (s *Server) startRetention(flags Retention, searches *search.Flusher, monitor monitor) {
	if flags.SearchRetention == 0 {
		return
	}
	onRemove := monitor.onKeywordsRemoved
	if onRemove == nil {
		onRemove = func(int64) {}
	}
	rarity := postgres.Rarity{Below: flags.SearchRareBelow, Days: int(flags.SearchRetention)}
	s.onStop(search.StartRetention(searches, rarity, onRemove, s.log).Stop)
}
