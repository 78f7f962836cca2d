// Package bench races locking strategies through one HTTP like route, and
// holds likelock against its speed and memory targets. It is not for other
// programs to import.
//
// A cell is one workload on one or two servers. A heat gives one strategy an
// empty database, an empty Redis and new server processes, and runs some cells
// on them. A round is one heat for each strategy, so that a slow minute on the
// machine does not fall on one strategy alone. After every cell, what
// PostgreSQL holds is compared with the likes that were acknowledged.
package bench
