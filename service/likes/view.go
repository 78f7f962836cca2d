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

// Once calls write, which takes r through the Writer, if the view counts.
// Otherwise it takes no lock, and returns the board as it stands.
func (v *Views) Once(ctx context.Context, r *Request, write func() error) (uncounted *model.State, err error) {
	called, err := v.windows.Once(ctx, r.Caller, "view "+r.Target.ID, v.window, write)
	switch {
	case called || (err != nil && (v.writer.config.NeedsRedis || v.writer.buffered(r))):
		return nil, err
	case err != nil && r.Caller.Backend:
		// Without Redis a repeat cannot be told from a first view. The backend is
		// trusted, so its view counts. Other callers' views do not.
		v.writer.restartWait(r)
		return nil, write()
	}

	state, err := v.targets.reader.Get(ctx, r.Target, r.Caller.Member)
	if errors.As(err, new(model.NotFoundError)) && v.writer.mayCreate(r) {
		// The view that opened the window may not have created the board yet.
		state, _, err = v.targets.Put(ctx, r.Target, nil, r.Caller.Member)
	}
	if err != nil {
		return nil, err
	}
	return &state, nil
}
