package transfer

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/service/transfer/table"
)

// readFile checks a table whose rows are between slashes. Each of flags is a
// condition, -HEADER to ignore a column, NAME:VALUE to set one, or one of sum, highest and literal.
func readFile(t *testing.T, kindName, rows string, flags ...string) (*Table, error) {
	t.Helper()
	kind := Kinds()[kindName]
	var options Options
	for _, flag := range flags {
		name, value, sets := strings.Cut(flag, ":")
		switch {
		case flag == "sum":
			options.Sum = true
		case flag == "highest":
			options.Highest = true
		case flag == "literal":
			options.LiteralIDs = true
		case flag[0] == '-':
			options.Ignore = append(options.Ignore, flag[1:])
		case sets:
			for i := range kind.Columns {
				if kind.Columns[i].Name == name {
					kind.Columns[i].Value = value
				}
			}
		default:
			condition, err := table.ParseCondition(flag)
			require.NoError(t, err)
			options.Where = append(options.Where, condition)
		}
	}
	checked, err := ReadTable(strings.NewReader(strings.ReplaceAll(rows, " / ", "\n")+"\n"), kind, options)
	if err == nil {
		t.Cleanup(checked.Close)
	}
	return checked, err
}

// loaded gives what a table would store: the member of each reaction, or else each id with its count.
func loaded(t *testing.T, kindName, rows string, flags ...string) string {
	t.Helper()
	checked, err := readFile(t, kindName, rows, flags...)
	if err != nil {
		return err.Error()
	}
	var items []string
	for e, err := range checked.entries() {
		require.NoError(t, err)
		if checked.kind.reactions {
			items = append(items, e.text)
		} else {
			items = append(items, fmt.Sprintf("%s:%d", e.id, -e.rank))
		}
	}
	return strings.Join(items, " ")
}

// refusal is a file that is refused under flags, and gives want once settle is added.
type refusal struct{ kind, rows, flags, message, settle, want string }

func (c refusal) check(t *testing.T) {
	t.Helper()
	_, err := readFile(t, c.kind, c.rows, strings.Fields(c.flags)...)
	if assert.Error(t, err, c.rows) {
		assert.Regexp(t, c.message, err.Error(), c.rows)
	}
	assert.Equal(t, c.want, loaded(t, c.kind, c.rows, strings.Fields(c.flags+" "+c.settle)...), c.rows)
}

// reactionTables are the ways to import reactions. Each has its headers up to the id, and the cells before that.
var reactionTables = []struct{ kind, flags, header, start string }{
	{"board-likes", "", "board_id", ""},
	{"comment-likes", "", "comment_id", ""},
	{"reactions", "kind:photo", "target_id", ""},
	{"reactions", "", "kind,reaction,target_id", "photo,like,"},
}

func TestAKindOfActionThatVariesWithinATargetRefusesTheFile(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"post_action_type_id", "2", "8"}, {"PostActionTypeId", "2", "8"}, {"category", "like", "shelf"},
		{"rating_action", "a", "b"}, {"Like Type", "1", "2"}, {"likes.type", "web", "app"}, {"event_name", "x", "y"},
		{"emoji", "❤️", "🔖"}, {"user_action", "", "flag"}, {"reaction_id", "1", "6"},
	} {
		for _, in := range reactionTables {
			header, like, other := c[0], c[1], c[2]
			// The rows of one target are apart, and the first that varies is not the first of the file.
			rows := fmt.Sprintf("%s,member_id,%s / @1,a,%[3]s / @2,b,%[3]s / @3,c,%[3]s / @2,d,%s", in.header, header, like, other)
			rows = strings.ReplaceAll(rows, "@", in.start)
			message := fmt.Sprintf(`line 5: the column %s holds .*--where '?%[1]s=%s'?, or give --ignore-column`, header, like)
			folded := table.Fold(header)
			refusal{in.kind, rows, in.flags, message, folded + "=" + like, "a b c"}.check(t)
			refusal{in.kind, rows, in.flags, message, "-" + folded, "a b d c"}.check(t)
		}
	}
}

func TestOrdinaryColumnsLoadInEveryTableOfReactions(t *testing.T) {
	t.Parallel()
	// Rows a and b are of one target, and row c of another.
	for _, c := range [][4]string{
		{"category", "news", "News", "sport"}, {"type", "1", "1.0", "2"}, {"post_id", "7", "7", "8"},
		{"accepted_answer_id", "7", "7", ""}, {"user_type", "admin", "guest", ""}, {"device_category", "tv", "pc", ""},
		{"transaction_type", "x", "y", ""}, {"faction", "red", "blue", ""}, {"session_id", "", "s1", "s1"},
		{"last_action", "2024-03-01", "2024-03-02", ""}, {"reaction_id", "1", "2", "3"}, {"message_id", "x", "y", "z"},
	} {
		for _, in := range reactionTables {
			rows := fmt.Sprintf("%s,member_id,%s / @1,a,%s / @1,b,%s / @2,c,%s", in.header, c[0], c[1], c[2], c[3])
			rows = strings.ReplaceAll(rows, "@", in.start)
			assert.Equal(t, "a b c", loaded(t, in.kind, rows, strings.Fields(in.flags)...), rows)
		}
	}
	// These columns only repeat what each row's own kind and reaction say.
	assert.Equal(t, "d a b c", loaded(t, "reactions", "kind,target_id,member_id,reaction,vote_type,score,target_type,comment_id / "+
		"post,1,a,up,2,1,Post, / post,1,b,down,3,-1,Post, / post,1,c,sad,4,-1,Post, / comment,1,d,up,2,1,Comment,1"))
}

func TestATableOfPostsLoadsWithItsOwnCategoryStatusAndScore(t *testing.T) {
	t.Parallel()
	const rows = "kind,id,view_count,category,status,score,content_type / " +
		"post,1,5,news,published,-1,text / post,1,5,sport,published,-1,text / post,2,7,like,deleted,1,video"
	assert.Equal(t, "1:5 2:7", loaded(t, "targets", rows))
	assert.Equal(t, "1:5 2:7", loaded(t, "boards", rows))
}

func TestRowsAboutSomethingElseAreRefusedForEveryKindOfTarget(t *testing.T) {
	t.Parallel()
	for _, c := range []refusal{
		{"reactions", "target_id,member_id,comment_id / 1,a, / 2,b,7", "kind:post", "", "comment_id=", ""},
		{"reactions", "kind,target_id,member_id,comment_id / post,1,a, / post,2,b,7", "", "", "comment_id=", ""},
		{"reactions", "target_id,member_id,answer_id / 1,a, / 1,b,7", "kind:question", "", "answer_id=", ""},
		{"comment-likes", "comment_id,member_id,reply_id / 1,a, / 2,b,7", "", "", "reply_id=", ""},
		{"board-likes", "board_id,member_id,post_comment_id / 1,a,0 / 1,b,7", "", "", "post_comment_id=0", ""},
		{"reactions", "kind,target_id,member_id,target_type / post,1,a,Post / post,2,b,Photo", "", "", "target_type=Post", ""},
		{"reactions", "target_id,member_id,reaction,score / 1,a,like,1 / 2,b,like,-1", "kind:post", "", "score=1", ""},
		{"board-likes", "board_id,member_id,rating_action / 1,a,like / 2,b,dislike", "", "", "rating_action=like", ""},
	} {
		c.message, c.want = "line 3: the column .*--where "+c.settle+",", "a"
		c.check(t)
	}
	// A condition on the score alone would also leave out the down votes.
	refusal{"reactions", "target_id,member_id,reaction,score / 1,a,up,1 / 1,b,up,-1 / 1,c,down,-1", "kind:post",
		"line 3: .*--where reaction=up --where score=1 ", "reaction=up score=1", "a"}.check(t)
}

func TestADeletedPostIsNotImported(t *testing.T) {
	t.Parallel()
	const rows = "id,view_count,deleted_at / 1,5, / 2,7,2024-03-02"
	refusal{"boards", rows, "", "line 3: .*--where deleted_at=,", "deleted_at=", "1:5"}.check(t)
}

func TestGuestsWhoShareAPlaceholderAreNotOneMember(t *testing.T) {
	t.Parallel()
	for _, in := range reactionTables {
		for _, id := range []string{"0", "-1", "00000000-0000-0000-0000-000000000000"} {
			fill := strings.NewReplacer("@", in.start, "#", id).Replace
			rows := fill(in.header + ",member_id,ip / @1,#,x / @1,a,y / @1,#,z")
			message := "line 4: the column member_id holds .* line 2.*--where 'member_id!=" + id + "'.*--literal-ids"
			refusal{in.kind, rows, in.flags, message, "member_id!=" + id, "a"}.check(t)
			refusal{in.kind, rows, in.flags, message, "literal", id + " a"}.check(t)

			once := fill(in.header + ",member_id,ip / @1,#,x / @2,#,y / @1,#,x / @2,a,y / @2,a,z")
			assert.Equal(t, id+" "+id+" a", loaded(t, in.kind, once, strings.Fields(in.flags)...))
		}
	}
	const votes = "kind,target_id,member_id,reaction,ip / post,1,0,up,x / "
	assert.Equal(t, "0 0", loaded(t, "reactions", votes+"post,1,0,like,x"))
	assert.Contains(t, loaded(t, "reactions", votes+"post,1,0,down,y"), "different guests")
}

func TestCountsOfOneThingAreCombinedOnlyAsAsked(t *testing.T) {
	t.Parallel()
	const (
		days    = "id,day,view_count / 1,2024-03-01,3 / 1,2024-03-02,4"
		periods = "id,type,period,view_count / 1,0,20240301,3 / 1,0,20240302,4 / 1,2,202403,7 / 1,3,2024,7"
	)
	for _, c := range []refusal{
		{"boards", days, "", `line \d: .*view_count .*4 and 3.*--repeated sum.*--repeated highest`, "sum", "1:7"},
		{"boards", days, "", "", "highest", "1:4"},
		{"targets", days, "kind:post", "--repeated sum", "sum", "1:7"},
		{"searches", "keyword,count / tea,3 / Tea,4", "", "--repeated sum", "sum", "tea:7"},
		{"searches", "keyword / tea / Tea", "count:1", "--repeated sum", "sum", "tea:2"},
		{"boards", periods, "sum", "line 4: the column type .*--where type=0,", "type=0", "1:7"},
		{"boards", days + " / 1,Total,7", "sum", "line 4: the column day .*--where 'day!=Total'", "day!=Total", "1:7"},
	} {
		c.check(t)
	}
	assert.Equal(t, "1:7", loaded(t, "boards", "id,device_type,category,view_count / 1,tv,news,3 / 1,pc,news,4", "sum"))
}

func TestATotalWithoutAnIDIsSkipped(t *testing.T) {
	t.Parallel()
	for kind, rows := range map[string]string{
		"boards":   `# Pages / id,view_count / ,"1,500",Grand total / a,"1,200" / b,300`,
		"targets":  "kind,id,view_count / post,a,1200 / post,b,300 / Total,,1500",
		"searches": "rank,keyword,count / 1,a,1200 / 2,b,300 / 합계,,1500",
	} {
		assert.Equal(t, "a:1200 b:300", loaded(t, kind, rows), kind)
	}
	assert.Contains(t, loaded(t, "boards", "id,view_count / ,5"), "line 2: id: the board id is empty")
	assert.Contains(t, loaded(t, "board-likes", "board_id,member_id / ,Sum"), "line 2: board_id: the board id is empty")
}

func TestCreatedAtIsTheTimeUnlessAnotherIsGiven(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ kind, rows, flags, want string }{
		{"board-likes", "board_id,member_id,created_at / 1,a,2024-03-01", "", "2024-03-01"},
		{"reactions", "target_id,member_id,createdAt / 1,a,2024-03-01", "kind:post", "2024-03-01"},
		{"board-likes", "board_id,member_id,created_at,liked_at / 1,a,2024-03-01,2024-04-01", "", "2024-04-01"},
		{"board-likes", "board_id,member_id,created_at / 1,a,2024-03-01", "liked_at:2020-01-01", "2020-01-01"},
		{"board-likes", "board_id,member_id,created_at / 1,a,2024-03-01", "-created_at", ""},
	} {
		checked, err := readFile(t, c.kind, c.rows, strings.Fields(c.flags)...)
		require.NoError(t, err, c)
		var days []string
		for e, err := range checked.entries() {
			require.NoError(t, err)
			if e.rank == lastRank {
				days = append(days, "none")
			} else {
				days = append(days, time.UnixMicro(e.rank).UTC().Format(time.DateOnly))
			}
		}
		assert.Equal(t, []string{cmp.Or(c.want, "none")}, days, c)
	}
	const unreadable = "board_id,member_id,created_at / 1,a,soon"
	refusal{"board-likes", unreadable, "", "--ignore-column created_at", "-created_at", "a"}.check(t)
}

func TestALikeThatALaterRowTakesBackIsNotLetInByACondition(t *testing.T) {
	t.Parallel()
	const header = "board_id,member_id,action,created_at / "
	for _, rows := range []string{
		"1,a,like, / 1,b,like, / 1,a,unlike,",
		"1,a,like, / 1,b,like, / 1,a,dislike,",
		"1,b,like,2024-03-03 / 1,a,like,2024-03-02 / 1,a,unlike,2024-03-04 / 1,a,like,2024-03-01",
	} {
		refusal{"board-likes", header + rows, "action=like", "line 4: .*take back", "-action", "a b"}.check(t)
	}
	assert.Contains(t, loaded(t, "board-likes", header+"1,a,like, / 1,a,unlike,", "action!=unlike"), "take back")
	const named = "kind,target_id,member_id,reaction / post,1,a,like / post,1,a,unlike"
	refusal{"reactions", named, "reaction=like", "line 3: .*take back", "-reaction", "a"}.check(t)
	for _, rows := range []string{
		"1,a,like, / 1,a,unlike, / 1,a,like,",
		"1,a,like,2024-03-03 / 1,a,unlike,2024-03-02",
		"1,a,like, / 1,a,share, / 2,a,unlike, / 1,b,unlike,",
	} {
		assert.Equal(t, "a", loaded(t, "board-likes", header+rows, "action=like"), rows)
	}
}
