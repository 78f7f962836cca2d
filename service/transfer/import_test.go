package transfer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/service/transfer/table"
)

// readColumn checks a table that has one row for each of values, in a column of that header beside ids of the header id.
func readColumn(t *testing.T, kind Kind, id, header string, values []string, where ...string) (*Table, error) {
	t.Helper()
	text := id + ";member_id;" + header + "\n"
	for i, value := range values {
		text += "1;" + string(rune('a'+i)) + ";" + value + "\n"
	}
	kind.Columns[kind.id].Header = id
	var options Options
	for _, text := range where {
		condition, err := table.ParseCondition(text)
		require.NoError(t, err)
		options.Where = append(options.Where, condition)
	}
	checked, err := ReadTable(strings.NewReader(text), kind, options)
	if err == nil {
		t.Cleanup(checked.Close)
	}
	return checked, err
}

func TestAColumnThatShowsRowsAreNotLikesIsRefusedWithAdviceThatWorks(t *testing.T) {
	t.Parallel()
	// In each case the second row of three is no like.
	for _, c := range [][4]string{
		{"post_id", "deleted_at", "|2024-03-02 08:00:00 +1000|NULL", "deleted_at="},
		{"post_id", "Discarded At", "NaT|02.03.2024|NaT", "Discarded At="},
		{"post_id", "likes.deletedAt", "0|1709287200|0", "likes.deletedAt=0"},
		{"post_id", "deleted_at", "0000-00-00 00:00:00|2024-03-02|", "deleted_at="},
		{"post_id", "deleted_at", "1970-01-01|2024-03-02|1970-01-01", "deleted_at=1970-01-01"},
		{"post_id", "is_deleted", "f|t|FALSE", "is_deleted=f"},
		{"post_id", "DEL_YN", "N|Y|n", "DEL_YN=N"},
		{"post_id", "is_active", "True|False|True", "is_active=True"},
		{"post_id", "liked", "1|0|1", "liked=1"},
		{"post_id", "vote_flag", "t|f|t", "vote_flag=t"},
		{"post_id", "is_dislike", "0|1|0", "is_dislike=0"},
		{"post_id", "score", "1|-1.0|+1.0", "score=1"},
		{"post_id", "score", "1|−1|１", "score=1"},
		{"post_id", "score", "1|-1E+00|1E+00", "score=1"},
		{"post_id", "value", "1|0|1", "value=1"},
		{"post_id", "vote_weight", "2|-2|5", "vote_weight!=-2"},
		{"post_id", "vote_type", "1|-1|1", "vote_type=1"},
		{"post_id", "VoteTypeId", "2|3|2", "VoteTypeId=2"},
		{"post_id", "status", "like|unlike|Like", "status=like"},
		{"post_id", "status", "pending|DELETED|approved", "status!=DELETED"},
		{"post_id", "like_status", "1|0|1", "like_status=1"},
		{"post_id", "vote_type", "UP_VOTE|down-vote|UP_VOTE", "vote_type=UP_VOTE"},
		{"post_id", "action", "like|bookmark|like", "action=like"},
		{"post_id", "type", "post|comment|post", "type=post"},
		{"post_id", "comment_id", "|7|", "comment_id="},
		{"board_id", "votable_type", "Post|Photo|Post", "votable_type=Post"},
		{"likeable_id", "likeable_type", `App\Models\Post|App\Models\Comment|App\Models\Post`, `likeable_type=App\Models\Post`},
		{"object_id", "content_type", "7|9|7", "content_type=7"},
		{"on", "onModel", "Post|Product|Post", "onModel=Post"},
	} {
		id, header, values, where := c[0], c[1], strings.Split(c[2], "|"), c[3]
		_, err := readColumn(t, likesOf("board"), id, header, values)
		if assert.ErrorContains(t, err, "line 3: the column "+header+" holds", c) {
			advice := strings.ReplaceAll(err.Error(), "'", "")
			assert.Contains(t, advice, "as with --where "+where+", or give --ignore-column "+header)
		}
		checked, err := readColumn(t, likesOf("board"), id, header, values, where)
		if assert.NoError(t, err, c) {
			assert.Equal(t, "skipped: 0, filtered: 1, merged: 0, ignored columns: none\nrows: 2, duplicates: 0, likes: 2, boards: 1", checked.String(), c)
		}
	}
}

func TestAColumnThatOnlyLooksAlikeIsListedAndIgnored(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{"deleted_at", `|NULL|\N`}, {"deleted_at", "0001-01-01 00:00:00|9999-12-31|"}, {"deleted", "false|0|no"},
		{"user_deleted_at", "|2024-03-02|"}, {"updated_at", "|2024-03-02|"}, {"active", "1|1|1"}, {"likes", "0|1|17"}, {"like", "0|1|17"},
		{"score", "1|1|1"}, {"score", "0|0|0"}, {"score", "-1|12|250"}, {"score", "0|0.87|1"}, {"votes", "-1|3|1"}, {"vote_score", "-1|3|1"}, {"rating", "1|3|5"}, {"weight", "1|2|1"},
		{"status", "active|active|active"}, {"status", "like|liked|"}, {"status", "published|draft|deleted"}, {"status", "sent|read|sent"},
		{"state", "CA|NY|NA"}, {"type", "like|like|like"}, {"direction", "ltr|rtl|ltr"},
		{"user_type", "admin|member|guest"}, {"post_type", "photo|video|photo"}, {"content_type", "image/png|text/html|"},
		{"votable_type", "Post|post|"}, {"comment_id", "||0"}, {"note", "unlike|-1|deleted"},
	} {
		checked, err := readColumn(t, likesOf("board"), "post_id", c[0], strings.Split(c[1], "|"))
		if assert.NoError(t, err, c) {
			assert.Contains(t, checked.String(), "ignored columns: "+c[0]+"\nrows: 3,")
		}
	}
}

func TestAConditionThatLeavesSuchRowsDoesNotSettleTheColumn(t *testing.T) {
	t.Parallel()
	values := []string{"like", "unlike", "dislike", "liked"}
	_, err := readColumn(t, likesOf("board"), "post_id", "status", values, "status!=unlike")
	assert.ErrorContains(t, err, `line 4: the column status holds "dislike"`)
	for _, where := range [][]string{{"status!=unlike", "status!=dislike"}, {"status=like", "Status=LIKED"}, {"member_id!=b", "member_id!=c", "member_id!=A"}} {
		checked, err := readColumn(t, likesOf("board"), "post_id", "status", values, where...)
		require.NoError(t, err, where)
		assert.EqualValues(t, 2, checked.rows, where)
	}
}

func TestTheAdviceFollowsWhatIsImported(t *testing.T) {
	t.Parallel()
	votes := func(reaction string) Kind {
		kind := Kinds()["reactions"]
		kind.Columns[0].Value, kind.Columns[3].Value = "answer", reaction
		return kind
	}
	for _, c := range []struct {
		kind                 Kind
		header, values, want string
	}{
		{likesOf("board"), "votable_type", "Comment|Post", "--where votable_type=Post,"},
		{likesOf("comment"), "votable_type", "Post|Photo|Comment", "--where votable_type=Comment,"},
		{Kinds()["boards"], "viewable_type", "Post|Photo", "--where viewable_type=Post,"},
		{votes("up"), "votable_type", "Question|Answer", "--where votable_type=Answer,"},
		{votes("up"), "score", "1|-1", "--where score=1,"},
		{votes("down"), "score", "1|0|-1", "--where score=-1,"},
		{votes("down"), "score", "-1|-1", ""},
		{votes("love"), "action", "love|share", "--where action=love,"},
		{votes("love"), "action", "like|love", "--where action=love,"},
	} {
		_, err := readColumn(t, c.kind, "thing", c.header, strings.Split(c.values, "|"))
		if c.want == "" {
			assert.NoError(t, err, c.header)
		} else {
			assert.ErrorContains(t, err, c.want, c.values)
		}
	}
}
