package app

import (
	"slices"
	"time"

	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/search"
)

// startSearches starts the counting of searches.
func (s *Server) startSearches(flusher *search.Flusher, breaker *limit.Breaker, windows *limit.Windows, config *Config, monitor monitor) *search.Service {
	floorConfig := search.FloorConfig{Members: config.SearchMinMembers}
	onExcess := func() {}
	if monitor.metrics != nil {
		onExcess = monitor.metrics.SearchQuotaHook()
		floorConfig.OnDrop = monitor.metrics.FloorMissHook()
	}
	floor := search.StartFloor(flusher, breaker, floorConfig, s.log)
	s.onStop(floor.Stop)
	quota := search.NewQuota(flusher, breaker, onExcess, s.log)
	return search.New(flusher, floor, quota, breaker, windows, time.Duration(config.SearchWindow))
}

// warnOfOpenRanking warns if callers without the API key can read what one person searched for.
func (s *Server) warnOfOpenRanking(config *Config) {
	if config.SearchMinMembers == 1 && (config.acceptsTokens() || config.takesGuests() || slices.Contains(config.Public, "reads")) {
		s.log.Warn("callers without the API key can read the ranking of searches, where one person's search may show; set --search-min-members above 1")
	}
}
