// Package redisx connects to Redis. It builds key names, runs each script call at most once,
// checks Redis's version and permissions, fails fast for a Cluster node that is down, and maps
// go-redis's errors to those of package model. The Lua of each feature is in package redisstore.
//
// It is not for other programs to import.
package redisx
