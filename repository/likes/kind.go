package likes

import (
	"strings"

	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// forKind fills in a statement that is written once for all kinds.
//
//	{targets}   the kind's table of targets, without its schema
//	{of_kind}   a condition that picks the kind's rows in that table
//	{key}       that table's key columns; {key_of} and an id give their values
//	{'kind'}    the kind's name as a literal
//	{likes}, {parent}, {version}   a column that only some kinds have, or its zero value
//	{kind}      the bare name, for the table of likes that only a built-in kind has
func forKind(kind model.Kind, statement string) string {
	name := pq.QuoteLiteral(string(kind))
	parts := []string{
		"{targets}", "other_targets", "{of_kind}", "kind = " + name, "{key}", "kind, id", "{key_of}", name + ",",
		"{likes}", "0", "{version}", "0",
	}
	if kind.BuiltIn() {
		parts = []string{
			"{targets}", string(kind) + "s", "{of_kind}", "true", "{key}", "id", "{key_of}", "",
			"{likes}", "like_count", "{version}", "version", "{kind}", string(kind),
		}
	}
	parent := "''"
	if kind == model.Comment {
		parent = "coalesce(board_id, '')"
	}
	parts = append(parts, "{parent}", parent, "{'kind'}", name)
	for i := 0; i < len(parts); i += 2 {
		statement = strings.ReplaceAll(statement, parts[i], parts[i+1])
	}
	return statement
}
