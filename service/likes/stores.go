package likes

import (
	"context"

	"github.com/likelock/likelock/service/model"
)

// buffered says whether r goes to Redis. All but the likes of boards and comments, and the views of boards, are always durable.
func (w *Writer) buffered(r *Request) bool {
	if r.IsView() {
		return w.viewsBuffered(r.Target.Kind)
	}
	return w.config.Mode.LikesBuffered && r.Target.Kind.IsLike(r.Reaction)
}

func (w *Writer) viewsBuffered(kind model.Kind) bool {
	return w.config.Mode.ViewsBuffered && kind == model.Board
}

// spansStores says whether r asks for counts that are not in the store which it is written to.
func (w *Writer) spansStores(r *Request) bool {
	mode := w.config.Mode
	return r.Target.Kind.BuiltIn() &&
		(r.Extent == Everything && mode.Buffered() || r.Extent == LikesAndViews && mode.LikesBuffered != mode.ViewsBuffered)
}

// readFromOtherStore reads the counts that r asks for from the store that r is not written to. A target
// that does not exist reads as a new one, since r may be about to create it.
func (w *Writer) readFromOtherStore(ctx context.Context, r *Request) (*model.State, error) {
	extent := r.Extent
	if extent == LikesAndViews {
		extent = OneCount // r is a view, so only the likes are missing.
	}
	states, err := w.reader.Read(ctx, r.Target.Kind, []string{r.Target.ID}, r.Caller.Member, extent)
	if err != nil {
		return nil, err
	}
	if states[0] != nil {
		return states[0], nil
	}
	spec, err := w.reader.specFor(ctx, r.Target.Kind, r.Extent)
	return &model.State{Details: &model.Details{Spec: spec}}, err
}

// merge completes r's result with the parts of other that r's own store does not have.
func (w *Writer) merge(r *Request, other *model.State) {
	buffered, result := w.buffered(r), &r.Result
	if w.config.Mode.LikesBuffered != buffered {
		result.Likes, result.Liked = other.Likes, other.Liked
	}
	if w.viewsBuffered(r.Target.Kind) != buffered {
		result.Views = other.Views
	}
	if buffered {
		result.Details = other.Details
	}
}
