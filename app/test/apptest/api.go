package apptest

import (
	"net/http"
	"net/url"
	"strings"
)

// Target names a board or a comment.
type Target struct {
	Kind string // "board" or "comment"
	ID   string
}

// Board is the Target of a board.
func Board(id string) Target { return Target{Kind: "board", ID: id} }

// Comment is the Target of a comment.
func Comment(id string) Target { return Target{Kind: "comment", ID: id} }

// Path is the target's path, followed by suffix: "", "/like" and so on.
func (t Target) Path(suffix string) string {
	return "/api/v1/" + t.Kind + "s/" + url.PathEscape(t.ID) + suffix
}

// Counts is a board or a comment as the API gives it.
type Counts struct {
	ID        string `json:"id"`
	BoardID   string `json:"board_id"`
	LikeCount int    `json:"like_count"`
	ViewCount int    `json:"view_count"`
	Liked     bool   `json:"liked"`
	Counted   bool   `json:"counted"`
}

// LikeState is the reply of the routes under /like.
type LikeState struct {
	Liked     bool `json:"liked"`
	Changed   bool `json:"changed"`
	LikeCount int  `json:"like_count"`
}

// Page is one page of a list. The last one's NextCursor is empty.
type Page[T any] struct {
	Items      []T    `json:"items"`
	NextCursor string `json:"next_cursor"`
}

// The calls below fail the test unless they succeed. Use Do for any other outcome.

// Create makes a new target, and gives it back.
func (c Client) Create(target Target) Target {
	c.tb.Helper()
	c.Do(http.MethodPut, target.Path(""), nil).Expect(http.StatusCreated)
	return target
}

// CreateOn makes a new comment on a board, and gives it back.
func (c Client) CreateOn(board, comment Target) Target {
	c.tb.Helper()
	c.Do(http.MethodPut, comment.Path(""), map[string]string{"board_id": board.ID}).Expect(http.StatusCreated)
	return comment
}

// Read gives a target's counts.
func (c Client) Read(target Target) Counts {
	c.tb.Helper()
	return JSON[Counts](c.Get(target.Path("")))
}

// Delete removes a target.
func (c Client) Delete(target Target) {
	c.tb.Helper()
	c.Do(http.MethodDelete, target.Path(""), nil).Expect(http.StatusNoContent)
}

// View counts a view of a board.
func (c Client) View(board Target) Counts {
	c.tb.Helper()
	return JSON[Counts](c.Do(http.MethodPost, board.Path("/views"), nil))
}

// Like makes member like target.
func (c Client) Like(target Target, member string) LikeState {
	c.tb.Helper()
	return JSON[LikeState](c.As(member).Do(http.MethodPut, target.Path("/like"), nil))
}

// Unlike takes member's like back.
func (c Client) Unlike(target Target, member string) LikeState {
	c.tb.Helper()
	return JSON[LikeState](c.As(member).Do(http.MethodDelete, target.Path("/like"), nil))
}

// Toggle flips member's like.
func (c Client) Toggle(target Target, member string) LikeState {
	c.tb.Helper()
	return JSON[LikeState](c.As(member).Do(http.MethodPost, target.Path("/like/toggle"), nil))
}

// Liked asks whether member likes target.
func (c Client) Liked(target Target, member string) LikeState {
	c.tb.Helper()
	return JSON[LikeState](c.As(member).Get(target.Path("/like")))
}

// ReadPage gives the page of the list at path that starts at cursor, or the first.
func ReadPage[T any](c Client, path, cursor string) Page[T] {
	c.tb.Helper()
	if cursor != "" {
		separator := "?"
		if strings.Contains(path, "?") {
			separator = "&"
		}
		path += separator + "cursor=" + url.QueryEscape(cursor)
	}
	return JSON[Page[T]](c.Get(path))
}

// ReadAll follows the list at path to its end.
func ReadAll[T any](c Client, path string) []T {
	c.tb.Helper()
	page := ReadPage[T](c, path, "")
	items := page.Items
	for page.NextCursor != "" {
		page = ReadPage[T](c, path, page.NextCursor)
		items = append(items, page.Items...)
	}
	return items
}
