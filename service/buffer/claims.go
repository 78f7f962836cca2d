package buffer

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	bufferrepo "github.com/likelock/likelock/repository/buffer"
	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/edit"
	"github.com/likelock/likelock/service/model"
)

// claims is the edit.Copies of one edit.
type claims struct {
	buffer *Buffer
	claim  bufferrepo.Claim
	// load says that the copies are claimed to be filled, and not to be dropped.
	load    bool
	claimed map[model.Kind][]string
	// current lists the claimed targets whose copies agree with their rows.
	current []string
	// reopen, unless nil, runs after the commit, while the claims still stand.
	reopen func()
}

func (b *Buffer) newClaims(load bool) *claims {
	return &claims{
		buffer: b, load: load, claimed: map[model.Kind][]string{},
		claim: bufferrepo.Claim{ID: rand.Int64(), Lease: b.config.LockLease},
	}
}

func (c *claims) Claim(ctx context.Context, tx *likesrepo.Tx, kind model.Kind, rows []model.State) error {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	c.claimed[kind] = append(c.claimed[kind], ids...)
	copies, err := c.buffer.redis.Close(ctx, kind, rows, c.claim, c.load)
	if err != nil {
		return err
	}
	// The new version is later than the copies' too, so that a log which is saved here is never saved again.
	var earlier []int64
	for i, row := range rows {
		earlier = append(earlier, row.Version, copies[i].Base, copies[i].Next)
	}
	c.claim.Version = bufferrepo.NewVersion(earlier...)

	var found mismatches
	for i, row := range rows {
		if err := c.saveLog(ctx, tx, kind, row, copies[i], &found); err != nil {
			return err
		}
	}
	c.buffer.report(kind, found)
	return tx.SetVersion(ctx, kind, ids, c.claim.Version)
}

// saveLog replays the part of a closed copy's log that the row lacks. It adds
// a copy that does not continue the row to found.
func (c *claims) saveLog(ctx context.Context, tx *likesrepo.Tx, kind model.Kind, row model.State, closed bufferrepo.Closed, found *mismatches) error {
	target, stored := model.Target{Kind: kind, ID: row.ID}, c.buffer.config.Mode
	if closed.Continues(row.Version, stored.ValidFrom) {
		if closed.Epoch == stored.Epoch { // A copy from an earlier mode may lack the members.
			c.current = append(c.current, row.ID)
		}
		if row.Version == closed.Next {
			return c.replayFrom(ctx, tx, target, closed, closed.Sealed)
		}
		return c.replayFrom(ctx, tx, target, closed, 0)
	}

	newer, err := c.buffer.isNewer(ctx, tx, target, row.Version, closed)
	if newer && closed.Length > 0 && row.Version == 0 && row.Parent == "" && closed.Parent != "" {
		newer, err = c.buffer.restoreParent(ctx, tx, row.ID, closed)
	}
	switch {
	case err != nil:
		return err
	case newer:
		found.newer = append(found.newer, row.ID)
		return c.replayFrom(ctx, tx, target, closed, 0)
	case closed.Length > 0:
		found.older = append(found.older, row.ID)
	}
	return nil
}

func (c *claims) replayFrom(ctx context.Context, tx *likesrepo.Tx, target model.Target, closed bufferrepo.Closed, offset int64) error {
	for offset < closed.Length {
		log, err := c.buffer.redis.Log(ctx, target, c.claim, offset)
		if err != nil || log == "" {
			return err
		}
		if err := replay(ctx, tx, target.Kind, map[string]bufferrepo.Log{target.ID: log}, c.claim.Version); err != nil {
			return err
		}
		offset += int64(len(log))
	}
	return nil
}

// CheckUnclaimed protects loads. Claiming a target would end its load, and a long
// one would never finish between two edits. A load begins under the row lock,
// so none begins after this check.
func (c *claims) CheckUnclaimed(ctx context.Context, tx *likesrepo.Tx, kind model.Kind, ids []string, ifHeld likesrepo.IfHeld) error {
	if _, err := tx.Lock(ctx, kind, ids, ifHeld); err != nil {
		return err
	}
	err := c.buffer.redis.Unclaimed(ctx, kind, ids)
	if err != nil {
		time.Sleep(commit.HeldPause) // Redis has no way to wait for a claim.
	}
	return err
}

func (c *claims) Keep(ctx context.Context, tx *likesrepo.Tx, kind model.Kind, effect model.Effect, members map[string][]string) (bool, error) {
	if len(c.current) == 0 {
		return false, nil
	}
	states, err := tx.Read(ctx, kind, model.Lookups(c.current, ""))
	if err != nil {
		return false, err
	}
	if !c.buffer.config.Mode.LikesBuffered {
		members = nil
	}
	c.reopen = func() {
		// A copy that stays claimed is dropped, which costs only a load.
		if err := c.buffer.redis.Reopen(ctx, kind, c.claim, states, effect, members); err != nil {
			c.buffer.log.Debug("could not update copies in Redis", "error", err)
		}
	}
	return true, nil
}

// Release leaves a claim that it cannot end to run out with its lease.
func (c *claims) Release(ctx context.Context, committed bool) {
	if committed && c.reopen != nil {
		c.reopen()
	}
	for kind, claimed := range c.claimed {
		for ids := range slices.Chunk(claimed, edit.Chunk) {
			if err := c.buffer.redis.Release(context.WithoutCancel(ctx), kind, ids, c.claim, committed); err != nil {
				c.buffer.log.Warn("left a claim in Redis to expire", "error", err)
				break
			}
		}
	}
	clear(c.claimed)
	c.current, c.reopen = nil, nil
}

// evict is the step that saves what copies still have pending, and drops them.
// A copy whose row is gone gets a new row, so that it too is claimed under a row
// lock. That row stays only if the copy was the newer, and gave it likes or views.
func evict(kind model.Kind) edit.Step {
	return func(ctx context.Context, e *edit.Edit, ids []string, ifHeld likesrepo.IfHeld) ([]string, error) {
		absent, err := e.Create(ctx, kind, ids)
		if err != nil {
			return nil, err
		}
		taken, err := e.Take(ctx, kind, ids, ifHeld)
		if err != nil || len(absent) == 0 {
			return taken, err
		}
		rows, err := e.Read(ctx, kind, model.Lookups(absent, ""))
		if err != nil {
			return nil, err
		}
		var empty []string
		for _, row := range rows {
			if row.Likes == 0 && row.Views == 0 {
				empty = append(empty, row.ID)
			}
		}
		// A row with version 0 is not recorded in likelock.deletions when it is deleted. Such a record
		// would make restoreParent treat a board that PostgreSQL lost as deleted on purpose, and drop
		// the changes of its comments.
		if err := e.SetVersion(ctx, kind, empty, 0); err != nil {
			return nil, err
		}
		return taken, e.Uncreate(ctx, kind, empty)
	}
}
