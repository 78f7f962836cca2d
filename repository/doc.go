// Package repository stores likelock's data in PostgreSQL and Redis. Each
// statement or script stands beside its caller; the decisions are in package
// service.
//
// Everything that changes a target's likes holds that target's row lock, and
// takes boards before comments. That, and the primary key of the likes, keeps
// counts exact whatever happens to the lock in Redis.
//
// It is not for other programs to import.
package repository
