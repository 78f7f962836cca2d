// Package likes has the rules for targets of every kind, and for their likes,
// other reactions and views: creating, reading, writing, listing and erasing them.
//
// A durable write goes from [Writer] through package commit to the SQL in package
// repository/likes. In buffered mode, package app passes in a second store.
//
// It is not for other programs to import.
package likes
