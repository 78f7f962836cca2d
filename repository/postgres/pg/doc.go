// Package pg connects to PostgreSQL. It owns the pools, follows a failover, runs
// transactions and migrations, and sorts the driver's errors into those of
// package model. The SQL of each feature is in package postgres.
//
// It is not for other programs to import.
package pg
