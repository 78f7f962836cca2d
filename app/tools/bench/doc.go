// Package bench races locking strategies through one HTTP like route, and
// compares likelock with its speed and memory targets. It is not for other
// programs to import.
//
// A trial is one workload on a number of servers. A run gives one strategy an
// empty database, an empty Redis and new server processes, and runs some trials
// on them. A round is one run for each strategy, so that a slow minute on the
// machine does not fall on one strategy alone. After every trial, what
// PostgreSQL holds is compared with the likes that were acknowledged, and
// every page that is read is compared with what PostgreSQL holds.
//
// A trial's CPU time is that of PostgreSQL, Redis and the servers, from its first
// request until the rankings have all of its writes.
package bench
