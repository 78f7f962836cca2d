package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/likelock/likelock/service/background"
)

const (
	settlePoll    = 20 * time.Millisecond
	settleTimeout = 2 * time.Minute
)

// rankingTables says where one format of likelock's database keeps the rankings' background work.
type rankingTables struct {
	// turn is the table that says when the next work is due, and pending is true while there is any.
	turn, pending string
}

func rankingFormats() []rankingTables {
	return []rankingTables{
		{"likelock.ranking_turn", `EXISTS (SELECT FROM likelock.ranking_queue)
			OR EXISTS (SELECT FROM likelock.ranking_turn WHERE rebuilt_to IS NOT NULL)
			OR EXISTS (SELECT FROM likelock.kinds WHERE reordered_to IS NOT NULL)`},
		{"likelock.score_turn", `EXISTS (SELECT FROM likelock.score_queue)
			OR EXISTS (SELECT FROM likelock.score_rebuild WHERE kind IS NOT NULL)`},
	}
}

// settle waits until the rankings have every write, so that a trial pays for all
// of its own background work and for none of another's. A rival has no such work.
func (s *stores) settle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	for _, format := range rankingFormats() {
		found, err := s.hasTable(ctx, format.turn)
		if found {
			err = s.awaitRankings(ctx, format)
		}
		if err != nil {
			return fmt.Errorf("waiting for the rankings: %w", err)
		}
	}
	return nil
}

// awaitRankings cuts short the servers' pause between turns. That leaves them the same work, and saves seconds of waiting.
func (s *stores) awaitRankings(ctx context.Context, format rankingTables) error {
	for {
		_, err := s.db.ExecContext(ctx, `UPDATE `+format.turn+` SET due_at = now() WHERE due_at > clock_timestamp()`)
		if err != nil {
			return err
		}
		var pending bool
		if err := s.db.GetContext(ctx, &pending, `SELECT `+format.pending); err != nil || !pending {
			return err
		}
		if !background.Sleep(ctx, settlePoll) {
			return ctx.Err()
		}
	}
}
