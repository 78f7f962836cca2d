package likes

import (
	"context"
	"errors"
	"time"

	"github.com/likelock/likelock/service/guard"
	"github.com/likelock/likelock/service/model"
)

// Views decides whether a view counts, or repeats one within the caller's window.
type Views struct {
	writer  *Writer
	targets *Targets
	windows *guard.Windows
	window  time.Duration
}

// NewViews returns the rule for views. window is 0 if the operator set none.
func NewViews(writer *Writer, targets *Targets, windows *guard.Windows, window time.Duration) *Views {
	return &Views{writer: writer, targets: targets, windows: windows, window: window}
}

// Limited says whether a view by this caller may be a repeat.
func (v *Views) Limited(caller model.Caller) bool { return guard.WindowFor(caller, v.window) != 0 }

// Once calls write, which takes r through the Writer, if the view counts.
// Otherwise it takes no lock, and returns the target as it stands.
func (v *Views) Once(ctx context.Context, r *Request, write func() error) (uncounted *model.State, err error) {
	if err := v.writer.rules.Check(r.Caller.Member); err != nil {
		return nil, err
	}
	subject := "view\t" + r.Target.String()
	called, err := v.windows.Once(ctx, r.Caller, subject, v.window, write)
	switch {
	case called || (err != nil && (v.writer.config.NeedsRedis || v.writer.buffered(r))):
		return nil, err
	case err != nil && r.Caller.Backend:
		// Without Redis a repeat cannot be told from a first view. The backend is
		// trusted, so its view counts. Other callers' views do not.
		v.writer.restartWait(r)
		return nil, write()
	}

	extent := max(r.Extent, LikesAndViews)
	if r.Target.Kind != model.Board {
		extent = Everything
	}
	state, err := v.targets.reader.Get(ctx, r.Target, r.Caller, extent)
	if errors.As(err, new(model.NotFoundError)) && v.writer.mayCreate(r) {
		// The view that opened the window may not have created the target yet.
		state, _, err = v.targets.Put(ctx, r.Target, Patch{}, r.Caller, extent)
	}
	if err != nil {
		return nil, err
	}
	return &state, nil
}
