package model

// SiteIdentity tells one database from another.
type SiteIdentity struct {
	// Site stays the same in a database's replicas, dumps, copies and backups.
	Site string `db:"site"`
	// Incarnation differs between any two copies. It also changes with each restart,
	// crash, failover and restore. It is empty for a database that takes no writes.
	Incarnation string `db:"incarnation"`
}
