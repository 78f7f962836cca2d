package handler

import (
	"net/http"
	"strconv"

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

// unchunkedBytes is the longest body whose length net/http finds out by itself. It would send a longer one in chunks.
const unchunkedBytes = 2048

// replyRaw sends a 200 whose JSON is already written.
func replyRaw(c *gin.Context, body []byte) {
	header := c.Writer.Header()
	header["Cache-Control"], header["Content-Type"] = noStore, jsonType
	if len(body) > unchunkedBytes {
		header["Content-Length"] = []string{strconv.Itoa(len(body))}
	}
	_, _ = c.Writer.Write(body) // The client has gone.
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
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
