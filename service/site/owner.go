package site

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/likelock/likelock/repository/redisstore"
)

// errOthersWrites is found within the message that says what to do about them.
var errOthersWrites = errors.New("writes of another site are waiting in Redis")

// CheckOwner fails if the writes that wait under prefix belong to none of sites. A flush would put them in the wrong database.
func CheckOwner(ctx context.Context, prefix *redisstore.Prefix, sites ...string) error {
	owner, err := prefix.Owner(ctx)
	if err != nil || owner == "" || slices.Contains(sites, owner) {
		return err
	}
	if waiting, err := prefix.HasUnflushed(ctx); err != nil || !waiting {
		return err
	}
	return fmt.Errorf("%w, under --redis-prefix %q. Give this site its own prefix; "+
		"or flush them, by starting and stopping a server with that site's database; "+
		"or discard them, by deleting the keys that match %q; "+
		"or, if this database replaces that site's, take them, by deleting the key %q",
		errOthersWrites, prefix.Name(), prefix.Name()+":*", prefix.OwnerKey())
}

// CheckOwner is the function of that name, for this server's site. It goes by the last renewal if that found
// the site to be the owner, so that flushes go on while a Cluster lacks the master that knows.
func (l *Lease) CheckOwner(ctx context.Context) error {
	if l.owns.Load() {
		return nil
	}
	return CheckOwner(ctx, l.prefix, l.identity.Load().Site, *l.lastOwned.Load())
}

// own makes a site that holds the lease the owner of the prefix, unless another's writes wait there.
func (l *Lease) own(ctx context.Context, site, owner string) error {
	if owner != site {
		l.owns.Store(false)
		if err := l.CheckOwner(ctx); err != nil {
			return err
		}
		if err := l.prefix.SetOwner(ctx, site); err != nil {
			return err
		}
	}
	l.lastOwned.Store(&site)
	l.owns.Store(true)
	return nil
}
