package strategy

import (
	"context"
	"database/sql"

	"github.com/lib/pq"
)

// likeTogether stores a batch of likes. It gives each board's count, and a row with the member for each like that
// was a repeat. The boards are updated in the order of their ids, since two servers would otherwise deadlock.
const likeTogether = `
	WITH asked(board_id, member_id) AS (
		SELECT unnest($1::text[]) COLLATE "C", unnest($2::text[]) COLLATE "C"
	), added AS (
		INSERT INTO rival.board_likes (board_id, member_id) TABLE asked ON CONFLICT DO NOTHING RETURNING board_id, member_id
	), repeated AS (
		SELECT * FROM (TABLE asked EXCEPT ALL TABLE added) AS repeats WHERE (SELECT count(*) FROM added) < cardinality($1)
	), counted AS (
		INSERT INTO rival.boards (id, like_count)
		SELECT board_id, sum(n) FROM (SELECT board_id, 1 AS n FROM added UNION ALL SELECT board_id, 0 FROM repeated) AS likes
		GROUP BY 1 ORDER BY 1
		ON CONFLICT (id) DO UPDATE SET like_count = boards.like_count + excluded.like_count
		RETURNING id, like_count)
	SELECT id, NULL, like_count FROM counted UNION ALL SELECT board_id, member_id, 0 FROM repeated`

// maxQueued bounds the queue, and so a batch.
const maxQueued = 4096

type likeKey struct{ board, member string }

// queuedLike has its reply and err once done is closed.
type queuedLike struct {
	likeKey
	reply reply
	err   error
	done  chan struct{}
}

// groupCommit queues each like, and stores all that wait in one statement. It has no lock, feed or
// rankings, so it shows the most that likelock's design can reach. Its goroutine ends with the process.
func (d *database) groupCommit() likeFunc {
	queue := make(chan *queuedLike, maxQueued)
	go func() {
		for first := range queue {
			batch := []*queuedLike{first}
			for range len(queue) {
				batch = append(batch, <-queue)
			}
			err := d.commit(context.Background(), batch)
			for _, like := range batch {
				like.err = err
				close(like.done)
			}
		}
	}()
	return func(_ context.Context, board, member string) (reply, error) {
		like := &queuedLike{likeKey: likeKey{board, member}, done: make(chan struct{})}
		queue <- like
		<-like.done
		return like.reply, like.err
	}
}

// commit stores the likes, and fills in their replies.
func (d *database) commit(ctx context.Context, batch []*queuedLike) error {
	boards, members := make(pq.StringArray, len(batch)), make(pq.StringArray, len(batch))
	for i, like := range batch {
		boards[i], members[i] = like.board, like.member
	}
	rows, err := d.statements[likeTogether].QueryContext(ctx, boards, members)
	if err != nil {
		return err
	}
	defer rows.Close()
	counts, repeats := map[string]int64{}, map[likeKey]int{}
	for rows.Next() {
		var board string
		var repeater sql.NullString
		var count int64
		if err := rows.Scan(&board, &repeater, &count); err != nil {
			return err
		}
		if repeater.Valid {
			repeats[likeKey{board, repeater.String}]++
		} else {
			counts[board] = count
		}
	}
	for _, like := range batch {
		like.reply = reply{Count: counts[like.board], Changed: repeats[like.likeKey] == 0}
		if !like.reply.Changed {
			repeats[like.likeKey]--
		}
	}
	return rows.Err()
}
