package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/app/tools/hammer"
)

// runInserts stores the rows of a workload of batches in the rivals' table, with no
// server: over one connection, with one INSERT and one commit for each batch. It
// checks nothing, takes no lock and moves no count.
func (r *run) runInserts(ctx context.Context, c trial) (Sample, error) {
	db, err := sqlx.Open("postgres", r.stores.urls().DatabaseURL)
	if err != nil {
		return Sample{}, err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	insert, err := db.PrepareContext(ctx, `INSERT INTO rival.board_likes (board_id, member_id) SELECT $1, unnest($2::text[])`)
	if err != nil {
		return Sample{}, fmt.Errorf("preparing the insert: %w", err)
	}
	defer insert.Close()

	t, members := r.traffic(c.workload), make([]string, c.requests)
	for n := range members {
		members[n] = t.member(int64(n))
	}
	var millis []float64
	start := time.Now()
	for batch := range slices.Chunk(members, c.batch) {
		sent := time.Now()
		if _, err := insert.ExecContext(ctx, t.boards[0], pq.Array(batch)); err != nil {
			return Sample{}, fmt.Errorf("inserting: %w", err)
		}
		millis = append(millis, hammer.Millis(time.Since(sent)))
	}
	sample := Sample{Sent: c.requests, Liked: c.requests, PerSecond: float64(c.requests) / time.Since(start).Seconds()}
	slices.Sort(millis)
	sample.P50, sample.P99 = millis[(len(millis)-1)/2], millis[(len(millis)-1)*99/100]
	err = db.GetContext(ctx, &sample.Stored, `SELECT count(*) FROM rival.board_likes WHERE board_id = $1`, t.boards[0])
	sample.Exact = sample.Stored == sample.Liked
	return sample, err
}
