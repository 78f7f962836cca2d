package service

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/likelock/likelock/repository"
)

// editChunk is how many targets one transaction of a long job holds.
const editChunk = 200

// edit is a transaction that changes targets behind the committer's back. In
// buffered mode it keeps their copies in Redis in step, as the package doc tells.
type edit struct {
	*repository.Tx
	service *Service
	claim   repository.Claim
	claimed [2][]string
	// load says that the copies are claimed to be refilled, not dropped.
	load bool
	// whole lists the taken targets whose copies agree with their rows.
	whole []string
	// onCommit, unless nil, runs after the commit, while the claims still stand.
	onCommit func()
}

// transactor is Postgres.Transact or Postgres.Job.
type transactor func(context.Context, func(context.Context, *repository.Tx) error) error

// newVersion is never 0. Versions only have to differ, not to be hard to guess.
func newVersion() int64 { return 1 + rand.Int64N(math.MaxInt64) }

func (s *Service) newEdit() *edit {
	return &edit{service: s, claim: repository.Claim{Version: newVersion(), Lease: s.config.LockLease}}
}

// edit runs fn as an edit, again and again while a row that it needs is held,
// for up to the lock wait.
func (s *Service) edit(ctx context.Context, transact transactor, fn func(context.Context, *edit) error) error {
	for deadline := time.Now().Add(s.config.LockWait); ; {
		err := s.editOnce(ctx, transact, fn)
		if !errors.Is(err, repository.ErrBusy) {
			return err
		}
		if time.Now().After(deadline) {
			return ErrWaitedTooLong
		}
	}
}

func (s *Service) editOnce(ctx context.Context, transact transactor, fn func(context.Context, *edit) error) error {
	e := s.newEdit()
	err := e.run(ctx, transact, fn)
	if err == nil && e.onCommit != nil {
		e.onCommit()
	}
	e.release(ctx, err == nil)
	return err
}

func (e *edit) run(ctx context.Context, transact transactor, fn func(context.Context, *edit) error) error {
	return transact(ctx, func(ctx context.Context, tx *repository.Tx) error {
		e.Tx, e.whole, e.onCommit = tx, nil, nil
		// A run that was rolled back must not lend its claims to this one,
		// which may not take those rows, and would then drop their logs.
		e.release(ctx, false)
		if err := fn(ctx, e); err != nil {
			return err
		}
		// Last, so that a switch of mode either stops this edit or finds its claims.
		return tx.CheckEpoch(ctx)
	})
}

// release ends the edit's claims. If that fails, they end with their lease.
func (e *edit) release(ctx context.Context, committed bool) {
	for _, kind := range repository.Kinds() {
		for ids := range slices.Chunk(e.claimed[kind], editChunk) {
			if err := e.service.cache.Release(context.WithoutCancel(ctx), kind, ids, e.claim, committed); err != nil {
				e.service.log.Warn("left a claim in Redis to expire", "error", err)
				break
			}
		}
		e.claimed[kind] = nil
	}
}

// take locks the rows of those of ids that exist, brings them up to date with
// Redis, and returns their ids.
func (e *edit) take(ctx context.Context, kind repository.Kind, ids []string, patience repository.Patience) ([]string, error) {
	rows, err := e.Lock(ctx, kind, ids, patience)
	if err != nil {
		return nil, err
	}
	held := make([]string, len(rows))
	for i, row := range rows {
		held[i] = row.ID
	}
	if e.service.cache == nil || len(held) == 0 {
		return held, nil
	}

	e.claimed[kind] = append(e.claimed[kind], held...)
	copies, err := e.service.cache.Close(ctx, kind, held, e.claim, e.load)
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		if err := e.absorb(ctx, repository.Target{Kind: kind, ID: row.ID}, row.Version, copies[i]); err != nil {
			return nil, err
		}
	}
	return held, e.SetVersion(ctx, kind, held, e.claim.Version)
}

// absorb replays the part of a closed copy's log that the row lacks. The log of
// a copy that does not continue the row is from an abandoned past, and is left out.
func (e *edit) absorb(ctx context.Context, target repository.Target, version int64, closed repository.Closed) error {
	if !closed.Continues(version, e.service.regime.ValidFrom) {
		return nil
	}
	if closed.Epoch == e.service.regime.Epoch { // An older mode may have kept no members.
		e.whole = append(e.whole, target.ID)
	}
	var offset int64
	if version == closed.Next {
		offset = closed.Sealed
	}
	for offset < closed.Length {
		log, err := e.service.cache.Log(ctx, target, e.claim, offset)
		if err != nil || log == "" {
			return err
		}
		if err := e.Replay(ctx, target.Kind, map[string]repository.Log{target.ID: log}, e.claim.Version); err != nil {
			return err
		}
		offset += int64(len(log))
	}
	return nil
}

// takeOne takes a target, runs change unless it is nil, and reads the target
// as member sees it. A target that does not exist is ErrMissing.
func (e *edit) takeOne(ctx context.Context, target repository.Target, member string, change func() error) (*repository.State, error) {
	held, err := e.take(ctx, target.Kind, []string{target.ID}, repository.Wait)
	if err != nil {
		return nil, err
	}
	if len(held) == 0 {
		return nil, repository.ErrMissing
	}
	if change != nil {
		if err := change(); err != nil {
			return nil, err
		}
	}
	states, err := e.Read(ctx, target.Kind, []repository.Lookup{{ID: target.ID, Member: member}})
	if err != nil {
		return nil, err
	}
	return states[0], nil
}

// EditEach changes many targets beside live traffic, in short transactions. fn
// gets the ids whose rows it may change, which have all their buffered changes
// by then. It may be called again for ids whose transaction was rolled back.
// Targets that do not exist are left out, unless create is set.
func (s *Service) EditEach(ctx context.Context, kind repository.Kind, ids []string, create bool,
	fn func(ctx context.Context, tx *repository.Tx, ids []string) error,
) error {
	return s.editEach(ctx, ids, func(ctx context.Context, e *edit, ids []string, patience repository.Patience) ([]string, error) {
		if create {
			if _, err := e.Create(ctx, kind, ids); err != nil {
				return nil, err
			}
		}
		held, err := e.take(ctx, kind, ids, patience)
		if err != nil || len(held) == 0 {
			return nil, err
		}
		return held, fn(ctx, e.Tx, held)
	})
}

// editStep edits those of ids that it can take, and returns them.
type editStep func(ctx context.Context, e *edit, ids []string, patience repository.Patience) ([]string, error)

// editEach runs step on chunks of ids, skipping held rows, and then on each
// skipped one alone. It never waits for one row while it holds others.
func (s *Service) editEach(ctx context.Context, ids []string, step editStep) error {
	var skipped []string
	for chunk := range slices.Chunk(ids, editChunk) {
		var done []string
		err := s.editOnce(ctx, s.db.Job, func(ctx context.Context, e *edit) (err error) {
			done, err = step(ctx, e, chunk, repository.Skip)
			return err
		})
		if errors.Is(err, repository.ErrBusy) {
			done = nil
		} else if err != nil {
			return err
		}
		for _, id := range chunk {
			if _, found := slices.BinarySearch(done, id); !found {
				skipped = append(skipped, id)
			}
		}
	}
	for _, id := range skipped {
		err := s.edit(ctx, s.db.Job, func(ctx context.Context, e *edit) error {
			_, err := step(ctx, e, []string{id}, repository.Wait)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// evict is the step that saves what copies in Redis still hold, and drops them.
// A copy that has outlived its row gets one for the length of the transaction,
// so that it too is claimed under a row lock.
func evict(kind repository.Kind) editStep {
	return func(ctx context.Context, e *edit, ids []string, patience repository.Patience) ([]string, error) {
		absent, err := e.Create(ctx, kind, ids)
		if err != nil {
			return nil, err
		}
		held, err := e.take(ctx, kind, ids, patience)
		if err != nil || len(absent) == 0 {
			return held, err
		}
		return held, e.Delete(ctx, kind, absent)
	}
}
