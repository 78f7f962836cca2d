package write

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/moderation"
	"github.com/likelock/likelock/service/targets"
	"github.com/likelock/likelock/service/write/relay"
)

// Config is the parts and settings that writes depend on.
type Config struct {
	Store   Store
	Buffer  targets.Buffer
	Targets *targets.Service
	Kinds   *targets.Kinds
	Bans    *moderation.Bans
	Windows *limit.Windows
	Breaker *limit.Breaker
	Locker  *lock.Locker
	// LockKey names a target's lock.
	LockKey func(model.Target) string
	Relay   relay.Config

	// LockWait is how long a write waits for its target.
	LockWait time.Duration
	// ViewWindow is the time in which a member's views of a target count once, or 0 if the operator set none.
	ViewWindow time.Duration
	// NeedsRedis refuses durable writes while Redis is unreachable.
	NeedsRedis bool
	// AutoCreate lets a reaction or view from the backend create its target.
	AutoCreate bool
	// OnBatch, unless nil, is told the size of each batch.
	OnBatch func(size int)
}

// Writer applies reactions and views.
type Writer struct {
	config Config
	relay  *relay.Relay
	// Other servers' writes are admitted apart from this one's, so that they cannot crowd those out.
	own, relayed      admission
	durable, buffered *committer
	// callSlots is shared by all calls of ApplyAll.
	callSlots chan struct{}
}

// Start returns a writer, which must be stopped before its locker is closed.
func Start(config Config, log *slog.Logger) *Writer {
	w := &Writer{config: config, callSlots: make(chan struct{}, callSlots)}
	rules := rules{kinds: config.Kinds, bans: config.Bans, mayCreate: w.mayCreate}
	w.durable = startCommitter(config.Store, rules, config.OnBatch)
	rules.storeSkipsRevisions = true
	w.buffered = startCommitter(config.Buffer, rules, config.OnBatch)
	w.relay = relay.New(config.Relay, config.Kinds, config.Bans, config.LockKey, func(run []*model.Write) { w.write(context.Background(), run) }, log)
	w.relay.Start()
	return w
}

// Stop returns when all writes have been answered, those of other servers too.
func (w *Writer) Stop() {
	w.relay.Stop()
	w.durable.stop()
	w.buffered.stop()
}

// Apply makes one write, and gives it its Result.
func (w *Writer) Apply(ctx context.Context, write *model.Write) {
	if w.mayRepeat(write) {
		w.viewOnce(ctx, write)
	} else {
		w.write(ctx, []*model.Write{write})
	}
}

// write admits a run of writes to one target, takes the target's lock, commits them in order, and gives each its
// Result: the target as it stood right after that write, or an error. They are all buffered, or none is.
func (w *Writer) write(ctx context.Context, run []*model.Write) {
	first, admission := run[0], &w.own
	if first.Relayed {
		admission = &w.relayed
	}
	if err := admission.enter(first.Target, len(run)); err != nil {
		model.FailAll(run, err)
		return
	}
	defer admission.leave(first.Target, len(run))
	if err := w.learnKinds(ctx, run); err != nil {
		model.FailAll(run, err)
		return
	}

	if w.isBuffered(first) {
		w.commitBuffered(ctx, run)
		return
	}
	if err := w.config.Breaker.Err(); err != nil {
		w.commitOrFailUnlocked(ctx, run, err)
		return
	}

	key := w.config.LockKey(first.Target)
	contender := w.relay.Contend(key)
	defer contender.Leave()
	// Usually no holder has made an offer, so nothing is sent, and the loop ends in its first turn.
	for !contender.SendToHolder(ctx, run) {
		// One hold serves all the writes that wait for it on this server. The wait ends
		// with ErrOffered if the server that has the lock offers to commit them.
		held, err := w.config.Locker.Acquire(ctx, key,
			lock.WithWait(max(0, time.Until(first.Deadline))), lock.WithSharedHold(), lock.WithFailFast(), w.relay.AskWhenBlocked)
		if errors.Is(err, relay.ErrOffered) && !first.Relayed {
			continue
		}
		if err != nil {
			w.commitOrFailUnlocked(ctx, run, err)
			return
		}
		w.commitLocked(ctx, run, held, contender)
		return
	}
}

// commitLocked commits a run under held, and releases that. It does so after a panic too, or the lease would
// be renewed for ever.
func (w *Writer) commitLocked(ctx context.Context, run []*model.Write, held *lock.Lock, contender relay.Contender) {
	defer func() { _ = held.Release() }() // The counts do not rest on the lock, so its loss changes nothing.
	contender.Holding()
	w.commit(ctx, w.durable, run)
	contender.Committed(run)
}

// commitOrFailUnlocked decides what becomes of a run that could not get its lock because of err. While Redis
// is down the run goes on without, since the row lock alone keeps counts exact.
func (w *Writer) commitOrFailUnlocked(ctx context.Context, run []*model.Write, err error) {
	if run[0].Relayed { // Its own server meets the same obstacle, if it lasts, and reports it.
		model.FailAll(run, model.Unavailable(err))
		return
	}
	switch {
	case errors.Is(err, lock.ErrUnavailable):
		w.config.Breaker.Trip(err)
		err = model.Unavailable(err)
	case errors.Is(err, lock.ErrTimeout):
		err = fmt.Errorf("%w: %w", model.ErrWaitedTooLong, err)
	}
	if redisIsDown := errors.Is(err, model.ErrUnavailable); !redisIsDown || w.config.NeedsRedis {
		model.FailAll(run, err)
		return
	}
	w.restartWait(run...)
	w.commit(ctx, w.durable, run)
}

// restartWait gives writes their whole wait again. The time that they spent on a silent
// Redis was not spent waiting for the target.
func (w *Writer) restartWait(writes ...*model.Write) {
	deadline := time.Now().Add(w.config.LockWait)
	for _, write := range writes {
		write.Deadline = deadline
	}
}

// learnKinds reads the kinds again if a run names something unknown, which another server may have
// defined a moment ago. It fails if the kind is still unknown, so that such a write takes no lock.
func (w *Writer) learnKinds(ctx context.Context, run []*model.Write) error {
	kinds := w.config.Kinds.Current()
	isUnknown := func(write *model.Write) bool {
		_, err := kinds.Find(write.Target.Kind, write.Reaction)
		return err != nil
	}
	if !slices.ContainsFunc(run, isUnknown) {
		return nil
	}
	_, err := w.config.Kinds.Fresh(ctx, run[0].Target.Kind, "")
	return err
}

// commit passes a run to a committer, and waits for the results.
func (w *Writer) commit(ctx context.Context, to *committer, run []*model.Write) {
	elsewhere, err := w.readOtherStore(ctx, run[0])
	if err != nil {
		model.FailAll(run, err)
		return
	}
	to.commit(ctx, run)
	w.mergeOtherStore(run[0], elsewhere)
}

func (w *Writer) mayCreate(write *model.Write) bool {
	return w.config.AutoCreate && write.Caller.Backend && write.Effect != model.Unreact
}

// Ready is nil if the writer can take likes. ping checks PostgreSQL.
func (w *Writer) Ready(ctx context.Context, ping func(context.Context) error) error {
	err := w.config.Breaker.Err()
	if w.config.Buffer.Holds(model.Board)&model.LikesPart != 0 || (err != nil && w.config.NeedsRedis) {
		return err
	}
	return ping(ctx)
}
