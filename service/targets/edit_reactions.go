package targets

import (
	"context"
	"slices"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

// Imports, erasures, voids, restores and merges all change reactions through the two methods in this file. Each
// reaction must have the target and the key of a row that the edit has taken. Neither heeds a state, a ban or a setting.

// TakeBack removes those of given that are still stored with the same time, and returns them.
func (e *Edit) TakeBack(ctx context.Context, given []model.Given, cause model.Cause) (removed []model.Given, err error) {
	held, err := e.Held(ctx, given)
	if err != nil {
		return nil, err
	}
	removals := changes{Batch: model.Batch{Cause: cause}}
	for _, g := range given {
		if stored := find(held[postgres.HolderOf(g)], g.Reaction); stored != nil && stored.At.Equal(g.At) {
			removed = append(removed, g)
			removals.add(g, model.ReactionChange{Name: g.Reaction, Effect: model.Unreact})
		}
	}
	return removed, e.Write(ctx, &removals.Batch)
}

// Adopted is what Adopt has done.
type Adopted struct {
	Added int64
	// Rivals has, by its position, each reaction that was left out for another of its group, and that one's name.
	Rivals map[int]string
}

// Adopt adds the reactions among given that their members lack, with their times. It leaves out one whose member has
// another of its group. One that is there already keeps the earlier of the two times, and any time replaces none,
// except in a restore: there the member has made it again, and it stays as it is.
func (e *Edit) Adopt(ctx context.Context, given []model.Given, cause model.Cause) (done Adopted, err error) {
	held, err := e.Held(ctx, given)
	if err != nil {
		return done, err
	}
	kinds, err := e.Kinds(ctx)
	if err != nil {
		return done, err
	}
	// A reaction gets another time by being removed and added again, which is also what the change feed shows.
	removals, additions := changes{Batch: model.Batch{Cause: cause}}, changes{Batch: model.Batch{Cause: cause}}
	done.Rivals = map[int]string{}
	for i, g := range given {
		holder := postgres.HolderOf(g)
		switch stored, rival := find(held[holder], g.Reaction), rivalOf(g, held[holder], kinds.Specs[g.Kind]); {
		case rival != "":
			done.Rivals[i] = rival
			continue
		case stored == nil:
			done.Added++
			held[holder] = append(held[holder], g)
		case cause == model.ByRestore || g.Untimed || (!stored.Untimed && !g.At.Before(stored.At)):
			continue
		default:
			removals.add(g, model.ReactionChange{Name: g.Reaction, Effect: model.Unreact})
		}
		additions.add(g, g.Addition())
	}
	if err := e.Write(ctx, &removals.Batch); err != nil {
		return done, err
	}
	return done, e.Write(ctx, &additions.Batch)
}

func find(given []model.Given, reaction string) *model.Given {
	if i := slices.IndexFunc(given, func(g model.Given) bool { return g.Reaction == reaction }); i >= 0 {
		return &given[i]
	}
	return nil
}

// rivalOf names the one among a member's stored reactions that is in g's group, and is not g's own.
func rivalOf(g model.Given, stored []model.Given, spec *model.KindSpec) string {
	if len(stored) == 0 {
		return ""
	}
	for rival := range spec.Rivals(g.Reaction) {
		if find(stored, rival) != nil {
			return rival
		}
	}
	return ""
}

// changes gathers a batch with one change for each target.
type changes struct {
	model.Batch
	byKey map[int64]*model.Change
}

func (c *changes) add(g model.Given, r model.ReactionChange) {
	if c.byKey == nil {
		c.byKey = map[int64]*model.Change{}
	}
	if c.byKey[g.Key] == nil {
		c.byKey[g.Key] = &model.Change{Target: g.Target}
		c.Changes = append(c.Changes, c.byKey[g.Key])
	}
	c.byKey[g.Key].Add(g.Member, r)
}
