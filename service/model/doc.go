// Package model defines the values and errors that every layer of likelock
// uses: ids, targets, changes, pages and modes. It imports none of those layers.
//
// A target is a thing that can be reacted to: a board, which is a post, a
// comment, or a thing of a kind that the application defines. A member is a user of the application.
//
// It is not for other programs to import.
package model
