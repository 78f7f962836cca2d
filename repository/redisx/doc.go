// Package redisx connects to Redis. It names every key, runs scripts at most
// once, finds out what Redis lacks, keeps commands from a Cluster node that is
// down, and sorts go-redis's errors into those of package model. The Lua of each
// feature is in that feature's own package.
//
// It is not for other programs to import.
package redisx
