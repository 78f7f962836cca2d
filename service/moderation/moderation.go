// Package moderation bans members, and removes what they or their targets have left: all
// that changes many reactions in steps.
//
// It is not for other programs to import.
package moderation

import (
	"context"
	"errors"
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
	Editor *targets.Editor
	Buffer targets.Buffer
	Kinds  *targets.Kinds
	Bans   *Bans
	// Erasers each erase what another feature keeps about a member.
	Erasers []func(ctx context.Context, member string) error
}

// Moderator deletes targets and erases members.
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

// step is a bounded part of a job, which leaves counts equal to reactions. more says that it
// is to be run again. It finds its work in the stores, so a job can be cut short and repeated anywhere.
type step func(ctx context.Context) (more bool, err error)

// inSteps runs each of steps until it has no more to do. If the job is cut short after it may have
// changed something, the error is ErrOutcomeUnknown, and running it again finishes the work.
func inSteps(ctx context.Context, job string, steps ...step) error {
	deadline, begun := time.Now().Add(stepsLimit), false
	for _, step := range steps {
		for more := true; more; {
			if time.Now().After(deadline) {
				return model.CutShort(job, fmt.Errorf("it has run for %s", stepsLimit))
			}
			var err error
			more, err = step(ctx)
			begun = begun || more
			if errors.Is(err, model.ErrBusy) { // A step that is no edit has waited once, and is not tried again.
				err = model.ErrWaitedTooLong
			}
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
