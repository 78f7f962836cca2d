package repository

import "strings"

// Kind tells boards from comments.
type Kind uint8

// The kinds of target.
const (
	Board Kind = iota
	Comment
)

// Kinds lists the kinds in the order in which their rows are locked.
func Kinds() [2]Kind { return [2]Kind{Board, Comment} }

func (k Kind) String() string {
	if k == Board {
		return "board"
	}
	return "comment"
}

// sql fills in a statement that is written once for both kinds. {kind} becomes
// the kind's name. {views} and {parent} become the column that only one kind
// has, or its zero value.
func (k Kind) sql(statement string) string {
	views, parent := "view_count", "''"
	if k == Comment {
		views, parent = "0", "coalesce(board_id, '')"
	}
	statement = strings.ReplaceAll(statement, "{kind}", k.String())
	statement = strings.ReplaceAll(statement, "{views}", views)
	return strings.ReplaceAll(statement, "{parent}", parent)
}

// Target names one board or comment.
type Target struct {
	Kind Kind
	ID   string
}

func (t Target) String() string { return t.Kind.String() + ":" + t.ID }

// State is a target as it stands at one moment.
type State struct {
	ID    string `db:"id"`
	Likes int64  `db:"likes"`
	// Views is 0 for a comment.
	Views int64 `db:"views"`
	// Parent is a comment's board, or empty.
	Parent string `db:"parent"`
	// Version ties the target's row to its copy in Redis.
	Version int64 `db:"row_version"`
	// Liked says whether the member who was asked about likes the target.
	Liked bool `db:"liked"`
}
