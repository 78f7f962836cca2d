// Package deploy tests the files in docs/deploy, the image and the archives, each with
// its own programs. The tests have the tag deploy, and `make test-deploy` runs them.
//
// It is not for other programs to import.
package deploy
