// Package upgrade checks this code against the last release, which its tests
// build from git. It is not for other programs to import.
//
// The tests need the build tag "upgrade". They hold two promises: what the
// release stored opens whole, and what was written against it keeps working,
// its own servers included.
package upgrade
