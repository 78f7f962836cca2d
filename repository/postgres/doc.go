// Package postgres holds all of likelock's SQL that is not in package migrations. It has a file
// and a small type for each noun, with each statement beside the code that runs it.
//
// Everything that changes a target or its reactions holds that target's row lock. That, and the primary
// key of the reactions, keeps counts exact whatever happens to the lock in Redis. A member's id is only
// ever a parameter, so that a statement which fails does not put it in PostgreSQL's log.
//
// It is not for other programs to import.
package postgres
