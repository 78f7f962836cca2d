//go:build long

package chaos

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// besideJobs is the faults that may strike while another server goes on with a job. In none does Redis lose writes.
var besideJobs = []fault{commitCut, redisFrozen, postgresCrash, redisReset, postgresKick, postgresReset, postgresMute, redisFull}

// Each seed has every job, and gives two of them a second fault. Any four seeds in a row do that to each in each mode.
func TestManySeedsKeepThePromisesInJobs(t *testing.T) {
	t.Parallel()
	var sums [2]tally
	t.Cleanup(func() { t.Logf("\njobs, durable:  %s\njobs, buffered: %s", sums[1].figures, sums[0].figures) })
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		s, turn := setting{seed: seed, buffered: seed%2 == 0}, int(seed/2)
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, apptest.Build(t), s)
			for i, job := range []fault{voidKilled, restoreKilled, memberMergeKilled, targetMergeKilled} {
				faults := []fault{job}
				if (turn+i)%2 == 0 {
					faults = append(faults, besideJobs[w.random.IntN(len(besideJobs))])
				}
				sums[seed%2].add(t, w.endure(faults...))
			}
		})
	}
}

func TestManySeedsKeepTheRules(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		s := setting{seed: seed, buffered: seed%2 == 0}
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			require.NoError(t, newRuleWorld(t, apptest.Build(t), s).race(2, everyRule...))
		})
	}
}

// One build has all the flaws, and each race is about one rule, so it can meet only that rule's flaw.
func TestTheChecksCatchABuildThatBreaksEachRule(t *testing.T) {
	t.Parallel()
	binary := apptest.BuildEdited(t,
		apptest.Edit{File: "service/write/fold.go", Old: "change.Expected.Owner = new(assumed.owner)", New: ""},
		apptest.Edit{File: "migrations/definitions/4_write.sql", Old: "current.kinds <> kinds_seen", New: "false"},
		apptest.Edit{File: "service/targets/kinds_edit.go", Old: "model.SpreadLimit)", New: "0)"},
		apptest.Edit{File: "migrations/definitions/2_checks.sql", Old: "<= 50", New: "<= 51"},
		apptest.Edit{File: "service/targets/parent.go", Old: "row.OwnState.Stricter(parent.state)", New: "row.OwnState"})
	for _, s := range []setting{{seed: 3}, {seed: 4, buffered: true}} {
		for rule, others := range map[string][]string{ownTarget: nil, retired: nil, tooManyEmoji: {notFirst}, targetLocked: {notFound}} {
			t.Run(s.String()+","+rule, func(t *testing.T) {
				t.Parallel()
				err := newRuleWorld(t, binary, s).race(5, append(others, rule)...)
				require.ErrorIs(t, err, errBroken)
				require.ErrorContains(t, err, "do not fit the rules")
			})
		}
	}
}

func TestTheChecksCatchABuildThatBreaksEachJob(t *testing.T) {
	t.Parallel()
	const voids, write = "service/moderation/void.go", "migrations/definitions/4_write.sql"
	binary := apptest.BuildEdited(t,
		apptest.Edit{File: voids, Old: "e.SetAside(ctx, void, removed)", New: "e.SetAside(ctx, void, removed[:len(removed)*99/100])"},
		apptest.Edit{File: "service/targets/edit_reactions.go", Old: "!g.At.Before(stored.At)", New: "!g.At.After(stored.At)"},
		apptest.Edit{File: "service/moderation/merge_target.go", Old: "Views: from.Views", New: "Views: 2 * from.Views"},
		apptest.Edit{File: write, Old: "IF current.feed_is_on AND", New: "IF current.feed_is_on AND cause <> 'void' AND"},
		apptest.Edit{File: write, Old: "recounted[slot] := true;", New: "recounted[slot] := nullif(cause <> 'restore', false);"})
	for _, x := range []struct {
		job    fault
		proofs []string
	}{
		{voidKilled, []string{"reactions in the void", "the feed is wrong"}},
		{restoreKilled, []string{"a reaction is lost", "a count is wrong"}},
		{memberMergeKilled, []string{"has the time"}},
		{targetMergeKilled, []string{"a view is lost or doubled"}},
	} {
		t.Run(x.job.name, func(t *testing.T) {
			t.Parallel()
			err := newWorld(t, binary, setting{seed: 3}).play(x.job).job.check()
			require.ErrorIs(t, err, errBroken)
			for _, proof := range x.proofs {
				require.ErrorContains(t, err, proof)
			}
		})
	}
}
