//go:build slow

package transfer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestAFileThatWouldGiveWrongLikesIsRefusedUntilAFlagSettlesIt(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	run(t, stores, "migrate")
	db := stores.DB(t)
	// Each case likes a board of its own, whose id stands where the file has @.
	for i, c := range []struct{ file, flags, refusal, settle, members string }{
		{"board_id,member_id,deleted_at\n@,a,\n@,b,2024-05-06 07:00:00\n@,c,\n", "", `line 3: the column deleted_at .*--where deleted_at=,`, "--where=deleted_at=", "a c"},
		{"board_id,member_id,score\n@,a,1\n@,b,-1\n@,c,1\n", "", `line 3: the column score .*--where score=1,`, "--where=score=1", "a c"},
		{"board_id,member_id,score\n@,a,1\n@,b,-1\n@,c,1\n", "", `--ignore-column score`, "--ignore-column=score", "a b c"},
		{"board_id,member_id,status\n@,a,like\n@,b,unlike\n@,c,like\n", "", `line 3: the column status`, "--where=status!=unlike", "a c"},
		{"votable_type,votable_id,member_id\nPost,@,a\nComment,@,b\nPost,@,c\n", "--column=board_id=votable_id", `line 3: the column votable_type`, "--where=votable_type=Post", "a c"},
		{"board_id,member_id,like_type\n@,a,1\n@,b,2\n@,c,1\n", "", `line 3: the column like_type .*--where like_type=1,`, "--where=like_type=1", "a c"},
		{"board_id,user_id,ip\n@,0,x\n@,0,y\n@,a,z\n", "--column=member_id=user_id", `line 3: the column user_id .*user_id!=0`, "--where=user_id!=0", "a"},
		{"board_id\tmember_id\tnote\n@\ta\t\"one\n@\tb\t\\N\n@\tc\ttwo\"\n@\td\tthree\n", "", `line 2: .*--format text`, "--format=text", "a b c d"},
		{"board_id\tmember_id\tnote\n@\ta\t\"one\n@\tb\ttwo\"\n", "", `--format csv`, "--format=csv", "a"},
		{"board_id\tmember_id\n@\tcorp\\\\ann\n", "", `line 2: .*--format text`, "--format=text", `corp\ann`},
		{"1\t2\t@\n7\t2\t@\n8\t2\t@\n", "--column=member_id=1 --column=board_id=3", `--no-header`, "--no-header", "1 7 8"},
		{"1\t2\n7\t2\n8\t2\n", "--column=member_id=1 --column=board_id=2", `line 1: .*row of data.*--no-header`, "--no-header", "1 7 8"},
		{"post_id,user_id\n@,a\n", "--no-header --column=board_id=1 --column=member_id=2", `line 1: .*looks like a header`, "--where=1!=post_id", "a"},
		{",0,1\n0,@,a\n", "--column=board_id=0", `--column member_id=`, "--column=member_id=1", "a"},
		{"board_id,member_id\n@,a\n@,None\n@,NaN\n@,\n", "", `line 3: member_id: "None" .*--where member_id!=`, "--where=member_id!=", "a"},
		{"board_id,member_id,liked_at\n@,a,1714970000\n@,b,17149", "--date-format=unix", `line 3: liked_at: "17149" is in 1970`, "--ignore-column=liked_at", "a b"},
		{"board_id,member_id\nother,a\n", "--set=board_id=@", `--set: the file has a column "board_id"`, "--ignore-column=board_id", "a"},
	} {
		board := fmt.Sprint("b", i)
		if !strings.Contains(c.file+c.flags, "@") {
			board = "2"
		}
		fill := strings.NewReplacer("@", board).Replace
		args := append([]string{"import", "board-likes", save(t, fill(c.file))}, strings.Fields(fill(c.flags))...)
		members := func() (list string) {
			require.NoError(t, db.Get(&list, `SELECT coalesce(string_agg(member_id, ' ' ORDER BY member_id), '') FROM likelock.board_likes WHERE board_id = $1`, board))
			return list
		}
		result := stores.Command(t, args...)
		assert.Equal(t, 1, result.Status, c.file)
		assert.Regexp(t, c.refusal, result.Stderr)
		assert.Empty(t, members(), c.file)
		run(t, stores, append(args, c.settle)...)
		assert.Equal(t, c.members, members(), c.file)
	}
	file := save(t, "board_id,member_id\n1,a\n")
	for _, flag := range []string{"--where=scor=1", "--ignore-column=scor"} {
		assert.Contains(t, stores.Command(t, "import", "board-likes", file, flag).Stderr, "no column is headed scor")
	}
}

func TestVotesBecomeReactionsAndTheSummarySaysWhatWasNotUsed(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores)
	defineVotes(server.Client, "answer")
	args := []string{"import", "reactions", "--set=kind=answer", save(t, "Votes\nid,target_id,member_id,score\n1,5,ann,1\n2,5,bob,-1\n,,,\n3,5,cy,1\n4,5,cy,1\n")}
	result := stores.Command(t, append(args, "--where=score=1", "--set=reaction=up")...)
	assert.Equal(t, "skipped: 2, filtered: 1, merged: 1, ignored columns: id\n"+
		"rows: 3, duplicates: 1, reactions: 2, targets: 1, new: 2, superseded: 0, conflicts: 0\n", result.Stdout)
	assert.Contains(t, result.Stderr, "2 of the reactions have no time, so they count in the totals of all time")

	result = stores.Command(t, append(args, "--where=score=-1", "--set=reaction=down", "--set=reacted_at=2020-01-01")...)
	assert.Empty(t, result.Stderr)
	assert.Equal(t, map[string]int{"up": 2, "down": 1, "like": 0}, read(server.Client, "answer/5").Reactions)
}

func TestSeveralViewCountsAreSummedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores)
	file := save(t, "id,day,view_count\n1,2024-05-06,30\n1,2024-05-07,45\n2,2024-05-06,7\n2,2024-05-07,\n")
	assert.Regexp(t, `nothing was imported(?s:.*) as 45 and 30; give --repeated sum`, stores.Command(t, "import", "boards", file).Stderr)
	server.Get("/api/v1/boards/2").Expect(404)
	run(t, stores, "import", "boards", file, "--repeated=highest")
	assert.Equal(t, 45, server.Read(apptest.Board("1")).ViewCount)
	for range 2 {
		assert.Empty(t, stores.Command(t, "import", "boards", file, "--repeated=sum").Stderr)
		assert.Equal(t, 75, server.Read(apptest.Board("1")).ViewCount)
	}
	for rows, want := range map[string]string{"board,1,go,7\nboard,1,sql,7": "may repeat one count", "board,1,,1000000000000000\nboard,1,,1": "add up to more"} {
		assert.Contains(t, stores.Command(t, "import", "targets", "--repeated=sum", save(t, "kind,id,tags,view_count\n"+rows)).Stderr, want)
	}
}

func TestImportedSearchesRaiseOnlyTheTotalsOfAllTime(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, "--flush-interval=1h")
	ranking := func(window string) string {
		return fmt.Sprint(apptest.JSON[struct {
			Items []struct {
				Keyword string
				Count   int
			}
		}](server.Get("/api/v1/rankings/searches?limit=3&window=" + window)).Items)
	}
	for _, keyword := range []string{"tea", "tea", "tea", "coffee"} {
		server.Do("POST", "/api/v1/searches", map[string]string{"keyword": keyword}).Expect(200)
	}
	server.Do("PUT", "/api/v1/searches/blocklist?keyword=spam", nil).Expect(204)
	assert.Equal(t, "[{tea 3} {coffee 1}]", ranking("all"))

	table := "keyword,count\nCoffee,10\nＣＯＦＦＥＥ ,5\ntea,2\nspam,99\nnull,4\nnever,0\n"
	for i := range 5000 { // more than one transaction
		table += fmt.Sprintf("word %d,1\n", i)
	}
	args := []string{"import", "searches", "--repeated=sum", save(t, table)}
	assert.Equal(t, "rows: 5006, duplicates: 1, keywords: 5005, totals raised: 5003\n", run(t, stores, args...))
	assert.Contains(t, run(t, stores, args...), "totals raised: 0")
	assert.Eventually(t, func() bool { return ranking("all") == "[{coffee 15} {null 4} {tea 3}]" }, apptest.Patience, apptest.Patience/500)
	assert.Equal(t, "[{tea 3} {coffee 1}]", ranking("24h"))

	for row, want := range map[string]string{
		"Total,5": "row of totals", "NULL,5": "missing value", ",5": "keyword is empty", "tea,": "not a whole number", strings.Repeat("a", 101) + ",1": "the limit is 100",
	} {
		assert.Regexp(t, "line 2: .*"+want, stores.Command(t, "import", "searches", save(t, "keyword,count\n"+row)).Stderr)
	}
	log := save(t, "keyword\nmilk\nMilk\n")
	assert.Contains(t, stores.Command(t, "import", "searches", "--set=count=1", log).Stderr, "--repeated sum")
	run(t, stores, "import", "searches", "--set=count=1", "--repeated=sum", log)
	assert.JSONEq(t, `{"keyword":"milk","count":2}`, string(server.Get("/api/v1/searches?keyword=milk").Body))
}
