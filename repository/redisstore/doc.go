// Package redisstore holds all that likelock keeps in Redis, but for the locks. It has a file and a
// small type for each noun, with each script beside the code that runs it.
//
// It is not for other programs to import.
package redisstore
