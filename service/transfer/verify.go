package transfer

import (
	"context"
	"fmt"
	"io"

	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/flush"
	"github.com/likelock/likelock/service/model"
)

const (
	// verifyPage is how many targets one statement counts.
	verifyPage = 500
	// repairLikes is how many likes one repair counts while it holds their
	// targets, unless a single target has more.
	repairLikes = 500_000
)

// Report is what Verify found.
type Report struct {
	// Targets has the number of each kind.
	Targets                      map[model.Kind]int64
	Likes, Differences, Repaired int64
}

func (r Report) String() string {
	return fmt.Sprintf("boards: %d, comments: %d, likes: %d, differences: %d, repaired: %d",
		r.Targets[model.Board], r.Targets[model.Comment], r.Likes, r.Differences, r.Repaired)
}

// Verify compares each like count with its likes, and writes a line to out for
// each difference. It locks only the targets that it repairs.
func Verify(ctx context.Context, store Store, repair bool, out io.Writer, progress Progress) (Report, error) {
	v := verifier{Report: Report{Targets: map[model.Kind]int64{}}, store: store, repair: repair, out: out}
	if err := flush.All(ctx, store.Pending); err != nil {
		return v.Report, err
	}
	for _, kind := range model.Kinds() {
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
		err = v.settle(ctx, copies[i:i+1], " in Redis")
	}
	return v.Report, err
}

type verifier struct {
	Report
	store  Store
	repair bool
	out    io.Writer
}

func (v *verifier) page(ctx context.Context, tallies []model.Tally) error {
	var (
		wrong []model.Tally
		likes int64
	)
	for _, tally := range tallies {
		v.Targets[tally.Kind]++
		v.Likes += tally.Likes
		if !tally.Wrong() {
			continue
		}
		if likes += tally.Likes; likes > repairLikes {
			if err := v.settle(ctx, wrong, ""); err != nil {
				return err
			}
			wrong, likes = nil, tally.Likes
		}
		wrong = append(wrong, tally)
	}
	return v.settle(ctx, wrong, "")
}

// settle reports wrong counts of one kind, and repairs them if asked to.
func (v *verifier) settle(ctx context.Context, wrong []model.Tally, where string) error {
	// Only likes whose target was missing get a new one. A target that is deleted meanwhile stays so.
	ids := map[bool][]string{}
	for _, tally := range wrong {
		count := fmt.Sprintf("like_count is %d%s", tally.Count, where)
		if tally.Missing {
			count = "does not exist"
		}
		if _, err := fmt.Fprintf(v.out, "%s %q: %s, but its likes number %d\n", tally.Kind, tally.ID, count, tally.Likes); err != nil {
			return err
		}
		v.Differences++
		ids[tally.Missing] = append(ids[tally.Missing], tally.ID)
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
		v.Repaired += int64(len(ids))
	}
	return nil
}
