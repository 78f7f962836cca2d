package service

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/likelock/likelock/repository"
)

// The size of a page, unless the caller asks for another, and at most.
const (
	DefaultPageSize = 50
	MaxPageSize     = 200
)

// Paging asks for a page. Cursor is empty for the first.
type Paging struct {
	Cursor string
	Limit  int
}

// Page is part of a list. Next is the cursor of the page after it, or empty.
type Page[T any] struct {
	Items []T
	Next  string
}

// cursor is a place in a list, by value and not by offset, so that items which
// arrive or leave between pages shift nothing.
type cursor struct {
	List string `json:"l"`
	repository.Position
}

var errCursor = InvalidError("the cursor is not one that this list gave out")

func (c cursor) encode() (string, error) {
	text, err := json.Marshal(c)
	return base64.RawURLEncoding.EncodeToString(text), err
}

func decodeCursor(text, list string) (repository.Position, error) {
	if text == "" {
		return repository.Position{}, nil
	}
	var c cursor
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(raw, &c) != nil || c.List != list {
		return repository.Position{}, errCursor
	}
	// What PostgreSQL would refuse must be the caller's error, not ours.
	c.At = c.At.UTC()
	if c.ID == "" || strings.ContainsRune(c.ID, 0) || c.At.Year() < 1 || c.At.Year() > 9999 {
		return repository.Position{}, errCursor
	}
	return c.Position, nil
}

// paginate fetches one page of the named list. It asks for one item more, to
// learn whether the page is the last.
func paginate[T any](paging Paging, list string,
	fetch func(after repository.Position, limit int) ([]T, error), position func(T) repository.Position,
) (Page[T], error) {
	after, err := decodeCursor(paging.Cursor, list)
	if err != nil {
		return Page[T]{}, err
	}
	items, err := fetch(after, paging.Limit+1)
	if err != nil || len(items) <= paging.Limit {
		return Page[T]{Items: items}, err
	}
	items = items[:paging.Limit]
	next, err := cursor{List: list, Position: position(items[len(items)-1])}.encode()
	return Page[T]{Items: items, Next: next}, err
}
