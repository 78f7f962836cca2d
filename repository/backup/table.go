// Package backup reads all of likelock's data out of PostgreSQL, and loads it
// back into an empty database. Package service/transfer has the file format.
//
// It is not for other programs to import.
package backup

import (
	"strings"

	"github.com/likelock/likelock/service/model"
)

// ColumnType is what a column of a backup holds.
type ColumnType uint8

// The types of column.
const (
	IDColumn ColumnType = iota
	OptionalIDColumn
	KeywordColumn
	CountColumn
	TimeColumn
)

// Column is a column of a table, and a field of its records in a backup.
type Column struct {
	Name string
	Type ColumnType
}

// Table is a table of data, as opposed to bookkeeping.
type Table struct {
	// Record is the type of its records in a backup.
	Record  string
	Columns []Column

	name string
	// order is the columns of an index, so that nothing has to be sorted.
	order string
}

// Tables lists all that a backup holds, each table before those that refer to it.
func Tables() []Table {
	likes := func(kind model.Kind) Table {
		name := string(kind)
		return Table{name + "_like", []Column{{name + "_id", IDColumn}, {"member_id", IDColumn}, {"liked_at", TimeColumn}},
			name + "_likes", name + "_id, liked_at, member_id"}
	}
	id, likeCount, keyword, count := Column{"id", IDColumn}, Column{"like_count", CountColumn}, Column{"keyword", KeywordColumn}, Column{"count", CountColumn}
	return []Table{
		{"board", []Column{id, likeCount, {"view_count", CountColumn}}, "boards", "id"},
		{"comment", []Column{id, {"board_id", OptionalIDColumn}, likeCount}, "comments", "id"},
		likes(model.Board),
		likes(model.Comment),
		{"search", []Column{keyword, count}, "searches", "keyword"},
		{"search_bucket", []Column{keyword, {"minutes", CountColumn}, {"starts_at", TimeColumn}, count}, "search_buckets", "keyword, minutes, starts_at"},
		{"blocked_keyword", []Column{keyword}, "search_blocklist", "keyword"},
	}
}

func (t Table) columnList() string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return strings.Join(names, ", ")
}
