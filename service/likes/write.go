package likes

import (
	"context"
	"time"

	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/guard"
	"github.com/likelock/likelock/service/model"
)

// WriteConfig is the settings that writes depend on.
type WriteConfig struct {
	Mode model.Mode
	// LockWait is how long a write waits for its target.
	LockWait time.Duration
	// NeedsRedis refuses durable writes while Redis is unreachable.
	NeedsRedis bool
	// AutoCreate lets a like or view from the backend create its target.
	AutoCreate bool
	// Keys names the targets' locks.
	Keys redisx.Keys
	// OnBatch, unless nil, is told the size of each batch.
	OnBatch func(size int)
}

// Request is one like, unlike, toggle or view, and who asks for it.
type Request struct {
	Caller model.Caller
	Target model.Target
	// Effect is Keep for a view.
	Effect model.Effect
	// Deadline is when the request stops waiting for its target.
	Deadline time.Time
}

func (r *Request) isView() bool { return r.Effect == model.Keep }

// Writer applies likes and views. Its caller takes each through three steps: it
// enters Admission, takes the target's lock as lock.go describes, and calls Write.
type Writer struct {
	Admission commit.Admission

	config  WriteConfig
	breaker *guard.Breaker
	likes   map[model.Kind]*commit.Committer
	// views is the boards' committer in likes, unless the two are counted in different stores.
	views *commit.Committer
}

// StartWriter starts the committers. It uses viewStore only if likes and views have different modes.
func StartWriter(likeStore, viewStore commit.Store, breaker *guard.Breaker, config WriteConfig) *Writer {
	if config.OnBatch == nil {
		config.OnBatch = func(int) {}
	}
	w := &Writer{config: config, breaker: breaker, likes: map[model.Kind]*commit.Committer{}}
	slots := commit.NewSlots()
	for _, kind := range model.Kinds() {
		w.likes[kind] = commit.Start(kind, likeStore, slots, config.OnBatch)
	}
	w.views = w.likes[model.Board]
	if config.Mode.ViewsBuffered != config.Mode.LikesBuffered {
		w.views = commit.Start(model.Board, viewStore, slots, config.OnBatch)
	}
	return w
}

// Stop refuses new writes, and returns when all others have been answered.
func (w *Writer) Stop() {
	for _, committer := range w.likes {
		committer.Stop()
	}
	w.views.Stop()
}

// Write applies r, and returns the target as it stood right after that.
func (w *Writer) Write(ctx context.Context, r *Request) (commit.Result, error) {
	if w.buffered(r) {
		// Refuse now if Redis is down. A script that was sent and not answered
		// may still have run, and the caller would get 504.
		if err := w.breaker.Err(); err != nil {
			return commit.Result{}, err
		}
	}
	committer := w.likes[r.Target.Kind]
	if r.isView() {
		committer = w.views
	}
	return committer.Write(ctx, commit.Write{
		Target: r.Target, Member: r.Caller.Member, Effect: r.Effect, View: r.isView(), Create: w.mayCreate(r), Deadline: r.Deadline,
	})
}

func (w *Writer) buffered(r *Request) bool {
	if r.isView() {
		return w.config.Mode.ViewsBuffered
	}
	return w.config.Mode.LikesBuffered
}

func (w *Writer) mayCreate(r *Request) bool {
	return w.config.AutoCreate && r.Caller.Backend && r.Effect != model.Unlike
}

// Ready is nil if the writer can take likes. ping checks PostgreSQL.
func (w *Writer) Ready(ctx context.Context, ping func(context.Context) error) error {
	err := w.breaker.Err()
	if w.config.Mode.LikesBuffered || (err != nil && w.config.NeedsRedis) {
		return err
	}
	return ping(ctx)
}
