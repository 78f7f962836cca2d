// Package model defines the values and errors that every layer of likelock
// uses: ids, targets, changes, pages and modes. It imports none of those layers.
//
// A target is a thing that can be liked: a board, which is a post, or a comment.
// A member is a user of the application.
//
// It is not for other programs to import.
package model
