package likes

import (
	"context"

	"github.com/likelock/likelock/service/ban"
	"github.com/likelock/likelock/service/kinds"
	"github.com/likelock/likelock/service/model"
)

// rules is the commit.Rules of a server.
type rules struct {
	*ban.Bans
	kinds *kinds.Registry
}

func (r rules) Revisions() model.Revisions {
	return model.Revisions{Kinds: r.kinds.Revision(), Bans: r.Revision()}
}

func (r rules) refresh(ctx context.Context) error {
	if err := r.kinds.Refresh(ctx); err != nil {
		return err
	}
	return r.Refresh(ctx)
}

// bufferedRules is the commit.Rules for writes to Redis. Nothing there checks the
// bans again, so each batch first makes sure that the server's copy is recent.
type bufferedRules struct{ rules }

func (r bufferedRules) Revisions() model.Revisions {
	r.AwaitFresh()
	return r.rules.Revisions()
}
