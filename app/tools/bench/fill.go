package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/likelock/likelock/app/tools/bench/strategy"
)

const (
	// voteKind is the kind of the targets that get votes.
	voteKind = "post"
	// longAgo is the time of the reactions that fill a table. It keeps them apart from those that a trial adds.
	longAgo = `'2020-01-01'::timestamptz`
	// targetsTable exists since format 3. The formats before it, and the rivals, have a table of boards.
	targetsTable = "likelock.stored_targets"
)

// fill gives the database what a trial needs and it still lacks. The servers have made the tables by then.
func (r *run) fill(ctx context.Context, c trial) error {
	full := r.strategy.Name == strategy.Filled
	for _, step := range []struct {
		name   string
		needed bool
		add    func(context.Context) error
	}{
		{"boards", true, func(ctx context.Context) error { return r.addTargets(ctx, "board", max(c.boards, manyBoards)) }},
		{"posts", c.votes || full, r.addPosts},
		{"old reactions", full, r.addOldReactions},
		{"readers' likes", c.pages > 0, r.addReadersLikes},
		{"big board", c.name == big, r.addBigBoard},
		{"copies in Redis", r.strategy.Name == strategy.Buffered && c.boards > 1, func(ctx context.Context) error {
			return r.likeUnmeasured(ctx, r.servers, manyBoards, connections)
		}},
	} {
		if !step.needed || r.stores.current.has[step.name] {
			continue
		}
		if err := step.add(ctx); err != nil {
			return fmt.Errorf("adding the %s: %w", step.name, err)
		}
		r.stores.current.has[step.name] = true
	}
	return nil
}

// addTargets adds the targets 0 to n-1 of a kind.
func (r *run) addTargets(ctx context.Context, kind string, n int) error {
	oneTable, err := r.stores.hasTable(ctx, targetsTable)
	if err != nil {
		return err
	}
	table, columns, values := schemaOf(r.strategy)+".boards", "id", "id"
	switch {
	case oneTable:
		table, columns, values = targetsTable, "key, shard, kind, id", "likelock.new_key(kind, id), likelock.shard(kind, id), kind, id"
	case kind == voteKind:
		table, columns, values = "likelock.other_targets", "kind, id", "kind, id"
	}
	return r.stores.exec(ctx,
		fmt.Sprintf(`INSERT INTO %s (%s) SELECT %s FROM (SELECT '%s' AS kind, generate_series(0, %d)::text AS id) AS ids`,
			table, columns, values, kind, n-1),
		`ANALYZE `+table)
}

// addPosts makes a kind with votes, and its targets.
func (r *run) addPosts(ctx context.Context) error {
	body := strings.NewReader(`{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"}}}`)
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, r.servers[0].BaseURL()+"/api/v1/kinds/"+voteKind, body)
	if err != nil {
		return err
	}
	request.Close = true
	request.Header.Set("Authorization", "Bearer "+strategy.APIKey)
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: requestTimeout}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("making their kind: %s", response.Status)
	}
	return r.addTargets(ctx, voteKind, manyBoards)
}

// addReadersLikes gives every board likes from some of the members who read pages.
func (r *run) addReadersLikes(ctx context.Context) error {
	oneTable, err := r.stores.hasTable(ctx, targetsTable)
	if err != nil {
		return err
	}
	const each = readers / likesOneIn
	members := fmt.Sprintf(`LATERAL (SELECT '%s' || n AS member FROM generate_series((%[2]d - id::int %% %[2]d) %% %[2]d, %d, %[2]d) AS n) AS m`,
		readerPrefix, likesOneIn, readers-1)
	if oneTable {
		return r.stores.exec(ctx, `
			INSERT INTO likelock.stored_reactions (member_id, target, shard, kind, reaction, reacted_at)
			SELECT member, key, shard, kind, 'like', `+longAgo+` FROM likelock.stored_targets, `+members+` WHERE kind = 'board'`,
			fmt.Sprintf(`UPDATE likelock.stored_targets
				SET counts = jsonb_build_object('like', coalesce((counts ->> 'like')::bigint, 0) + %d) WHERE kind = 'board'`, each),
			`VACUUM ANALYZE likelock.stored_targets, likelock.stored_reactions`)
	}
	boards, likes := schemaOf(r.strategy)+".boards", schemaOf(r.strategy)+".board_likes"
	return r.stores.exec(ctx,
		`INSERT INTO `+likes+` (board_id, member_id, liked_at) SELECT id, member, `+longAgo+` FROM `+boards+`, `+members,
		fmt.Sprintf(`UPDATE %s SET like_count = like_count + %d`, boards, each),
		`VACUUM ANALYZE `+boards+`, `+likes)
}

// addBigBoard gives likelock's board 0 its likes, from members whose ids mingle with those to come.
func (r *run) addBigBoard(ctx context.Context) error {
	return r.stores.exec(ctx,
		fmt.Sprintf(`
			WITH board AS (
				UPDATE likelock.stored_targets SET counts = '{"like": %[1]d}' WHERE kind = 'board' AND id = '0' RETURNING *)
			INSERT INTO likelock.stored_reactions (member_id, target, shard, kind, reaction, reacted_at)
			SELECT left(md5(n::text), 17) COLLATE "C", key, shard, kind, 'like', now()
			FROM board, generate_series(1, %[1]d) n ORDER BY 1`, bigLikes),
		`VACUUM ANALYZE likelock.stored_reactions`)
}

// addOldReactions deals --stored reactions out to the very boards and posts that the trials use, from members
// whose ids mingle with those to come. It builds the indexes afterwards, which is many times quicker.
func (r *run) addOldReactions(ctx context.Context) error {
	r.say("storing %s reactions", whole(r.options.Stored))
	if err := errors.Join(r.stores.settle(ctx), r.stopServers()); err != nil {
		return err
	}
	var drop, build string
	err := r.stores.db.QueryRowContext(ctx, `
		SELECT string_agg(coalesce(alter_table || 'DROP CONSTRAINT ' || conname, 'DROP INDEX ' || indexrelid::regclass), ';'),
			string_agg(coalesce(alter_table || 'ADD CONSTRAINT ' || conname || ' ' || pg_get_constraintdef(c.oid), pg_get_indexdef(indexrelid)), ';')
		FROM pg_index LEFT JOIN pg_constraint AS c ON conindid = indexrelid, concat('ALTER TABLE ', indrelid::regclass, ' ') AS alter_table
		WHERE indrelid = 'likelock.stored_reactions'::regclass`).Scan(&drop, &build)
	if err != nil {
		return err
	}
	const reaction = `CASE kind WHEN 'board' THEN 'like' ELSE 'up' END`
	each := r.options.Stored / filledTargets
	err = r.stores.exec(ctx, drop,
		fmt.Sprintf(`
			INSERT INTO likelock.stored_reactions (member_id, target, shard, kind, reaction, reacted_at)
			SELECT to_hex(hashint8extended(key, n)), key, shard, kind, %s, %s
			FROM generate_series(1, %d) AS n, likelock.stored_targets`, reaction, longAgo, each),
		fmt.Sprintf(`UPDATE likelock.stored_targets SET counts = jsonb_build_object(%s, %d)`, reaction, each),
		`SET maintenance_work_mem = '1GB'`, build, `VACUUM ANALYZE likelock.stored_targets, likelock.stored_reactions`, `CHECKPOINT`)
	if err != nil {
		return err
	}
	return r.startServers(ctx)
}
