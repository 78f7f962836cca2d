// Package likes has the rules for boards and comments, and for their likes and
// views: creating, reading, writing, listing and erasing them.
//
// A durable like goes from [Writer] through package commit to the SQL in package
// repository/likes. In buffered mode, package app passes in other stores.
//
// It is not for other programs to import.
package likes
