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
// Only buffered likes do not pass through PostgreSQL. For those the kinds are polled with the bans.
type Kinds struct {
	store *postgres.Kinds
	// wait is how long a change waits for another.
	wait      time.Duration
	buffer    Buffer
	current   atomic.Pointer[model.Kinds]
	refresher *background.Refresher
}

// LoadKinds reads the kinds.
func LoadKinds(ctx context.Context, store *postgres.Kinds, wait time.Duration, buffer Buffer) (*Kinds, error) {
	k := &Kinds{store: store, wait: wait, buffer: buffer}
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

// ParseReaction is model.ParseReaction, except that a kind which takes emoji does not find a malformed name.
func (k *Kinds) ParseReaction(ctx context.Context, kind model.Kind, text string) (string, error) {
	name, err := model.ParseReaction(text)
	if err == nil {
		return name, nil
	}
	spec := k.Current().Specs[kind]
	if spec == nil || !spec.Emoji {
		spec, _ = k.Fresh(ctx, kind, "") // Without the kind, the name is just malformed.
	}
	if spec != nil && spec.Emoji {
		return "", model.Refusef(model.ReactionNotFound, "the kind %s has no such reaction: %v", kind, err)
	}
	return "", err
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
