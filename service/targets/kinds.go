package targets

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

// Kinds is the kinds of target and their reactions, with a copy of them in memory.
//
// The copy is read again when a request names something that it lacks, and when
// PostgreSQL answers a read or a write with another revision of the kinds. So
// every server knows a change as soon as it is committed, and none polls for it.
type Kinds struct {
	store *postgres.Kinds
	// wait is how long a change waits for another.
	wait      time.Duration
	current   atomic.Pointer[model.Kinds]
	refresher *background.Refresher
}

// LoadKinds reads the kinds.
func LoadKinds(ctx context.Context, store *postgres.Kinds, wait time.Duration) (*Kinds, error) {
	k := &Kinds{store: store, wait: wait}
	k.current.Store(new(model.Kinds))
	k.refresher = background.NewRefresher(func(ctx context.Context) error {
		all, err := store.Read(ctx, k.Current().Revision)
		if err == nil && all != nil {
			k.current.Store(all)
		}
		return err
	})
	return k, k.Refresh(ctx)
}

// Current is the copy in memory, which may be out of date.
func (k *Kinds) Current() *model.Kinds { return k.current.Load() }

// Refresh brings the copy up to date.
func (k *Kinds) Refresh(ctx context.Context) error { return k.refresher.Refresh(ctx) }

// Fresh finds a kind after a refresh, and checks that it has the reaction unless that is empty.
func (k *Kinds) Fresh(ctx context.Context, kind model.Kind, reaction string) (*model.KindSpec, error) {
	if err := k.Refresh(ctx); err != nil {
		return nil, err
	}
	return k.Current().Find(kind, reaction)
}

// List gives every kind, by name.
func (k *Kinds) List(ctx context.Context) ([]*model.KindSpec, error) {
	if err := k.Refresh(ctx); err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(k.Current().Specs), func(a, b *model.KindSpec) int { return cmp.Compare(a.Kind, b.Kind) }), nil
}

// AnyHas fails unless some kind has a reaction of this name.
func (k *Kinds) AnyHas(ctx context.Context, reaction string) error {
	all, err := k.List(ctx)
	if err != nil {
		return err
	}
	for _, spec := range all {
		if _, err := spec.Reaction(reaction); err == nil {
			return nil
		}
	}
	return model.Refusef(model.ReactionNotFound, "no kind has a reaction %.40q", reaction)
}
