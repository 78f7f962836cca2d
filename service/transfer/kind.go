package transfer

import (
	"context"
	"time"

	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/transfer/table"
)

// maxViews is the highest view count that a table may set. A million views a
// second would need 250 years to take it past 2^53, where JavaScript loses count.
const maxViews = 1_000_000_000_000_000

// Kind is a kind of table.
type Kind struct {
	// Columns has the target's id first.
	Columns []table.Column

	target model.Kind
	// items is what the rows are, and changes what write counts.
	items, changes string
	// read takes the rest of an entry from the present row.
	read func(r *table.Reader, e *entry) error
	// write stores entries whose targets are locked, and returns how many changed something.
	write func(ctx context.Context, tx *likesrepo.Tx, entries []entry) (int64, error)
	// likes says that an entry's text is a member, so a target has many.
	likes bool
}

// Kinds gives each kind of table by its name.
func Kinds() map[string]Kind {
	return map[string]Kind{
		"board-likes":   likesOf(model.Board),
		"comment-likes": likesOf(model.Comment),
		"boards": {
			Columns: []table.Column{{Name: "id"}, {Name: "view_count", Optional: true}},
			target:  model.Board, items: "boards", changes: "view counts raised",
			read: readViews, write: writeViews,
		},
		"comments": {
			Columns: []table.Column{{Name: "id"}, {Name: "board_id", Optional: true}},
			target:  model.Comment, items: "comments", changes: "put on their board",
			read: readBoard, write: writeBoards,
		},
	}
}

func likesOf(kind model.Kind) Kind {
	return Kind{
		Columns: []table.Column{{Name: string(kind) + "_id"}, {Name: "member_id"}, {Name: "liked_at", Optional: true}},
		target:  kind, items: "likes", changes: "new", likes: true,
		read: func(r *table.Reader, e *entry) (err error) {
			if e.text, err = r.ID(1, "member"); err != nil {
				return err
			}
			at, err := r.Time(2)
			if e.rank = at.UnixMicro(); at.IsZero() {
				e.rank = lastRank
			}
			return err
		},
		write: func(ctx context.Context, tx *likesrepo.Tx, entries []entry) (int64, error) {
			var likes likesrepo.NewLikes
			now := time.Now().UnixMicro()
			for _, e := range entries {
				if e.rank == lastRank {
					e.rank = now
				}
				likes.IDs, likes.Members, likes.Micros = append(likes.IDs, e.id), append(likes.Members, e.text), append(likes.Micros, e.rank)
			}
			return tx.AddLikes(ctx, kind, likes)
		},
	}
}

// readViews ranks the highest count first.
func readViews(r *table.Reader, e *entry) error {
	views, err := r.Count(1, maxViews)
	e.rank = -views
	return err
}

func writeViews(ctx context.Context, tx *likesrepo.Tx, entries []entry) (int64, error) {
	ids, views := make([]string, len(entries)), make([]int64, len(entries))
	for i, e := range entries {
		ids[i], views[i] = e.id, -e.rank
	}
	return tx.RaiseViews(ctx, ids, views)
}

// readBoard keeps the line, to name it if another row disagrees.
func readBoard(r *table.Reader, e *entry) (err error) {
	e.rank = int64(r.Line())
	e.text, err = r.ID(1, "board")
	return err
}

// writeBoards leaves a comment where it is if its row names no board.
func writeBoards(ctx context.Context, tx *likesrepo.Tx, entries []entry) (int64, error) {
	var ids, boards []string
	for _, e := range entries {
		if e.text != "" {
			ids, boards = append(ids, e.id), append(boards, e.text)
		}
	}
	return tx.MoveComments(ctx, ids, boards)
}
