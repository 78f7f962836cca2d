package likes

import (
	"context"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// NewReactions is a list of other reactions, column by column. It names none
// twice, and gives no member two of one group on a target.
type NewReactions struct {
	NewLikes
	// Groups has the group that the caller takes each of Names to be in.
	Names, Groups []string
}

// Rival is a stored reaction that keeps a new one of the same group out.
type Rival struct {
	// Index is the new reaction's position in its list.
	Index  int    `db:"index"`
	Stored string `db:"stored"`
}

// AddReactions is AddLikes for other reactions. It leaves out, and returns, those
// whose member has another of their group. It fails with ErrStale if one of them
// has been deleted from the kind, or is in another group.
func (tx *Tx) AddReactions(ctx context.Context, kind model.Kind, list NewReactions) (added int64, rivals []Rival, err error) {
	if err := tx.pinReactions(ctx, kind, list); err != nil {
		return 0, nil, err
	}
	// The row locks keep any member from changing a vote between this and the insert.
	err = tx.conn.SelectContext(ctx, &rivals, `
		SELECT asked.n - 1 AS index, rival.reaction AS stored
		FROM unnest($2::text[], $3::text[], $4::text[], $5::text[]) WITH ORDINALITY AS asked(id, member, name, group_name, n), LATERAL (
			SELECT reaction FROM likelock.other_reactions
			WHERE member_id = asked.member AND kind = $1 AND target_id = asked.id AND reaction <> asked.name
				AND asked.group_name = (SELECT group_name FROM likelock.kind_reactions WHERE kind = $1 AND name = reaction)
			LIMIT 1) AS rival
		WHERE asked.group_name <> '' ORDER BY asked.n`, string(kind), list.IDs, list.Members, list.Names, list.Groups)
	if err != nil {
		return 0, nil, err
	}
	keptOut := make([]bool, len(list.IDs))
	for _, rival := range rivals {
		keptOut[rival.Index] = true
	}

	const insert = `
		INSERT INTO likelock.other_reactions AS stored (kind, target_id, reaction, member_id, reacted_at)
		SELECT {'kind'}, id, name, member, timestamptz 'epoch' + micros * interval '1 microsecond'
		FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::boolean[]) AS asked(id, name, member, micros, kept_out)
		WHERE NOT kept_out
		ON CONFLICT (member_id, kind, target_id, reaction) `
	args := []any{list.IDs, list.Names, list.Members, list.Micros, keptOut}
	err = tx.conn.GetContext(ctx, &added, forKind(kind, `
		WITH changed AS (`+insert+`DO NOTHING RETURNING target_id AS id, reaction AS name, member_id AS member, 1 AS delta, reacted_at AS at
		), added AS (
			SELECT id, name, count(*) AS n FROM changed GROUP BY 1, 2
		), counted AS (
			INSERT INTO likelock.{targets} AS stored ({key}, counts)
			SELECT {key_of} id, jsonb_object_agg(name, n) FROM added GROUP BY id
			ON CONFLICT ({key}) DO UPDATE SET counts = stored.counts || (
				SELECT jsonb_object_agg(key, value::bigint + coalesce((stored.counts ->> key)::bigint, 0)) FROM jsonb_each_text(excluded.counts))
		)`+record(model.ByImport)), args...)
	if err != nil || added == int64(len(list.IDs)-len(rivals)) {
		return added, rivals, err
	}
	_, err = tx.conn.ExecContext(ctx, forKind(kind, `
		WITH moved AS (`+insert+`DO UPDATE SET reacted_at = excluded.reacted_at WHERE excluded.reacted_at < stored.reacted_at
			RETURNING target_id AS id, reaction AS name, member_id AS member, reacted_at AS at, (
				SELECT reacted_at FROM likelock.other_reactions
				WHERE (member_id, kind, target_id, reaction) = (stored.member_id, stored.kind, stored.target_id, stored.reaction)) AS was
		)`+recordMoves()), args...)
	return added, rivals, err
}

// pinReactions keeps the reactions of list from being deleted from their kind,
// and then checks that they are as the caller knows them.
func (tx *Tx) pinReactions(ctx context.Context, kind model.Kind, list NewReactions) error {
	if _, err := tx.conn.ExecContext(ctx, pg.ByIndex); err != nil {
		return err
	}
	if _, err := tx.conn.ExecContext(ctx, `
		SELECT pg_advisory_xact_lock_shared(likelock.reaction_lock($1, name)) FROM unnest($2::text[]) AS name GROUP BY name`,
		string(kind), list.Names); err != nil {
		return err
	}
	// This is a second statement so that it sees a delete which the first waited for.
	var stale bool
	err := tx.conn.GetContext(ctx, &stale, `
		SELECT EXISTS (SELECT unnest($2::text[]), unnest($3::text[]) EXCEPT SELECT name, group_name FROM likelock.kind_reactions WHERE kind = $1)`,
		string(kind), list.Names, list.Groups)
	if err == nil && stale {
		return model.ErrStale
	}
	return err
}
