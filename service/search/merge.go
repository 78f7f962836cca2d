package search

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/likelock/likelock/repository/redisx"
	searchrepo "github.com/likelock/likelock/repository/search"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/guard"
	"github.com/likelock/likelock/service/model"
)

const (
	// mergeStep is how many keywords one step of a pass looks at.
	mergeStep = 5000
	// stepsBeforeReady is how many steps a server takes before it serves.
	stepsBeforeReady = 10
	// mergePause comes before each later step, and lets flushes in between.
	mergePause = 100 * time.Millisecond
	// watchInterval is how often a server asks whether one of an earlier release is running.
	watchInterval = time.Second
)

// Respell gives the present spelling of a stored keyword. It is empty for one that has only invisible marks.
func Respell(stored string) string {
	if isASCII(stored) {
		return stored // No release has spelled these otherwise.
	}
	return normalize(stored)
}

// Misspelled picks the stored keywords that are to be merged into others. One that
// has no present spelling is kept as it is, and left out of the rankings.
func Misspelled(stored ...string) searchrepo.Spellings {
	spellings := searchrepo.Spellings{}
	for _, keyword := range stored {
		if present := Respell(keyword); present != keyword && present != "" {
			spellings[keyword] = present
		}
	}
	return spellings
}

// Merger adds together what an earlier release stored under several spellings of one keyword.
//
// It passes over all keywords when the server starts, and again when the last server of that release has
// gone. It keeps no record of a pass, because that release may have run since without anybody seeing it.
// Servers need not take turns: a merge is one statement, and finds nothing the second time.
type Merger struct {
	flusher  *Flusher
	breaker  *guard.Breaker
	upgraded func(context.Context) error
	log      *slog.Logger
	running  *background.Group

	// oldServers says whether a server of an earlier release was running at watched, the time of the last check.
	oldServers bool
	watched    time.Time
	// A pass is under way if passing is set. It has looked at the keywords up to after, and merged says whether it found any.
	passing bool
	after   string
	merged  bool
}

// StartMerger merges a small store before it returns, and goes on until Stop. upgraded
// refuses while a server of an earlier release is running. ctx bounds only the start.
func StartMerger(ctx context.Context, flusher *Flusher, breaker *guard.Breaker, upgraded func(context.Context) error, log *slog.Logger) *Merger {
	m := &Merger{flusher: flusher, breaker: breaker, upgraded: upgraded, log: log, running: background.NewGroup(), passing: true}
	failures := &background.FailureLog{
		Log: log, Level: slog.LevelWarn,
		Failed: "cannot merge the spellings of keywords; it will be tried again", Recovered: "the spellings of keywords are being merged again",
	}
	var err error
	for n := 0; n <= stepsBeforeReady && m.passing && err == nil; n++ {
		err = m.step(ctx)
	}
	if failures.Report(ctx, err); m.passing && m.merged {
		log.Info("merging the spellings of keywords in the background")
	}
	m.running.Every(mergePause, func(ctx context.Context) {
		if (m.passing && err == nil) || time.Since(m.watched) >= watchInterval {
			err = m.step(ctx)
			failures.Report(ctx, err)
		}
	})
	return m
}

// Stop ends the pass under way.
func (m *Merger) Stop() { m.running.Stop() }

func (m *Merger) step(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	due := time.Since(m.watched) >= watchInterval
	if due {
		if err := m.watch(ctx); err != nil {
			return err
		}
	}
	// Without Redis the rankings could not follow a merge, and no search is served.
	if (!m.passing && !m.oldServers) || m.breaker.ErrFor(redisx.Searches) != nil {
		return nil
	}
	if due {
		if err := m.mergeVisible(ctx); err != nil || !m.passing {
			return err
		}
	}

	keywords, err := m.flusher.db.Keywords(ctx, m.after, mergeStep)
	if err == nil {
		err = m.merge(ctx, Misspelled(keywords...))
	}
	if err != nil {
		return err
	}
	if len(keywords) == mergeStep {
		m.after = keywords[mergeStep-1]
		return nil
	}
	return m.finish(ctx)
}

// watch starts a new pass when the last old server has gone, since it may have stored keywords that the last pass had already gone by.
func (m *Merger) watch(ctx context.Context) error {
	m.watched = time.Now()
	err := m.upgraded(ctx)
	if err != nil && !model.Refused(err) {
		if m.passing || m.oldServers {
			return err
		}
		return nil // No merge is waiting, and the rankings' updates log that PostgreSQL is unreachable.
	}
	if m.oldServers && err == nil {
		m.passing, m.after = true, ""
	}
	m.oldServers = err != nil
	return nil
}

// mergeVisible merges what cannot wait for the pass: the keywords that are blocked or ranked.
func (m *Merger) mergeVisible(ctx context.Context) error {
	blocked, err := m.flusher.db.WholeBlocklist(ctx)
	if err != nil {
		return err
	}
	spellings := Misspelled(blocked...)
	maps.DeleteFunc(spellings, func(_, present string) bool {
		_, done := slices.BinarySearch(blocked, present)
		return done
	})
	for _, window := range searchrepo.Windows() {
		ranked, err := m.flusher.redis.RankedKeywords(ctx, window)
		if err != nil {
			return err
		}
		maps.Copy(spellings, Misspelled(ranked...))
	}
	if len(spellings) == 0 {
		return nil
	}
	// The blocks go first, so that the flush ranks no blocked keyword in its new spelling.
	if err := m.merge(ctx, spellings); err != nil {
		return err
	}
	return m.flusher.Flush(ctx)
}

func (m *Merger) merge(ctx context.Context, spellings searchrepo.Spellings) error {
	for old := range slices.Chunk(spellings.Old(), searchrepo.BatchSize/2) {
		present := spellings.Of(old)
		err := retryBusy(ctx, func(ctx context.Context) error { return m.flusher.db.Merge(ctx, old, present) })
		if err == nil {
			m.merged = true
			err = m.flusher.rerank(ctx, slices.Concat(old, present))
		}
		if err != nil {
			// The next try may find nothing to merge, and would leave the rankings as they are.
			return errors.Join(err, m.flusher.db.NewRevision(context.WithoutCancel(ctx)))
		}
	}
	return nil
}

// finish ends a pass. Once nothing can be searched for or ranked in an earlier spelling, those leave the blocklist.
func (m *Merger) finish(ctx context.Context) error {
	blocked, err := m.flusher.db.WholeBlocklist(ctx)
	if err != nil {
		return err
	}
	if spellings := Misspelled(blocked...); len(spellings) > 0 {
		if err := m.merge(ctx, spellings); err != nil {
			return err
		}
		if err := m.flusher.Flush(ctx); err != nil {
			return err
		}
		if old := spellings.Old(); !m.oldServers {
			if err := retryBusy(ctx, func(ctx context.Context) error { return m.flusher.db.Unblock(ctx, old) }); err != nil {
				return err
			}
			if err := m.flusher.rerank(ctx, old); err != nil {
				return err
			}
		}
	}
	if m.merged {
		m.log.Info("merged the spellings of keywords", "old_servers_running", m.oldServers)
	}
	m.passing, m.merged = false, false
	return nil
}
