package handler

import (
	"maps"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
)

// Header values that every reply shares, and nothing changes.
var (
	noStore  = []string{"no-store"}
	jsonType = []string{"application/json; charset=utf-8"}
)

// reply sends body as JSON, or nothing if it is nil.
func reply(c *gin.Context, status int, body any) {
	c.Writer.Header()["Cache-Control"] = noStore
	if body == nil {
		c.Status(status)
		return
	}
	c.JSON(status, body)
}

// replyRaw sends a 200 whose JSON is already written.
func replyRaw(c *gin.Context, body []byte) {
	header := c.Writer.Header()
	header["Cache-Control"], header["Content-Type"] = noStore, jsonType
	_, _ = c.Writer.Write(body) // The client has gone.
}

type boardJSON struct {
	ID      string `json:"id"`
	Likes   int64  `json:"like_count"`
	Views   int64  `json:"view_count"`
	Liked   *bool  `json:"liked,omitempty"`
	Counted *bool  `json:"counted,omitempty"`
}

type commentJSON struct {
	ID    string  `json:"id"`
	Board *string `json:"board_id"`
	Likes int64   `json:"like_count"`
	Liked *bool   `json:"liked,omitempty"`
}

// targetJSON is a board or a comment, with "liked" if there is a member.
func targetJSON(kind model.Kind, state model.State, member string) any {
	if kind == model.Board {
		return newBoardJSON(state, member)
	}
	return commentJSON{ID: state.ID, Board: unlessEmpty(state.Parent), Likes: state.Likes, Liked: likedJSON(state, member)}
}

func newBoardJSON(state model.State, member string) boardJSON {
	return boardJSON{ID: state.ID, Likes: state.Likes, Views: state.Views, Liked: likedJSON(state, member)}
}

func likedJSON(state model.State, member string) *bool {
	if member == "" {
		return nil
	}
	return new(state.Liked)
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// anyTargetJSON is a target of any kind.
type anyTargetJSON struct {
	Kind      model.Kind       `json:"kind"`
	ID        string           `json:"id"`
	State     model.Moderation `json:"state"`
	Views     int64            `json:"view_count"`
	Reactions map[string]int64 `json:"reactions"`
	Mine      []string         `json:"mine,omitzero"`
	*labelsJSON
	Recent  []any `json:"recent,omitzero"`
	Counted *bool `json:"counted,omitempty"`
}

type labelsJSON struct {
	Owner *string  `json:"owner"`
	Tags  []string `json:"tags"`
}

// newAnyTargetJSON shows a state that has its Details, as far as caller may see it.
func newAnyTargetJSON(state model.State, caller model.Caller) *anyTargetJSON {
	target := &anyTargetJSON{
		Kind: state.Spec.Kind, ID: state.ID, State: state.Moderation, Views: state.Views, Reactions: maps.Collect(state.Visible(caller)),
	}
	if caller.Member != "" {
		target.Mine = state.AllMine()
	}
	if caller.Backend {
		target.labelsJSON = &labelsJSON{Owner: unlessEmpty(state.Owner), Tags: append([]string{}, state.Tags...)}
	}
	return target
}

func putStatus(created bool) int {
	if created {
		return http.StatusCreated
	}
	return http.StatusOK
}

// replyDone answers 204, unless there is an error.
func replyDone(c *gin.Context, err error) error {
	if err == nil {
		reply(c, http.StatusNoContent, nil)
	}
	return err
}

// replyPage sends a page, with each item as view shows it.
func replyPage[T any](c *gin.Context, page model.Page[T], view func(T) any) {
	reply(c, http.StatusOK, struct {
		Items []any   `json:"items"`
		Next  *string `json:"next_cursor"`
	}{viewAll(page.Items, view), unlessEmpty(page.Next)})
}

// viewAll is never nil, so that an empty list is [] in JSON.
func viewAll[T any](items []T, view func(T) any) []any {
	views := make([]any, len(items))
	for i, item := range items {
		views[i] = view(item)
	}
	return views
}
