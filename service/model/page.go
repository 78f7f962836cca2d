package model

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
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

// Position is the last item of the page before. Each list sorts by some of
// these fields. The zero value is the start of every list.
type Position struct {
	// Count is a count, a score, or the key of a target. Rank is a value that need not be whole.
	Count int64     `json:"r,omitzero"`
	Rank  float64   `json:"f,omitzero"`
	At    time.Time `json:"t,omitzero"`
	// Kind is the index of the item's kind in BuiltInKinds.
	Kind uint8  `json:"k,omitzero"`
	ID   string `json:"i"`
}

// cursor is a place in a list, by value and not by offset, so that items which
// arrive or leave between pages shift nothing.
type cursor struct {
	List string `json:"l"`
	Position
}

var errCursor = InvalidError("the cursor is not one that this list gave out")

func (c cursor) encode() (string, error) {
	text, err := json.Marshal(c)
	return base64.RawURLEncoding.EncodeToString(text), err
}

func decodeCursor(text, list string) (Position, error) {
	if text == "" {
		return Position{}, nil
	}
	var c cursor
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(raw, &c) != nil || c.List != list {
		return Position{}, errCursor
	}
	// A value that PostgreSQL would refuse must give 400 here, and not 500 later.
	c.At = c.At.UTC()
	if c.ID == "" || strings.ContainsRune(c.ID, 0) || c.At.Year() < 1 || c.At.Year() > 9999 {
		return Position{}, errCursor
	}
	return c.Position, nil
}

// Paginate fetches one page of the named list. It asks for one item more, to
// learn whether the page is the last.
func Paginate[T any](paging Paging, list string,
	fetch func(after Position, limit int) ([]T, error), position func(T) Position,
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
