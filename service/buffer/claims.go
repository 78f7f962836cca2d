package buffer

import (
	"context"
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
		claim: bufferrepo.Claim{Version: newVersion(), Lease: b.config.LockLease},
	}
}

func (c *claims) Claim(ctx context.Context, tx *likesrepo.Tx, kind model.Kind, rows []model.State) error {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	c.claimed[kind] = append(c.claimed[kind], ids...)
	copies, err := c.buffer.redis.Close(ctx, kind, ids, c.claim, c.load)
	if err != nil {
		return err
	}
	for i, row := range rows {
		if err := c.saveLog(ctx, tx, model.Target{Kind: kind, ID: row.ID}, row.Version, copies[i]); err != nil {
			return err
		}
	}
	return tx.SetVersion(ctx, kind, ids, c.claim.Version)
}

// saveLog replays the part of a closed copy's log that the row lacks. A copy
// that does not continue the row is out of date, so its log is left out.
func (c *claims) saveLog(ctx context.Context, tx *likesrepo.Tx, target model.Target, version int64, closed bufferrepo.Closed) error {
	stored := c.buffer.config.Mode
	if !closed.Continues(version, stored.ValidFrom) {
		return nil
	}
	if closed.Epoch == stored.Epoch { // A copy from an earlier mode may lack the members.
		c.current = append(c.current, target.ID)
	}
	var offset int64
	if version == closed.Next {
		offset = closed.Sealed
	}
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
// A copy whose row is gone gets a row for the length of the transaction, so that
// it too is claimed under a row lock.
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
		return taken, e.Delete(ctx, kind, absent)
	}
}
