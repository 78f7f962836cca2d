package postgres

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// BackupVersion is the newest version of a backup. Package service/transfer has the file format.
const BackupVersion = 3

// FieldType is what a field of a backup's record holds.
type FieldType uint8

// The types of field.
const (
	IDField FieldType = iota
	OptionalIDField
	OptionalTargetField
	KeywordField
	CountField
	TimeField
	KindField
	ReactionField
	GroupField
	StateField
	BoolField
	TagsField
	OptionalTimeField
	NumberField
	// TextField is any text. It is kept as JSON until it is stored, since it may hold a tab or a line break.
	TextField
	// DefinedField is a reaction that a kind defines, while a ReactionField may also be an emoji.
	DefinedField
)

// Field is a field of a backup's record.
type Field struct {
	Name string
	Type FieldType
	// Since is the first version that has it, if that is later than its record's. Default is its value in earlier ones.
	Since   int
	Default string
}

// RecordType is one type of a backup's records. The types are those that users know from the
// manual, so boards, comments and their likes have their own, although they have no tables of their own.
type RecordType struct {
	Name   string
	Fields []Field
	// Since is the first version that has it.
	Since int

	// dump is a query for the records. Its order is that of an index, so that little has to be sorted.
	dump string
	// restore is a statement that stores the rows of record, which has a column for each field.
	restore string
	// target, unless empty, is the kind and id of a target that each record needs, and that is created if it is missing.
	target string
	// fault, unless empty, is a query that describes the rows of record which belong to another type.
	fault string
	// incidental says that a store which has only such records is still empty.
	incidental bool
}

// RecordTypes lists all that a backup holds, each type before those that refer to it.
func RecordTypes() []RecordType {
	of := func(fieldType FieldType, name string) Field { return Field{Name: name, Type: fieldType} }
	var (
		id, member, kind = of(IDField, "id"), of(IDField, "member_id"), of(KindField, "kind")
		likes, views     = of(CountField, "like_count"), of(CountField, "view_count")
		keyword, count   = of(KeywordField, "keyword"), of(CountField, "count")
		state            = Field{"state", StateField, 2, string(model.Open)}
		timed            = Field{"timed", BoolField, 3, "true"}
		created          = Field{"created_at", OptionalTimeField, 3, ""}
	)
	const (
		builtIn     = `kind IN ('board', 'comment')`
		builtInLike = `(` + builtIn + ` AND reaction = 'like')`
		likeCount   = `coalesce((counts ->> 'like')::bigint, 0)`
		createdAt   = `nullif(created_at, '-infinity')`
		onBoard     = `(kind = 'comment' AND parent_kind = 'board')`
		reactions   = ` FROM (SELECT kind, id, key, shard FROM likelock.stored_targets WHERE %s ORDER BY kind, id OFFSET 0) AS own, LATERAL (
			SELECT reaction, member_id, reacted_at, timed FROM likelock.stored_reactions
			WHERE target = own.key AND shard = own.shard AND reaction <> '' AND %s ORDER BY reaction, reacted_at, member_id OFFSET 0) AS given`
	)
	// The like count is stored as the backup has it, and corrected at the end.
	addTargets := func(kind, likes, parent string) string {
		return fmt.Sprintf(`
			INSERT INTO likelock.stored_targets (key, shard, kind, id, view_count, state, own_state, counts, parent_kind, parent_id, created_at)
			SELECT likelock.new_key(%[1]s, id), likelock.shard(%[1]s, id), %[1]s, id, view_count, state, state,
				jsonb_strip_nulls(jsonb_build_object('like', nullif(%[2]s, 0))), CASE WHEN %[3]s IS NOT NULL THEN 'board' END, %[3]s,
				coalesce(created_at, '-infinity')
			FROM record`, kind, likes, parent)
	}
	addReactions := func(kind, id, reaction, at string) string {
		return fmt.Sprintf(`
			INSERT INTO likelock.stored_reactions (target, shard, kind, reaction, member_id, reacted_at, timed)
			SELECT key, shard, %[1]s, %[3]s, member_id, %[4]s, timed FROM record, likelock.find(%[1]s, %[2]s)`, kind, id, reaction, at)
	}
	likesOf := func(name string) RecordType {
		quoted := pq.QuoteLiteral(name)
		return RecordType{
			Name: name + "_like", Since: 1, Fields: []Field{of(IDField, name+"_id"), member, of(TimeField, "liked_at"), timed},
			dump:   `SELECT id, member_id, reacted_at, timed` + fmt.Sprintf(reactions, "kind = "+quoted, "reaction = 'like'"),
			target: quoted + ", " + name + "_id", restore: addReactions(quoted, name+"_id", "'like'", "liked_at"),
		}
	}
	// plain is a type whose fields are columns of one table.
	plain := func(name string, since int, table, rest string, fields ...Field) RecordType {
		t := RecordType{Name: name, Since: since, Fields: fields}
		t.dump = `SELECT ` + t.columnList() + ` FROM likelock.` + table + ` ` + rest
		t.restore = `INSERT INTO likelock.` + table + ` (` + t.columnList() + `) TABLE record`
		return t
	}

	// Every store has the built-in kinds and their likes, so a backup has them only if their settings were changed.
	return []RecordType{
		{
			Name: "kind", Since: 2, Fields: []Field{of(KindField, "name"), {"emoji", BoolField, 3, "false"}, {"hot_hours", NumberField, 3, "12.5"}},
			dump: `SELECT name, emoji, hot_hours FROM likelock.kinds WHERE name NOT IN ('board', 'comment') OR emoji OR hot_hours <> 12.5 ORDER BY name`,
			restore: `INSERT INTO likelock.kinds (name, emoji, hot_hours) TABLE record
				ON CONFLICT (name) DO UPDATE SET emoji = excluded.emoji, hot_hours = excluded.hot_hours`,
		},
		{
			Name: "kind_reaction", Since: 2,
			Fields: []Field{
				kind, of(DefinedField, "name"), of(GroupField, "group_name"), of(BoolField, "private"), {"weight", NumberField, 3, ""},
				{"self", BoolField, 3, "true"}, {"guests", BoolField, 3, "false"}, {"retired", BoolField, 3, "false"},
			},
			dump: `SELECT kind, name, group_name, private, weight, self, guests, retired FROM likelock.kind_reactions
				WHERE NOT (` + builtIn + ` AND name = 'like' AND weight = 1 AND self AND NOT guests AND NOT retired) ORDER BY kind, name`,
			restore: `INSERT INTO likelock.kind_reactions (kind, name, group_name, private, weight, self, guests, retired)
				SELECT kind, name, group_name, private, coalesce(weight::text::int, likelock.default_weight(name, private)), self, guests, retired
				FROM record ` + updateReactionSettings,
		},
		{
			Name: "board", Since: 1, Fields: []Field{id, likes, views, state, created},
			dump:    `SELECT id, ` + likeCount + `, view_count, own_state, ` + createdAt + ` FROM likelock.stored_targets WHERE kind = 'board' ORDER BY id`,
			restore: addTargets("'board'", "like_count", "NULL"),
		},
		{
			Name: "comment", Since: 1, Fields: []Field{id, of(OptionalIDField, "board_id"), likes, {"view_count", CountField, 2, "0"}, state, created},
			dump: `SELECT id, CASE WHEN ` + onBoard + ` THEN parent_id END, ` + likeCount + `, view_count, own_state, ` + createdAt + `
				FROM likelock.stored_targets WHERE kind = 'comment' ORDER BY id`,
			restore: addTargets("'comment'", "like_count", "board_id"),
		},
		{
			Name: "target", Since: 2, Fields: []Field{kind, id, views, state, created},
			dump:    `SELECT kind, id, view_count, own_state, ` + createdAt + ` FROM likelock.stored_targets WHERE NOT ` + builtIn + ` ORDER BY kind, id`,
			fault:   `SELECT format('%s "%s" is a record of type target, and must be of type %1$s', kind, id) FROM record WHERE ` + builtIn,
			restore: addTargets("kind", "0", "NULL"),
		},
		{
			Name: "labels", Since: 2,
			Fields: []Field{kind, id, of(OptionalIDField, "owner"), of(TagsField, "tags"), {"parent", OptionalTargetField, 3, ""}},
			dump: `SELECT kind, id, owner, tags, CASE WHEN NOT ` + onBoard + ` THEN parent_kind || ':' || parent_id END FROM likelock.stored_targets
				WHERE owner IS NOT NULL OR tags <> '{}' OR (parent_id IS NOT NULL AND NOT ` + onBoard + `) ORDER BY kind, id`,
			target: "kind, id",
			restore: `
				UPDATE likelock.stored_targets AS own SET owner = record.owner, tags = record.tags,
					parent_kind = coalesce(split_part(parent, ':', 1), parent_kind),
					parent_id = coalesce(substr(parent, strpos(parent, ':') + 1), parent_id)
				FROM record WHERE own.kind = record.kind AND own.id = record.id`,
		},
		likesOf(string(model.Board)),
		likesOf(string(model.Comment)),
		{
			Name: "reaction", Since: 2,
			Fields: []Field{kind, of(IDField, "target_id"), of(ReactionField, "reaction"), member, of(TimeField, "reacted_at"), timed},
			dump:   `SELECT kind, id, given.*` + fmt.Sprintf(reactions, "true", "NOT "+builtInLike),
			fault: `SELECT format('a like of %s "%s" is a record of type reaction, and must be of type %1$s_like', kind, target_id)
				FROM record WHERE ` + builtInLike,
			target: "kind, target_id", restore: addReactions("kind", "target_id", "reaction", "reacted_at"),
		},
		{
			// Nothing else says when a view was made. The rebuild that follows a restore puts each bucket in its tier.
			Name: "view_bucket", Since: 2, incidental: true, Fields: []Field{kind, id, of(TimeField, "starts_at"), count},
			dump: `
				SELECT kind, id, starts_at, sum(count)::bigint FROM likelock.stored_targets JOIN (
					SELECT target, name, starts_at, count FROM likelock.ranking_buckets
					UNION ALL
					SELECT unnest(targets), unnest(names), date_trunc('minute', unnest(times)), unnest(deltas) FROM likelock.ranking_queue
				) AS parts ON key = target WHERE name = 'views' AND isfinite(starts_at)
				GROUP BY 1, 2, 3 HAVING sum(count) > 0 ORDER BY 1, 2, 3`,
			restore: `
				INSERT INTO likelock.ranking_buckets (target, shard, name, tier, starts_at, count)
				SELECT key, shard, 'views', 1, starts_at, count FROM record, likelock.find(kind, id)`,
		},
		{
			Name: "deletion", Since: 3, incidental: true, Fields: []Field{kind, id, of(TimeField, "deleted_at")},
			dump: `SELECT kind, id, max(deleted_at) FROM likelock.deleted_targets GROUP BY kind, id ORDER BY kind, id`,
			restore: `
				INSERT INTO likelock.deleted_targets (key, shard, kind, id, deleted_at, version, swept_to)
				SELECT likelock.new_key(kind, id), likelock.shard(kind, id), *, 0, NULL FROM record`,
		},
		{
			Name: "void", Since: 3,
			Fields: []Field{
				id, member, of(OptionalIDField, "owner"), of(OptionalTimeField, "since"), of(TextField, "reason"),
				of(IDField, "state"), of(TimeField, "created_at"),
			},
			dump:    `SELECT id, member_id, owner, since, reason, state, created_at FROM likelock.voids ORDER BY id`,
			restore: `INSERT INTO likelock.voids (id, member_id, owner, since, reason, state, created_at) TABLE record`,
		},
		{
			Name: "voided_reaction", Since: 3,
			Fields: []Field{of(IDField, "void_id"), kind, of(IDField, "target_id"), of(ReactionField, "reaction"), of(TimeField, "reacted_at"), timed},
			dump: `
				SELECT voids.id, kind, own.id, reaction, reacted_at, timed FROM likelock.voided_reactions
				JOIN likelock.voids ON voids.key = void JOIN likelock.stored_targets AS own ON own.key = target ORDER BY 1, 2, 3, 4`,
			target: "kind, target_id",
			restore: `
				INSERT INTO likelock.voided_reactions (void, target, shard, reaction, reacted_at, timed)
				SELECT (SELECT key FROM likelock.voids WHERE id = void_id), key, shard, reaction, reacted_at, timed
				FROM record, likelock.find(kind, target_id)`,
		},
		{
			Name: "guest_key", Since: 3, incidental: true, Fields: []Field{of(IDField, "secret")},
			dump:    `SELECT secret FROM likelock.guest_key`,
			restore: `INSERT INTO likelock.guest_key (secret) TABLE record ON CONFLICT (only_row) DO UPDATE SET secret = excluded.secret`,
		},
		plain("ban", 2, "bans", "ORDER BY member_id", member, of(TimeField, "banned_at")),
		plain("search", 1, "searches", "ORDER BY keyword", keyword, count),
		plain("search_bucket", 1, "search_buckets", "ORDER BY keyword, minutes, starts_at",
			keyword, of(CountField, "minutes"), of(TimeField, "starts_at"), count),
		plain("blocked_keyword", 1, "search_blocklist", "ORDER BY keyword", keyword),
		plain("blocked_word", 2, "search_blocked_words", "ORDER BY word", of(KeywordField, "word")),
		plain("search_members", 2, "search_member_counts", "ORDER BY keyword", keyword, of(CountField, "members")),
	}
}

func (t RecordType) columnList() string {
	names := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		names[i] = field.Name
	}
	return strings.Join(names, ", ")
}

// withRecord is a WITH clause that defines record from the statement's parameters: an array of text for each field.
func (t RecordType) withRecord() string {
	casts := map[FieldType]string{
		OptionalIDField: "nullif(%s, '')", OptionalTargetField: "nullif(%s, '')",
		CountField: "%s::bigint", TimeField: "%s::timestamptz", BoolField: "%s::boolean", TagsField: "%s::text[]",
		OptionalTimeField: "nullif(%s, '')::timestamptz", NumberField: "nullif(%s, '')::float8", TextField: "%s::jsonb #>> '{}'",
	}
	values := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		values[i] = fmt.Sprintf(cmp.Or(casts[field.Type], "%s"), fmt.Sprintf("unnest($%d::text[])", i+1))
	}
	return `WITH record(` + t.columnList() + `) AS (SELECT ` + strings.Join(values, ", ") + `) `
}
