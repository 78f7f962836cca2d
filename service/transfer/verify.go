package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

const (
	// verifyPage is how many targets one statement counts.
	verifyPage = 500
	// repairReactions is how many reactions one repair counts while it holds their
	// targets, unless a single target has more.
	repairReactions = 500_000
)

// Report is what Verify found.
type Report struct {
	// Targets has the number of each kind.
	Targets                                      map[model.Kind]int64
	Likes, OtherReactions, Differences, Repaired int64
	// Undefined counts those of the differences that are reactions which their kind lacks. A repair leaves them.
	Undefined int64
}

// String gives the summary. Scripts read its last line, so other kinds and reactions have one of their own.
func (r Report) String() (summary string) {
	var others int64
	for kind, n := range r.Targets {
		if !kind.BuiltIn() {
			others += n
		}
	}
	if others+r.OtherReactions > 0 {
		summary = fmt.Sprintf("other targets: %d, other reactions: %d\n", others, r.OtherReactions)
	}
	return summary + fmt.Sprintf("boards: %d, comments: %d, likes: %d, differences: %d, repaired: %d",
		r.Targets[model.Board], r.Targets[model.Comment], r.Likes, r.Differences, r.Repaired)
}

// Verify compares each count with its reactions, and writes a line to out for each difference. It checks
// the one target only, unless that is the zero Target. It locks only the targets that it repairs.
func Verify(ctx context.Context, store Store, only model.Target, repair bool, out io.Writer, progress Progress) (Report, error) {
	v := verifier{Report: Report{Targets: map[model.Kind]int64{}}, store: store, repair: repair, out: out}
	err := buffer.FlushAll(ctx, store.Pending)
	if err != nil {
		return v.Report, err
	}
	if v.kinds, err = postgres.NewKinds(store.DB).Read(ctx, 0); err != nil {
		return v.Report, err
	}
	if only.IsZero() {
		err = v.checkAll(ctx, progress)
	} else {
		err = v.checkOne(ctx, only)
	}
	if err != nil || store.Buffer == nil {
		return v.Report, err
	}

	// Redis comes last, because a repair of a row also drops its copy.
	copies, err := store.Buffer.Miscounted(ctx, only)
	for i := 0; err == nil && i < len(copies); i++ {
		err = v.settle(ctx, []finding{v.examine(copies[i], " in Redis")})
	}
	return v.Report, err
}

type verifier struct {
	Report
	store  Store
	kinds  *model.Kinds
	repair bool
	out    io.Writer
}

func (v *verifier) checkOne(ctx context.Context, target model.Target) error {
	tallies, err := v.store.Targets.Tallies(ctx, target, 1)
	if err == nil && (len(tallies) == 0 || tallies[0].Target != target) {
		err = model.NotFoundError{Target: target}
	}
	if err != nil {
		return err
	}
	return v.check(ctx, tallies)
}

func (v *verifier) checkAll(ctx context.Context, progress Progress) error {
	for from, checked := (model.Target{}), int64(0); ; {
		tallies, err := v.store.Targets.Tallies(ctx, from, verifyPage)
		if err == nil {
			err = v.check(ctx, tallies)
		}
		if err != nil {
			return err
		}
		checked += int64(len(tallies))
		progress("checking targets", checked, 0)
		if len(tallies) < verifyPage {
			return v.checkOrphans(ctx)
		}
		from = tallies[verifyPage-1].Target
		from.ID += "\x01" // This sorts before every later id, since none holds a control character.
	}
}

// checkOrphans finds the reactions of targets that another program has deleted.
func (v *verifier) checkOrphans(ctx context.Context) error {
	for after := int64(0); ; {
		found, last, err := v.store.Targets.NextOrphans(ctx, after, verifyPage)
		if err != nil {
			return err
		}
		for _, orphans := range found {
			v.Differences++
			_, err := fmt.Fprintf(v.out, "the %s with the key %d does not exist, but its reactions number %d\n", orphans.Kind, orphans.Key, orphans.Count)
			if err == nil && v.repair {
				err = v.store.Targets.RemoveOrphans(ctx, orphans)
				v.Repaired++
			}
			if err != nil {
				return err
			}
		}
		if after = last; after == 0 {
			return nil
		}
	}
}

func (v *verifier) check(ctx context.Context, tallies []model.Tally) error {
	var (
		wrong     []finding
		reactions int64
	)
	for _, tally := range tallies {
		var own int64
		for name, n := range tally.Actual {
			own += n
			if isBuiltInLike(tally.Kind, name) {
				v.Likes += n
			} else {
				v.OtherReactions += n
			}
		}
		v.Targets[tally.Kind]++
		f := v.examine(tally, "")
		if len(f.repairable)+len(f.undefined) == 0 {
			continue
		}
		if reactions += own; reactions > repairReactions {
			if err := v.settle(ctx, wrong); err != nil {
				return err
			}
			wrong, reactions = nil, own
		}
		wrong = append(wrong, f)
	}
	return v.settle(ctx, wrong)
}

// isBuiltInLike picks the reactions that the report calls likes.
func isBuiltInLike(kind model.Kind, reaction string) bool {
	return kind.BuiltIn() && reaction == model.Like
}

// finding is the differences of one target.
type finding struct {
	model.Target
	repairable, undefined []string
}

// examine describes a target's differences. where says which store has its counts.
func (v *verifier) examine(tally model.Tally, where string) finding {
	f := finding{Target: tally.Target}
	names := slices.AppendSeq(slices.Collect(maps.Keys(tally.Counts)), maps.Keys(tally.Actual))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		count, actual := cmp.Or(tally.Counts[name], "0"), tally.Actual[name]
		_, undefined := v.kinds.Find(tally.Kind, name)
		switch {
		case actual > 0 && undefined != nil && !model.IsEmoji(name):
			f.undefined = append(f.undefined, fmt.Sprintf("its %q reactions number %d, but its kind does not define them", name, actual))
		case count == strconv.FormatInt(actual, 10):
		case isBuiltInLike(tally.Kind, name):
			f.repairable = append(f.repairable, fmt.Sprintf("like_count is %s%s, but its likes number %d", count, where, actual))
		default:
			f.repairable = append(f.repairable, fmt.Sprintf("the count of %[1]q is %[2]s, but its %[1]q reactions number %[3]d", name, count, actual))
		}
	}
	if tally.Doubled > 0 {
		f.repairable = append(f.repairable, fmt.Sprintf(
			"members with more than one reaction of a group number %d, such as %q", tally.Doubled, tally.FirstDoubled))
	}
	return f
}

// settle reports findings, and repairs them if asked to.
func (v *verifier) settle(ctx context.Context, wrong []finding) error {
	var (
		repairable  []model.Target
		differences int64
	)
	for _, f := range wrong {
		for _, text := range slices.Concat(f.repairable, f.undefined) {
			if _, err := fmt.Fprintf(v.out, "%s %q: %s\n", f.Kind, f.ID, text); err != nil {
				return err
			}
			v.Differences++
		}
		v.Undefined += int64(len(f.undefined))
		if len(f.repairable) > 0 {
			repairable, differences = append(repairable, f.Target), differences+int64(len(f.repairable))
		}
	}
	if !v.repair {
		return nil
	}
	if err := v.store.Editor.Each(ctx, repairable, repair); err != nil {
		return fmt.Errorf("repair: %w", err)
	}
	v.Repaired += differences
	return nil
}

// repair sets the counts to the numbers of the reactions, and leaves each member only their latest reaction
// of a group. The counts come first, because the change feed gives them with each removal.
func repair(ctx context.Context, e *targets.Edit, some []model.Target, mode postgres.LockMode) ([]*model.Snapshot, error) {
	recounted, err := e.Recount(ctx, some, mode)
	if err != nil {
		return nil, err
	}
	rows, err := e.Take(ctx, recounted, mode)
	if err != nil {
		return nil, err
	}
	superseded, err := e.Superseded(ctx, rows)
	if err != nil {
		return nil, err
	}
	batch := &model.Batch{Cause: model.ByDelete}
	for i, given := range superseded {
		if i == 0 || given.Target != superseded[i-1].Target {
			batch.Changes = append(batch.Changes, &model.Change{Target: given.Target})
		}
		batch.Changes[len(batch.Changes)-1].Add(given.Member, model.ReactionChange{Name: given.Reaction, Effect: model.Unreact})
	}
	return rows, e.Write(ctx, batch)
}
