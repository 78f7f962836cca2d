// Package backup reads all of likelock's data out of PostgreSQL, and loads it
// back into an empty database. Package service/transfer has the file format.
//
// It is not for other programs to import.
package backup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/likelock/likelock/repository/score"
	"github.com/likelock/likelock/service/model"
)

// Version is the newest version of a backup.
const Version = 2

// ColumnType is what a column of a backup holds.
type ColumnType uint8

// The types of column.
const (
	IDColumn ColumnType = iota
	OptionalIDColumn
	KeywordColumn
	CountColumn
	TimeColumn
	KindColumn
	ReactionColumn
	GroupColumn
	StateColumn
	BoolColumn
	TagsColumn
)

// Column is a column of a table, and a field of its records in a backup.
type Column struct {
	Name string
	Type ColumnType
	// Default is set for a column that version 2 added to a table of version 1.
	// It is the value that a backup of version 1 gives every row.
	Default string
}

// Table is a table that a backup holds.
type Table struct {
	// Record is the type of its records in a backup.
	Record  string
	Columns []Column
	// Since is the first version that has it.
	Since int
	// Statistic says that its rows only tell when things were counted. A store that has
	// nothing else is empty.
	Statistic bool

	name string
	// order is the columns of an index, so that nothing has to be sorted.
	order string
	// filter, unless empty, is a condition that picks the rows of a backup.
	filter string
	// from, unless empty, is a subquery that gives those rows in place of the table.
	from string
}

// Tables lists all that a backup of this version holds, each table before those that refer to it.
func Tables(version int) []Table {
	tables := slices.DeleteFunc(allTables(), func(t Table) bool { return t.Since > version })
	for i := range tables {
		tables[i].Columns = slices.DeleteFunc(tables[i].Columns, func(c Column) bool { return version == 1 && c.Default != "" })
	}
	return tables
}

func allTables() []Table {
	of := func(columnType ColumnType, name string) Column { return Column{Name: name, Type: columnType} }
	var (
		id, member, kind = of(IDColumn, "id"), of(IDColumn, "member_id"), of(KindColumn, "kind")
		likes, views     = of(CountColumn, "like_count"), of(CountColumn, "view_count")
		keyword, count   = of(KeywordColumn, "keyword"), of(CountColumn, "count")
		state            = Column{"state", StateColumn, string(model.Open)}
	)
	likesOf := func(name string) Table {
		return Table{Record: name + "_like", Since: 1, name: name + "_likes", order: name + "_id, liked_at, member_id",
			Columns: []Column{of(IDColumn, name+"_id"), member, of(TimeColumn, "liked_at")}}
	}
	// Every store has the built-in kinds and their likes, so a backup leaves them out.
	return []Table{
		{Record: "kind", Since: 2, name: "kinds", order: "name", filter: "name NOT IN ('board', 'comment')",
			Columns: []Column{of(KindColumn, "name")}},
		{Record: "kind_reaction", Since: 2, name: "kind_reactions", order: "kind, name", filter: "kind NOT IN ('board', 'comment') OR name <> 'like'",
			Columns: []Column{kind, of(ReactionColumn, "name"), of(GroupColumn, "group_name"), of(BoolColumn, "private")}},
		{Record: "board", Since: 1, name: "boards", order: "id",
			Columns: []Column{id, likes, views, state}},
		{Record: "comment", Since: 1, name: "comments", order: "id",
			Columns: []Column{id, of(OptionalIDColumn, "board_id"), likes, {"view_count", CountColumn, "0"}, state}},
		{Record: "target", Since: 2, name: "other_targets", order: "kind, id",
			Columns: []Column{kind, id, views, state}},
		{Record: "labels", Since: 2, name: "target_labels", order: "kind, id",
			Columns: []Column{kind, id, of(OptionalIDColumn, "owner"), of(TagsColumn, "tags")}},
		likesOf(string(model.Board)),
		likesOf(string(model.Comment)),
		// This filter is true of every row. It is the condition of the index.
		{Record: "reaction", Since: 2, name: "other_reactions", order: "kind, target_id, reaction, reacted_at, member_id", filter: "reaction <> ''",
			Columns: []Column{kind, of(IDColumn, "target_id"), of(ReactionColumn, "reaction"), member, of(TimeColumn, "reacted_at")}},
		{Record: "view_bucket", Since: 2, Statistic: true, name: "score_buckets", order: "kind, id, starts_at", from: score.ViewBuckets,
			Columns: []Column{kind, id, of(TimeColumn, "starts_at"), count}},
		{Record: "ban", Since: 2, name: "bans", order: "member_id",
			Columns: []Column{member, of(TimeColumn, "banned_at")}},
		{Record: "search", Since: 1, name: "searches", order: "keyword",
			Columns: []Column{keyword, count}},
		{Record: "search_bucket", Since: 1, name: "search_buckets", order: "keyword, minutes, starts_at",
			Columns: []Column{keyword, of(CountColumn, "minutes"), of(TimeColumn, "starts_at"), count}},
		{Record: "blocked_keyword", Since: 1, name: "search_blocklist", order: "keyword",
			Columns: []Column{keyword}},
		{Record: "blocked_word", Since: 2, name: "search_blocked_words", order: "word",
			Columns: []Column{of(KeywordColumn, "word")}},
		{Record: "search_members", Since: 2, name: "search_member_counts", order: "keyword",
			Columns: []Column{keyword, of(CountColumn, "members")}},
	}
}

// source is the FROM clause that gives the table's rows of a backup.
func (t Table) source() string {
	return "FROM " + cmp.Or(t.from, "likelock."+t.name) + " WHERE " + cmp.Or(t.filter, "true")
}

func (t Table) columnList() string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return strings.Join(names, ", ")
}
