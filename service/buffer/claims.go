package buffer

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// writersTurn is how long live writers get to use a copy that an edit has kept, before the next
// edit claims it. They poll, so without it they might never find it free.
const writersTurn = 50 * time.Millisecond

// claims is the targets.Claims of one edit.
type claims struct {
	buffer *Buffer
	claim  redisstore.Claim
	// load says that the copies are claimed to be filled, and not to be dropped.
	load    bool
	claimed map[model.Target]bool
	// current lists the claimed targets whose copies agree with their rows.
	current []model.Target
	// reopen, unless nil, runs after the commit, while the claims still stand.
	reopen func()
}

// NewClaims returns what keeps Redis in step with one edit.
func (b *Buffer) NewClaims() targets.Claims { return b.newClaims(false) }

func (b *Buffer) newClaims(load bool) *claims {
	return &claims{
		buffer: b, load: load, claimed: map[model.Target]bool{},
		claim: redisstore.Claim{ID: rand.Int64(), Lease: b.config.LockLease},
	}
}

// unclaimed picks the rows that may have a copy, and that this edit has yet to claim.
func (c *claims) unclaimed(rows []*model.Snapshot) []*model.Snapshot {
	return slices.DeleteFunc(slices.Clone(rows), func(row *model.Snapshot) bool { return row.Kind.Bufferable() == 0 || c.claimed[row.Target] })
}

func (c *claims) Claim(ctx context.Context, tx *postgres.Tx, rows []*model.Snapshot) error {
	rows = c.unclaimed(rows)
	if len(rows) == 0 {
		return nil
	}
	for _, row := range rows {
		c.claimed[row.Target] = true
	}
	copies, err := c.buffer.redis.Close(ctx, rows, c.claim, c.load)
	if err != nil {
		return err
	}
	// The new version is later than the copies' too, so that a log which is saved here is never saved again.
	var earlier []int64
	for i, row := range rows {
		earlier = append(earlier, row.Version, copies[i].Base, copies[i].Next)
	}
	c.claim.Version = redisstore.NewVersion(earlier...)

	var (
		found   mismatches
		changed []*model.Snapshot
	)
	for i, row := range rows {
		if err := c.saveLog(ctx, tx, row, copies[i], &found); err != nil {
			return err
		}
		row.Version = c.claim.Version
		if copies[i].Length > 0 {
			changed = append(changed, row)
		}
	}
	c.buffer.report(found)
	if err := tx.SetVersion(ctx, rows, c.claim.Version); err != nil || len(changed) == 0 {
		return err
	}
	saved, err := tx.Read(ctx, model.Lookups(model.TargetsIn(changed), "", model.AllParts))
	for i, row := range saved {
		*changed[i] = *row
	}
	return err
}

// saveLog replays the part of a closed copy's log that the row lacks. It adds
// a copy that does not continue the row to found.
func (c *claims) saveLog(ctx context.Context, tx *postgres.Tx, row *model.Snapshot, closed redisstore.Closed, found *mismatches) error {
	stored := c.buffer.config.Mode
	if closed.Continues(row.Version, stored.ValidFrom) {
		if closed.Epoch == stored.Epoch { // A copy from an earlier mode may lack the members.
			c.current = append(c.current, row.Target)
		}
		if row.Version == closed.Next {
			return c.replayFrom(ctx, tx, row.Target, closed, closed.Sealed)
		}
		return c.replayFrom(ctx, tx, row.Target, closed, 0)
	}

	newer, err := c.buffer.isNewer(ctx, tx, row, closed)
	if newer && closed.Length > 0 && row.Version == 0 && row.Parent.IsZero() && !closed.Parent.IsZero() {
		newer, err = restoreParent(ctx, tx, row, closed)
	}
	switch {
	case err != nil:
		return err
	case newer:
		found.newer = append(found.newer, row.Target)
		return c.replayFrom(ctx, tx, row.Target, closed, 0)
	case closed.Length > 0 && closed.WasOpen:
		found.lost = append(found.lost, row.Target)
	case closed.Length > 0:
		found.saved = append(found.saved, row.Target)
	}
	return nil
}

func (c *claims) replayFrom(ctx context.Context, tx *postgres.Tx, target model.Target, closed redisstore.Closed, offset int64) error {
	for offset < closed.Length {
		log, err := c.buffer.redis.Log(ctx, target, c.claim, offset)
		if err != nil || log == "" {
			return err
		}
		if err := replay(ctx, tx, map[model.Target]redisstore.Log{target: log}, c.claim.Version); err != nil {
			return err
		}
		offset += int64(len(log))
	}
	return nil
}

// CheckUnclaimed protects loads. Claiming a target would end its load, and a long one would never
// finish between two edits. A load begins under the row lock, so none begins after this check.
func (c *claims) CheckUnclaimed(ctx context.Context, rows []*model.Snapshot) error {
	err := c.buffer.redis.Unclaimed(ctx, model.TargetsIn(c.unclaimed(rows)))
	if err != nil {
		time.Sleep(model.HeldPause) // Redis has no way to wait for a claim.
	}
	return err
}

func (c *claims) Keep(ctx context.Context, tx *postgres.Tx, changes []*model.Change) error {
	if len(c.current) == 0 {
		return nil
	}
	rows, err := tx.Read(ctx, model.Lookups(c.current, "", model.AllParts))
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(row *model.Snapshot) bool { return row == nil }) // The edit has deleted those.
	if !c.buffer.config.Mode.LikesBuffered {
		changes = nil // The copies have no members.
	}
	c.reopen = func() {
		// A copy that stays claimed is dropped, which costs only a load.
		if err := c.buffer.redis.Reopen(ctx, c.claim, rows, changes); err != nil {
			c.buffer.log.Debug("could not update copies in Redis", "error", err)
		}
	}
	return nil
}

// Release leaves the claims that it cannot end now to be tried again in the background.
func (c *claims) Release(ctx context.Context, committed bool) (pause time.Duration) {
	if committed && c.reopen != nil {
		c.reopen()
		pause = writersTurn
	}
	var err error
	for some := range slices.Chunk(slices.Collect(maps.Keys(c.claimed)), targets.EditChunk) {
		if err == nil {
			err = c.buffer.redis.Release(context.WithoutCancel(ctx), some, c.claim, committed)
		}
		if err != nil {
			c.buffer.releaseLater(release{targets: some, claim: c.claim, committed: committed, expires: time.Now().Add(c.claim.Lease)})
		}
	}
	if err != nil {
		c.buffer.log.Warn("could not end a claim in Redis; writes to its targets may wait for up to one lease", "error", err)
		c.claim.ID = rand.Int64() // The late release must not end the claims of the edit's next run.
	}
	clear(c.claimed)
	c.current, c.reopen = nil, nil
	return pause
}

// evict is the step that saves what copies still have pending, and drops them.
// A copy whose row is gone gets a new row, so that it too is claimed under a row
// lock. That row stays only if the copy was the newer, and gave it likes or views.
func evict(ctx context.Context, e *targets.Edit, some []model.Target, mode postgres.LockMode) ([]*model.Snapshot, error) {
	absent, err := e.Create(ctx, some)
	if err != nil {
		return nil, err
	}
	rows, err := e.Take(ctx, some, mode)
	if err != nil || len(absent) == 0 {
		return rows, err
	}
	empty := slices.DeleteFunc(slices.Clone(rows), func(row *model.Snapshot) bool {
		return len(row.Counts) > 0 || row.Views != 0 || !slices.Contains(absent, row.Target)
	})
	return rows, e.Uncreate(ctx, empty)
}
