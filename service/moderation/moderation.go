// Package moderation has the bans, and all that changes many reactions in steps: deletes and their sweep,
// erasures, voids, restores and merges.
//
// Each of those is a list of steps for [Moderator.inSteps]. A step finds its work in the stores, does a bounded part of
// it under its targets' row locks, and leaves counts equal to reactions. So a job needs no record of its own. It can be
// cut short at any point, and the same call finishes it on any server.
//
// It is not for other programs to import.
package moderation

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// stepsLimit is the time after which a call begins no further step.
const stepsLimit = 30 * time.Second

// Config is the parts that a Moderator depends on.
type Config struct {
	Store  *postgres.Targets
	Voids  *postgres.Voids
	Editor *targets.Editor
	Buffer targets.Buffer
	Kinds  *targets.Kinds
	Bans   *Bans
	// LockWait is how long a step waits for rows that someone else holds.
	LockWait time.Duration
	// Erasers each erase what another feature keeps about a member.
	Erasers []func(ctx context.Context, member string) error
}

// Moderator runs those jobs.
type Moderator struct {
	config Config
	// deleted receives after a delete on this server, so that its sweep need not wait for the next look.
	deleted  chan struct{}
	sweeping *background.Group
}

// Start sweeps the reactions of deleted targets until Stop.
func Start(config Config, log *slog.Logger) *Moderator {
	m := &Moderator{config: config, deleted: make(chan struct{}, 1), sweeping: background.NewGroup()}
	m.sweeping.Go(func(ctx context.Context) { m.keepSweeping(ctx, log) })
	return m
}

// Stop ends the sweeping, which any server goes on with.
func (m *Moderator) Stop() { m.sweeping.Stop() }

// step is a bounded part of a job. more says that it is to be run again. A step that has changed something says so,
// unless it is the job's last, or a later failure would be reported as one that applied nothing.
type step func(ctx context.Context) (more bool, err error)

// once makes a job's last step of work that is done in one go.
func once(work func(context.Context) error) step {
	return func(ctx context.Context) (bool, error) { return false, work(ctx) }
}

// inSteps runs each of steps until it has no more to do. If the job is cut short after it may have
// changed something, the error is ErrOutcomeUnknown, and running it again finishes the work. That holds
// for a refusal too, which would say that nothing was applied. The repeat then gets the refusal.
func (m *Moderator) inSteps(ctx context.Context, job string, steps ...step) error {
	deadline, begun := time.Now().Add(stepsLimit), false
	for _, step := range steps {
		for more := true; more; {
			if time.Now().After(deadline) {
				return model.CutShort(job, fmt.Errorf("it has run for %s", stepsLimit))
			}
			err := model.RetryBusy(m.config.LockWait, func() (err error) {
				more, err = step(ctx)
				begun = begun || more
				return err
			})
			switch {
			case err != nil && begun:
				return model.CutShort(job, err)
			case err != nil:
				return err
			}
		}
	}
	return nil
}
