package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/flush"
	"github.com/likelock/likelock/service/model"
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

// Verify compares each count with its reactions, and writes a line to out for
// each difference. It locks only the targets that it repairs.
func Verify(ctx context.Context, store Store, repair bool, out io.Writer, progress Progress) (Report, error) {
	v := verifier{Report: Report{Targets: map[model.Kind]int64{}}, store: store, repair: repair, out: out}
	if err := flush.All(ctx, store.Pending); err != nil {
		return v.Report, err
	}
	kinds, err := store.Likes.StoredKinds(ctx)
	if err != nil {
		return v.Report, err
	}
	for _, kind := range kinds {
		for after := ""; ; {
			tallies, err := store.Likes.Tallies(ctx, kind, after, verifyPage)
			if err == nil {
				err = v.page(ctx, tallies)
			}
			if err != nil {
				return v.Report, err
			}
			progress("checking "+string(kind)+"s", v.Targets[kind], 0)
			if len(tallies) < verifyPage {
				break
			}
			after = tallies[verifyPage-1].ID
		}
	}

	if store.Buffer == nil {
		return v.Report, nil
	}
	// Redis comes last, because a repair of a row also drops its copy.
	copies, err := store.Buffer.Miscounted(ctx)
	for i := 0; err == nil && i < len(copies); i++ {
		err = v.settle(ctx, []finding{examine(likesrepo.Tally{Tally: copies[i]}, " in Redis")})
	}
	return v.Report, err
}

// finding is the differences of one target.
type finding struct {
	model.Tally
	repairable, undefined []string
}

// examine describes a target's differences. where says which store has its like count.
func examine(tally likesrepo.Tally, where string) finding {
	f := finding{Tally: tally.Tally}
	miscount := func(name, count, what string, actual int64) {
		stored := name + " is " + count
		if tally.Missing {
			stored = "does not exist"
		}
		f.repairable = append(f.repairable, fmt.Sprintf("%s, but its %s number %d", stored, what, actual))
	}
	if tally.Wrong() {
		miscount("like_count", strconv.FormatInt(tally.Count, 10)+where, "likes", tally.Likes)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(tally.Counts)), maps.Keys(tally.Given))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		count, given := cmp.Or(string(tally.Counts[name]), "0"), tally.Given[name]
		switch {
		case given > 0 && (!slices.Contains(tally.Defined, name) || tally.Kind.IsLike(name)):
			f.undefined = append(f.undefined, fmt.Sprintf("its %q reactions number %d, but its kind does not define them", name, given))
		case count != strconv.FormatInt(given, 10):
			miscount(fmt.Sprintf("the count of %q", name), count, strconv.Quote(name)+" reactions", given)
		}
	}
	if tally.Doubled > 0 {
		f.repairable = append(f.repairable, fmt.Sprintf(
			"members with more than one reaction of a group number %d, such as %q", tally.Doubled, tally.FirstDoubled))
	}
	return f
}

type verifier struct {
	Report
	store  Store
	repair bool
	out    io.Writer
}

func (v *verifier) page(ctx context.Context, tallies []likesrepo.Tally) error {
	var (
		wrong     []finding
		reactions int64
	)
	for _, tally := range tallies {
		var others int64
		for _, n := range tally.Given {
			others += n
		}
		v.Targets[tally.Kind]++
		v.Likes, v.OtherReactions = v.Likes+tally.Likes, v.OtherReactions+others
		f := examine(tally, "")
		if len(f.repairable)+len(f.undefined) == 0 {
			continue
		}
		if reactions += tally.Likes + others; reactions > repairReactions {
			if err := v.settle(ctx, wrong); err != nil {
				return err
			}
			wrong, reactions = nil, tally.Likes+others
		}
		wrong = append(wrong, f)
	}
	return v.settle(ctx, wrong)
}

// settle reports findings of one kind, and repairs them if asked to.
func (v *verifier) settle(ctx context.Context, wrong []finding) error {
	// Only reactions whose target was missing get a new one. A target that is deleted meanwhile stays so.
	ids, differences := map[bool][]string{}, map[bool]int64{}
	for _, f := range wrong {
		for _, text := range slices.Concat(f.repairable, f.undefined) {
			if _, err := fmt.Fprintf(v.out, "%s %q: %s\n", f.Kind, f.ID, text); err != nil {
				return err
			}
			v.Differences++
		}
		v.Undefined += int64(len(f.undefined))
		if len(f.repairable) > 0 {
			ids[f.Missing] = append(ids[f.Missing], f.ID)
			differences[f.Missing] += int64(len(f.repairable))
		}
	}
	if !v.repair {
		return nil
	}
	for create, ids := range ids {
		kind := wrong[0].Kind
		err := v.store.Editor.ChangeRows(ctx, kind, ids, create, func(ctx context.Context, tx *likesrepo.Tx, ids []string) error {
			return tx.Recount(ctx, kind, ids)
		})
		if err != nil {
			return fmt.Errorf("repair: %w", err)
		}
		v.Repaired += differences[create]
	}
	return nil
}
