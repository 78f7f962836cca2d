package chaos

import "time"

// part is what a fault strikes. Two faults of an episode strike different parts, in this order.
type part int

const (
	partServer part = iota
	partData
	partClients
	partPostgres
	partRedis
)

type fault struct {
	name string
	part part
	// lossy says that Redis loses writes.
	lossy bool
	// strike injects the fault, and fails the run unless it has fired. heal lets it last a while, then ends it.
	strike func(e *episode) (heal func())
}

var (
	serverKilled  = fault{"server killed", partServer, false, (*episode).killServer}
	frozenInLock  = fault{"server frozen with the lock", partServer, false, (*episode).freezeWithLock}
	frozenInTx    = fault{"server frozen in a transaction", partServer, false, (*episode).freezeInTransaction}
	rollingStop   = fault{"rolling restart", partServer, false, (*episode).restartInTurn}
	holderKilled  = fault{"server killed with others' writes", partServer, false, (*episode).killHolder}
	holderFrozen  = fault{"server frozen with others' writes", partServer, false, (*episode).freezeHolder}
	holderStalled = fault{"server's links stalled with others' writes", partServer, false, (*episode).stallHolder}
	holderStopped = fault{"server stopped with others' writes", partServer, false, (*episode).stopHolder}
	deletes       = fault{"deletes", partData, false, (*episode).deleteAndCreate}
	erasures      = fault{"erasures", partData, false, (*episode).eraseMembers}
	imports       = fault{"imports", partData, false, (*episode).importLikes}
	repair        = fault{"repair", partData, false, (*episode).damageAndRepair}
	hangUps       = fault{"clients hang up", partClients, false, (*episode).hangUp}
	slowSenders   = fault{"clients send slowly", partClients, false, (*episode).sendSlowly}
	deafClients   = fault{"clients never read", partClients, false, (*episode).neverRead}
	flood         = fault{"too many waiting writes", partClients, false, (*episode).flood}
	postgresCrash = fault{"PostgreSQL crashed", partPostgres, false, (*episode).crashPostgres}
	postgresKick  = fault{"PostgreSQL connections ended", partPostgres, false, (*episode).endConnections}
	commitCut     = fault{"PostgreSQL link cut at COMMIT", partPostgres, false, (*episode).cutAtCommit}
	postgresMute  = fault{"PostgreSQL link silent", partPostgres, false, (*episode).silencePostgres}
	postgresDelay = fault{"PostgreSQL link slow", partPostgres, false, func(e *episode) func() { return e.delay(e.postgresLink) }}
	postgresReset = fault{"PostgreSQL link reset", partPostgres, false, func(e *episode) func() { return e.reset(e.postgresLink) }}
	readOnly      = fault{"PostgreSQL read-only", partPostgres, false, (*episode).makeReadOnly}
	standbyDown   = fault{"synchronous standby down", partPostgres, false, (*episode).stopStandby}
	syncFailover  = fault{"failover to a synchronous standby", partPostgres, false, (*episode).failOverToSynchronous}
	lagFailover   = fault{"failover to a lagging standby", partPostgres, false, (*episode).failOverToLagging}
	redisKilled   = fault{"Redis killed", partRedis, true, (*episode).killRedis}
	redisFlushed  = fault{"Redis flushed", partRedis, true, (*episode).flushRedis}
	redisRewound  = fault{"Redis from an old snapshot", partRedis, true, (*episode).rewindRedis}
	failover      = fault{"Redis failed over", partRedis, true, (*episode).failOver}
	redisFrozen   = fault{"Redis frozen", partRedis, false, (*episode).freezeRedis}
	redisFull     = fault{"Redis full", partRedis, false, (*episode).fillRedis}
	unsubscribed  = fault{"Redis subscriptions ended", partRedis, false, (*episode).endSubscriptions}
	redisDelay    = fault{"Redis link slow", partRedis, false, func(e *episode) func() { return e.delay(e.redisLink) }}
	redisReset    = fault{"Redis link reset", partRedis, false, func(e *episode) func() { return e.reset(e.redisLink) }}
)

// These kill a server in the middle of a job, which another server then finishes.
var (
	voidKilled        = fault{"server killed in a void", partServer, false, (*episode).killInVoid}
	restoreKilled     = fault{"server killed in a restore", partServer, false, (*episode).killInRestore}
	memberMergeKilled = fault{"server killed in a merge of members", partServer, false, (*episode).killInMemberMerge}
	targetMergeKilled = fault{"server killed in a merge of targets", partServer, false, (*episode).killInTargetMerge}
)

// over is the heal of a fault that ends by itself.
func over() {}

// lasting heals after a time that may fall on either side of the lease and the lock wait.
func (e *episode) lasting(heal func()) func() {
	return func() {
		e.linger(lease/2, lockWait+lease/2)
		heal()
	}
}

// repeat does something a few times, with short pauses.
func (e *episode) repeat(do func()) func() {
	for range 5 {
		do()
		e.linger(20*time.Millisecond, 200*time.Millisecond)
	}
	return over
}
