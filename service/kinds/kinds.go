// Package kinds defines the kinds of target and their reactions, and keeps a
// copy of them in each server's memory.
//
// The copy is read again when a request names something that it lacks, and when
// PostgreSQL answers a read or a write with another revision of the kinds. So
// every server knows a change as soon as it is committed, and none polls for it.
//
// It is not for other programs to import.
package kinds

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	kindsrepo "github.com/likelock/likelock/repository/kinds"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

// Registry is the kinds as this process last read them.
type Registry struct {
	store     *kindsrepo.Store
	known     atomic.Pointer[kindsrepo.All]
	refresher *background.Refresher
}

// Load reads the kinds.
func Load(ctx context.Context, store *kindsrepo.Store) (*Registry, error) {
	r := &Registry{store: store}
	r.known.Store(new(kindsrepo.All))
	r.refresher = background.NewRefresher(func(ctx context.Context) error {
		all, err := store.Read(ctx, r.Revision())
		if err == nil && all != nil {
			r.known.Store(all)
		}
		return err
	})
	return r, r.Refresh(ctx)
}

// Refresh brings the copy up to date.
func (r *Registry) Refresh(ctx context.Context) error { return r.refresher.Refresh(ctx) }

// Revision is that of the copy.
func (r *Registry) Revision() int64 { return r.known.Load().Revision }

// Get finds a kind, and checks that it has the reaction unless that is empty. The
// result may be out of date, but a refusal is not.
func (r *Registry) Get(ctx context.Context, kind model.Kind, reaction string) (*model.KindSpec, error) {
	return r.Finder(ctx)(kind, reaction)
}

// Finder is Get for the writes of one call.
type Finder func(kind model.Kind, reaction string) (*model.KindSpec, error)

// Finder returns a Finder that refreshes at most once, however many names it does not know.
func (r *Registry) Finder(ctx context.Context) Finder {
	refreshed := false
	return func(kind model.Kind, reaction string) (*model.KindSpec, error) {
		if spec, err := find(r.known.Load(), kind, reaction); err == nil || refreshed {
			return spec, err
		}
		refreshed = true
		return r.GetFresh(ctx, kind, reaction)
	}
}

// GetFresh is Get after a refresh.
func (r *Registry) GetFresh(ctx context.Context, kind model.Kind, reaction string) (*model.KindSpec, error) {
	if err := r.Refresh(ctx); err != nil {
		return nil, err
	}
	return find(r.known.Load(), kind, reaction)
}

func find(all *kindsrepo.All, kind model.Kind, reaction string) (spec *model.KindSpec, err error) {
	if spec = all.Kinds[kind]; spec == nil {
		return nil, model.Refusef(model.KindNotFound, "there is no kind %q; PUT /kinds/%[1]s creates it", kind)
	}
	if reaction != "" {
		_, err = spec.Reaction(reaction)
	}
	return spec, err
}

// List gives every kind, by name.
func (r *Registry) List(ctx context.Context) ([]*model.KindSpec, error) {
	if err := r.Refresh(ctx); err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(r.known.Load().Kinds), func(a, b *model.KindSpec) int { return cmp.Compare(a.Kind, b.Kind) }), nil
}

// AnyHas fails unless some kind has a reaction of this name.
func (r *Registry) AnyHas(ctx context.Context, reaction string) error {
	all, err := r.List(ctx)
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
