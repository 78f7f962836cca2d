package write

import (
	"context"
	"errors"

	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
)

// mayRepeat says whether write is a view that counts only once in its caller's window, or not at all.
func (w *Writer) mayRepeat(write *model.Write) bool {
	return write.IsView() && limit.WindowFor(write.Caller, w.config.ViewWindow) != 0
}

// viewOnce writes a view if it counts. Otherwise it takes no lock, and the view's result is the target as it stands.
func (w *Writer) viewOnce(ctx context.Context, view *model.Write) {
	if err := w.config.Bans.Check(view.Caller.Member); err != nil {
		view.Result.Err = err
		return
	}
	count := func() error {
		w.write(ctx, []*model.Write{view})
		return view.Result.Err
	}
	called, err := w.config.Windows.Once(ctx, view.Caller, "view\t"+view.Target.String(), w.config.ViewWindow, count)
	switch {
	case called:
	case err != nil && (w.config.NeedsRedis || w.isBuffered(view) || errors.As(err, new(model.OverloadedError))):
		view.Result.Err = err
	case err != nil && view.Caller.Backend:
		// Without Redis a repeat cannot be told from a first view. The backend is
		// trusted, so its view counts. Other callers' views do not.
		w.restartWait(view)
		_ = count() // The view has the error.
	default:
		view.Result.Snapshot, view.Result.Err = w.readViewed(ctx, view)
	}
}

func (w *Writer) readViewed(ctx context.Context, view *model.Write) (model.Snapshot, error) {
	needs := view.Needs | model.ViewsPart
	target, err := w.config.Targets.Get(ctx, view.Target, view.Caller, needs)
	if !errors.As(err, new(model.NotFoundError)) || !w.mayCreate(view) {
		return target, err
	}
	// The view that opened the window may not have created the target yet.
	if err := w.config.Targets.CreateUnlessDeleted(ctx, view.Target); err != nil {
		return target, err
	}
	return w.config.Targets.Get(ctx, view.Target, view.Caller, needs)
}
