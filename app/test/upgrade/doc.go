// Package upgrade checks this code against each release, which its tests
// build from git. It is not for other programs to import.
//
// The tests need the build tag "upgrade". They show that what a release stored
// opens whole, that what was written against it keeps working, and that its
// servers never run beside this code's. They read this code's data only as a
// user can: through HTTP, the commands and the published relations.
package upgrade
