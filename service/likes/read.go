package likes

import (
	"context"

	"github.com/likelock/likelock/service/model"
)

// Reader reads the present counts of targets. It takes no lock.
type Reader struct {
	read, readLikes model.ReadFunc
}

// NewReader returns a reader. readLikes is for reads that need no view count. It
// differs from read only where likes and views are counted in different stores.
func NewReader(read, readLikes model.ReadFunc) *Reader {
	return &Reader{read: read, readLikes: readLikes}
}

// Get reads one target, and member's like of it unless member is empty.
func (r *Reader) Get(ctx context.Context, target model.Target, member string) (model.State, error) {
	return readOne(ctx, target, member, r.read)
}

// GetLike is Get without the views, which may be in another store.
func (r *Reader) GetLike(ctx context.Context, target model.Target, member string) (model.State, error) {
	return readOne(ctx, target, member, r.readLikes)
}

// GetMany reads targets in the order asked, leaving out those that do not
// exist. It takes a fixed number of round trips.
func (r *Reader) GetMany(ctx context.Context, kind model.Kind, ids []string, member string) ([]model.State, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := r.read(ctx, kind, model.Lookups(ids, member))
	states := make([]model.State, 0, len(found))
	for _, state := range found {
		if state != nil {
			states = append(states, *state)
		}
	}
	return states, err
}

func readOne(ctx context.Context, target model.Target, member string, read model.ReadFunc) (model.State, error) {
	states, err := read(ctx, target.Kind, []model.Lookup{{ID: target.ID, Member: member}})
	if err != nil {
		return model.State{}, err
	}
	if states[0] == nil {
		return model.State{}, model.NotFoundError{Target: target}
	}
	return *states[0], nil
}
