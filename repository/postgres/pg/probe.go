package pg

import (
	"context"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

// diskFullMemory is how long a report of a full disk fails CheckDisk.
const diskFullMemory = 5 * time.Second

// CheckDisk fails if PostgreSQL has no room for new rows. A trial write would
// not show that, because it mostly fits into a page that exists. So this writes
// a temporary file of 70 kB, which needs no privilege and leaves nothing behind.
func (db *DB) CheckDisk(ctx context.Context) error {
	// The tables may be in a tablespace on another disk, whose state only real writes show.
	if at := db.hosts.diskFull.Load(); at != nil && time.Since(*at) < diskFullMemory {
		return errors.New("PostgreSQL has just reported a full disk")
	}
	err := db.Writes.TransactInline(ctx, func(ctx context.Context, conn *sqlx.Conn, begin string) error {
		_, err := conn.ExecContext(ctx, begin+`SET LOCAL work_mem='64kB';SET LOCAL temp_tablespaces='';
			SELECT count(*) FROM generate_series(1, 5000)`)
		return err
	})
	if pq.As(err, "53400") != nil { // temp_file_limit forbids the file, which does not stop a like.
		return nil
	}
	return err
}
