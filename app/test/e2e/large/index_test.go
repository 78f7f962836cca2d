//go:build slow

package large_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

const (
	missingIndexes = "likelock_indexes_missing"
	dropIndex      = `DROP INDEX likelock.board_likes_by_member`
	builders       = `FROM pg_stat_progress_create_index WHERE datname = current_database() AND phase = 'waiting for old snapshots'`
)

// memberIndexes counts the valid and the invalid indexes by member and time on the tables whose names are LIKE pattern.
func memberIndexes(db *sqlx.DB, pattern string) (counts [2]int) {
	for i, valid := range []bool{true, false} {
		counts[i] = number(db, `
			SELECT count(*) FROM pg_index JOIN pg_class ON oid = indrelid
			WHERE relname LIKE $1 AND indisvalid = $2::text::boolean AND pg_get_indexdef(indexrelid) LIKE '%(member_id, liked_at%'`,
			pattern, fmt.Sprint(valid))
	}
	return counts
}

func awaitBuild(t *testing.T, db *sqlx.DB) {
	t.Helper()
	await(t, 1, func() int { return number(db, `SELECT count(*) `+builders) })
}

// withoutIndex leaves the stores as an upgrade finds them, and keeps any build from ending until release is called.
func withoutIndex(t *testing.T, stores apptest.Stores) (db *sqlx.DB, release func()) {
	t.Helper()
	migrate(t, stores)
	db = stores.DB(t)
	db.MustExec(dropIndex)
	return db, holdSnapshot(t, db)
}

func testBuildBesideWrites(t *testing.T, stores apptest.Stores) {
	db, release := withoutIndex(t, stores)
	one, metric := monitored(t, stores)
	awaitBuild(t, db)

	two, otherMetric := monitored(t, stores)
	board := one.Create(apptest.Board("1"))
	assert.Equal(t, 1, one.Like(board, "ann").LikeCount)
	assert.Equal(t, 2, two.Like(board, "bob").LikeCount)
	assert.Len(t, apptest.ReadAll[any](two.Client, "/api/v1/members/ann/likes"), 1)
	assert.Equal(t, "1", metric(missingIndexes))

	release()
	await(t, "0 0", func() string { return metric(missingIndexes) + " " + otherMetric(missingIndexes) })
	assert.Equal(t, [2]int{1, 0}, memberIndexes(db, "board_likes"))
	assert.NotContains(t, two.Stderr(), "building an index")
}

func TestABuildHoldsUpNeitherWritesNorAnotherServersStart(t *testing.T) {
	t.Parallel()
	testBuildBesideWrites(t, apptest.NewStores(t))
}

func TestABuildThatWasKilledIsMadeAgain(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	db, release := withoutIndex(t, stores)
	binary := apptest.Build(t)
	binary.Env = stores.Env()
	command := binary.Start(t, "migrate")
	awaitBuild(t, db)
	db.MustExec(`SELECT pg_terminate_backend(pid) ` + builders)
	assert.Equal(t, 1, command.Wait().Status)
	release()
	assert.Equal(t, [2]int{0, 1}, memberIndexes(db, "board_likes"))

	apptest.Serve(t, stores)
	await(t, [2]int{1, 0}, func() [2]int { return memberIndexes(db, "board_likes") })
}

func TestABuildThatOutlivesItsServerIsLeftToFinish(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	db, release := withoutIndex(t, stores)
	binary := apptest.Build(t)
	binary.Env = stores.Env()
	first := binary.Start(t, "migrate")
	awaitBuild(t, db)
	first.Signal(syscall.SIGKILL)
	await(t, 0, func() int {
		return number(db, `SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database WHERE locktype = 'advisory' AND datname = current_database()`)
	})

	second := binary.Start(t, "migrate")
	second.Await("waiting for another process")
	release()
	result := second.Wait()
	assert.Zero(t, result.Status, result.Stderr)
	assert.NotContains(t, result.Stderr, "again=true")
	assert.Equal(t, [2]int{1, 0}, memberIndexes(db, "board_likes"))
}

func TestAStopDoesNotWaitForABuild(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	db, _ := withoutIndex(t, stores)
	server := apptest.Serve(t, stores)
	awaitBuild(t, db)
	assert.Zero(t, server.Stop().Status)
	await(t, 0, func() int { return number(db, `SELECT count(*) `+builders) })
}

func TestAServerThatDoesNotOwnTheTablesSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	owner := apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: stacktest.Redis(t).URL()}
	migrate(t, owner)
	db, user := owner.DB(t), owner
	var role string // Roles belong to all databases, so it takes this one's name.
	assert.NoError(t, db.Get(&role, `SELECT current_database()`))
	db.MustExec(fmt.Sprintf(dropIndex+`; CREATE USER %[1]s; GRANT USAGE ON SCHEMA likelock TO %[1]s;
		GRANT ALL ON ALL TABLES IN SCHEMA likelock TO %[1]s; GRANT ALL ON ALL SEQUENCES IN SCHEMA likelock TO %[1]s`, role))
	user.DatabaseURL = strings.Replace(owner.DatabaseURL, "likelock@", role+"@", 1)

	server, metric := monitored(t, user)
	server.Await("board_likes_by_member.*run likelock migrate as its owner")
	assert.Equal(t, "1", metric(missingIndexes))
	assert.True(t, server.Like(server.Create(apptest.Board("1")), "ann").Changed)
	assert.Equal(t, 1, user.Command(t, "migrate").Status)

	migrate(t, owner)
	await(t, "0", func() string { return metric(missingIndexes) })
}

// partition replaces a table by an empty one in four partitions, and keeps the old one under another name.
func partition(db *sqlx.DB, table, column, including string) {
	db.MustExec(fmt.Sprintf(`
		ALTER TABLE likelock.%[1]s RENAME TO old_%[1]s;
		CREATE TABLE likelock.%[1]s (LIKE likelock.old_%[1]s INCLUDING %[3]s) PARTITION BY HASH (%[2]s)`, table, column, including))
	for i := range 4 {
		db.MustExec(fmt.Sprintf(`CREATE TABLE likelock.%[1]s_%[2]d PARTITION OF likelock.%[1]s FOR VALUES WITH (MODULUS 4, REMAINDER %[2]d)`, table, i))
	}
}

func TestEachPartitionGetsTheIndexOnce(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	migrate(t, stores)
	db := stores.DB(t)
	partition(db, "board_likes", "board_id", "DEFAULTS")
	partition(db, "comment_likes", "member_id", "ALL")
	db.MustExec(`ALTER INDEX likelock.board_likes_by_member RENAME TO board_likes_0_by_member`) // The name that one would get is taken.

	migrate(t, stores)
	migrate(t, stores)
	assert.Equal(t, [2]int{4, 0}, memberIndexes(db, "board_likes__"))
	assert.Equal(t, [2]int{4, 0}, memberIndexes(db, "comment_likes__"))
}
