package transfer

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
	"github.com/likelock/likelock/service/transfer/table"
)

// maxImported is the highest count that a table may set. A million views a
// second would need 250 years to take it past 2^53, where JavaScript loses count.
const maxImported = 1_000_000_000_000_000

// maxGuests is the most guests' reactions that one row may make. Each is stored, which takes half an hour for this many.
const maxGuests = 50_000_000

// Kind is a kind of table.
type Kind struct {
	Columns []table.Column

	// target is the kind of every row's target, or empty if each row names its own.
	target model.Kind
	// items is what the rows are.
	items string
	// reactions says that an entry's text is a member, so a target has many.
	reactions bool
	// guests says that an entry is a count of guests' reactions. orGuests, unless nil, is the kind of the table if its last column is read.
	guests   bool
	orGuests *Kind
	// id is the position in Columns of the id that a column of types would qualify.
	id int
	// read fills in an entry from the present row.
	read func(r *table.Reader, e *entry) error
	// write stores the entries of targets that it has taken.
	write func(ctx context.Context, e *targets.Edit, taken []taken) (outcome, error)
	// summary describes what a whole import has done.
	summary func(w *tableWriter) string
}

// outcome is what one write has done.
type outcome struct {
	changed, labelled int64
	// conflicts describes the reactions that what is stored has kept out.
	conflicts []error
}

// Kinds gives each kind of table by its name.
func Kinds() map[string]Kind {
	return map[string]Kind{
		"board-likes":   likesOf(model.Board),
		"comment-likes": likesOf(model.Comment),
		"boards": {
			Columns: []table.Column{{Name: "id"}, {Name: "view_count", Optional: true}},
			target:  model.Board, items: "boards",
			read: readViews, write: writeTargets, summary: changesAs("view counts raised"),
		},
		"comments": {
			Columns: []table.Column{{Name: "id"}, {Name: "board_id", Optional: true}},
			target:  model.Comment, items: "comments", id: 1,
			read: readBoard, write: writeTargets,
			summary: func(w *tableWriter) string { return fmt.Sprintf("put on their board: %d", w.labelled) },
		},
		"reactions": {
			Columns: []table.Column{
				{Name: "kind"}, {Name: "target_id"}, {Name: "member_id"},
				{Name: "reaction", Optional: true}, timeColumn("reacted_at"),
				{Name: "count", Optional: true, Replaces: []string{"member_id", "reacted_at"}},
			},
			items: "reactions", reactions: true, id: 1,
			read: readReaction, write: writeReactions,
			summary: func(w *tableWriter) string {
				return fmt.Sprintf("new: %d, superseded: %d, conflicts: %d", w.changed, w.superseded, w.conflicts)
			},
			orGuests: &Kind{
				items: "counts", guests: true, id: 1, read: readGuests, write: writeReactions,
				summary: func(w *tableWriter) string {
					return fmt.Sprintf("new reactions: %d, conflicts: %d", w.changed, w.conflicts)
				},
			},
		},
		"targets": {
			Columns: []table.Column{
				{Name: "kind"}, {Name: "id"}, {Name: "owner", Optional: true}, {Name: "tags", Optional: true},
				{Name: "created_at", Optional: true, Seldom: true}, {Name: "parent", Optional: true, Seldom: true},
				{Name: "parent_kind", Optional: true, Seldom: true}, {Name: "view_count", Optional: true},
			},
			items: "targets", id: 1,
			read: readTarget, write: writeTargets,
			summary: func(w *tableWriter) string {
				return fmt.Sprintf("view counts raised: %d, labels changed: %d", w.changed, w.labelled)
			},
		},
		"searches": {
			Columns: []table.Column{{Name: "keyword"}, {Name: "count"}},
			target:  keyword, items: "keywords",
			read: readSearch, summary: changesAs("totals raised"),
		},
	}
}

// HasCounts says whether the rows hold counts, which may be summed.
func (k Kind) HasCounts() bool {
	return strings.HasSuffix(k.Columns[len(k.Columns)-1].Name, "count")
}

func changesAs(name string) func(*tableWriter) string {
	return func(w *tableWriter) string { return fmt.Sprintf("%s: %d", name, w.changed) }
}

func timeColumn(name string) table.Column {
	return table.Column{Name: name, Optional: true, Fallback: "created_at"}
}

func likesOf(kind model.Kind) Kind {
	return Kind{
		Columns: []table.Column{{Name: string(kind) + "_id"}, {Name: "member_id"}, timeColumn("liked_at")},
		target:  kind, items: "likes", reactions: true,
		read: func(r *table.Reader, e *entry) error {
			e.name = model.Like
			return cmp.Or(e.readID(r, 0), e.readText(r, 1, "member"), e.readTime(r, 2))
		},
		write: writeReactions, summary: changesAs("new"),
	}
}

func readViews(r *table.Reader, e *entry) error { return cmp.Or(e.readID(r, 0), e.readCount(r, 1)) }

func readBoard(r *table.Reader, e *entry) error {
	board, err := r.Target(1, model.Board)
	e.parent = board
	return cmp.Or(e.readID(r, 0), err)
}

func readReaction(r *table.Reader, e *entry) error {
	return cmp.Or(e.readKind(r), e.readID(r, 1), e.readText(r, 2, "member"), e.readReaction(r, 3), e.readTime(r, 4))
}

func readGuests(r *table.Reader, e *entry) error {
	guests, err := r.Count(5, maxGuests)
	e.rank = -guests
	return cmp.Or(e.readKind(r), e.readID(r, 1), e.readReaction(r, 3), err)
}

func readTarget(r *table.Reader, e *entry) error {
	tags, err := r.Tags(3)
	e.name = strings.Join(tags, "\t")
	return cmp.Or(e.readKind(r), e.readID(r, 1), e.readText(r, 2, "member"), err, e.readCreated(r, 4), e.readParent(r, 5, 6), e.readCount(r, 7))
}

func (e *entry) readReaction(r *table.Reader, column int) error {
	name, err := r.Reaction(column)
	e.name = cmp.Or(name, model.Like)
	return err
}

func (e *entry) readCreated(r *table.Reader, column int) error {
	at, err := r.Time(column)
	if !at.IsZero() {
		e.created = at.UnixMicro()
	}
	return err
}

func (e *entry) readParent(r *table.Reader, column, kindColumn int) error {
	kind, kindErr := r.Name(kindColumn, model.CheckKind)
	parent, err := r.Target(column, model.Kind(kind))
	if e.parent = parent; parent.IsZero() && err == nil {
		return nil // Its kind is then missing too, in whatever spelling.
	}
	return cmp.Or(kindErr, err)
}

func (e *entry) readKind(r *table.Reader) error {
	kind, err := r.Name(0, model.CheckKind)
	e.kind = model.Kind(kind)
	return err
}

func (e *entry) readID(r *table.Reader, column int) (err error) {
	e.id, err = r.ID(column, string(e.kind))
	return err
}

func (e *entry) readText(r *table.Reader, column int, what string) (err error) {
	e.text, err = r.ID(column, what)
	return err
}

func (e *entry) readTime(r *table.Reader, column int) error {
	at, err := r.Time(column)
	if e.rank = at.UnixMicro(); at.IsZero() {
		e.rank = lastRank
	}
	return err
}

// readCount ranks the highest count first.
func (e *entry) readCount(r *table.Reader, column int) error {
	views, err := r.Count(column, maxImported)
	e.rank = -views
	return err
}
