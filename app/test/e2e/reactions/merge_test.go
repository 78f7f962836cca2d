package reactions_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestAMergeOfMembersKeepsTheEarlierTimeAndTheVoteOfInto(t *testing.T) {
	inBothModes(t, func(t *testing.T, stores apptest.Stores, one, two apptest.Client) {
		call(one, "PUT /changes", `{"retention":"1h"}`).Expect(204)
		call(one, "PUT /kinds/answer", `{"reactions":{"up":{"group":"vote","self":false},"down":{"group":"vote"},"bookmark":{"private":true}}}`).Expect(201)
		for target, owner := range map[string]string{"board/1": "cy", "board/2": "dee", "answer/1": "old", "answer/2": "anna"} {
			call(one, "PUT /targets/"+target, map[string]string{"owner": owner}).Expect(201)
		}
		writeAll(one, "old react board:1 like "+longAgo, "anna react board:1", "old react board:2",
			"old react answer:1 down", "anna react answer:1 up", "old react answer:2 up", "old react answer:2 bookmark")
		call(one, "PUT /voids/v", `{"member_id":"old","owner":"dee"}`).Expect(201)
		call(one, "PUT /targets/answer/2", `{"state":"locked"}`).Expect(200)
		call(one, "PUT /members/old/ban").Expect(204)

		call(two, "POST /members/old/merge", `{"into":"anna"}`).Expect(204)
		call(one, "POST /members/old/merge", `{"into":"anna"}`).Expect(204)
		assert.Equal(t, "true 0 0 0", fields(call(one, "GET /members/old"), "banned", "reactions", "targets", "voids"))
		assert.Equal(t, "false 4 2 1", fields(call(one, "GET /members/anna"), "banned", "reactions", "targets", "voids"))
		assert.Equal(t, apptest.LikeState{Liked: true, LikeCount: 1}, one.Liked(apptest.Board("1"), "anna"))
		assert.Equal(t, []string{"anna " + longAgo}, column(one, "/boards/1/likes?", "member_id", "liked_at"))
		assert.Equal(t, []string{"anna up"}, column(one, "/targets/answer/1/reactions?", "member_id", "reaction"))
		call(one, "DELETE /voids/v").Expect(204)
		assert.True(t, two.Liked(apptest.Board("2"), "anna").Liked)
		assert.Positive(t, checkFeed(t, stores, one)["merge"])
	})
}

func TestAMergeOfTargetsMovesEverythingOnce(t *testing.T) {
	inBothModes(t, func(t *testing.T, stores apptest.Stores, one, two apptest.Client) {
		call(one, "PUT /changes", `{"retention":"1h"}`).Expect(204)
		call(one, "PUT /kinds/board", answerKind).Expect(200)
		call(one, "PUT /targets/board/top").Expect(201)
		call(one, "PUT /targets/board/5", `{"owner":"cy","tags":["go"],"parent":"board:top","created_at":"`+longAgo+`"}`).Expect(201)
		call(one, "PUT /targets/comment/7", `{"parent":"board:5"}`).Expect(201)
		call(one, "PUT /targets/board/6").Expect(201)
		writes := []string{
			"ann react board:5 like " + longAgo, "ann react board:6", "ann react board:5 up", "ann react board:6 down",
			"spam react board:5", "ann view board:5", "bob view board:5", "ann view board:6", "ann react comment:7",
		}
		for i := range 600 {
			writes = append(writes, strconv.Itoa(i)+" react board:5")
		}
		writeAll(one, writes...)
		call(one, "PUT /voids/v", `{"member_id":"spam"}`).Expect(201)
		call(one, "PUT /targets/board/5", `{"state":"locked"}`).Expect(200)

		call(one, "POST /targets/board/top/merge", `{"into":"5"}`).Problem(409, "parent_conflict")
		call(one, "POST /targets/board/5/merge", `{"into":"comment:7"}`).Problem(400, "invalid_request")
		shown := []string{"state", "own_state", "owner", "tags", "parent", "created_at", "view_count", "reactions"}
		before := fields(call(one, "GET /targets/board/5"), shown...)
		call(two, "POST /targets/board/5/merge", `{"into":"renamed"}`).Expect(204)
		assert.Equal(t, before, fields(call(one, "GET /targets/board/renamed"), shown...))
		assert.Equal(t, "board:renamed locked", fields(call(one, "GET /targets/comment/7"), "parent", "state"))

		for range 2 {
			call(two, "POST /targets/board/renamed/merge", `{"into":6}`).Expect(204)
		}
		call(one, "GET /boards/renamed").Problem(404, "board_not_found")
		call(one, "DELETE /voids/v").Expect(204)
		assert.Equal(t, "open 3 map[bookmark:0 down:1 like:602 love:0 up:0]", fields(call(one, "GET /targets/board/6"), "state", "view_count", "reactions"))
		assert.Equal(t, apptest.Counts{ID: "7", BoardID: "6", LikeCount: 1}, one.Read(apptest.Comment("7")))
		assert.Equal(t, []string{longAgo}, column(one, "/members/ann/reactions?kind=board&reaction=like&", "reacted_at"))
		checkFeed(t, stores, one)
		apptest.AwaitRankings(t, stores.DB(t), apptest.Patience)
		assert.Equal(t, []string{"6 3"}, items(call(one, "GET /rankings/targets?by=views&window=1h"), "id", "count"))
		assert.Equal(t, []string{"6 3"}, items(call(one, "GET /rankings/targets?by=views&window=all"), "id", "count"))
		assert.Equal(t, []string{"6 601"}, items(call(one, "GET /rankings/targets?window=1h"), "id", "count"))
	})
}

func TestAMergeThatWouldMakeTooLongAChainChangesNothing(t *testing.T) {
	_, one, _ := serveTwo(t)
	for _, link := range [][2]string{{"a", ""}, {"b", "a"}, {"c", "b"}, {"x", ""}, {"y", "x"}, {"z", "y"}} {
		call(one, "PUT /targets/board/"+link[0], map[string]any{"parent": map[bool]any{true: "board:" + link[1]}[link[1] != ""]}).Expect(201)
	}
	one.Like(apptest.Board("x"), "ann")
	call(one, "POST /targets/board/x/merge", `{"into":"c"}`).Problem(409, "parent_conflict")
	assert.Equal(t, 1, one.Read(apptest.Board("x")).LikeCount)
	call(one, "POST /targets/board/x/merge", `{"into":"b"}`).Expect(204)
	assert.Equal(t, []string{"c", "y"}, column(one, "/targets/board?parent=board:b&", "id"))
}

func TestAVoidGivesBackTheVoteOfIntoAfterAMergeOfTargets(t *testing.T) {
	_, one, _ := serveTwo(t)
	call(one, "PUT /kinds/answer", answerKind).Expect(201)
	call(one, "PUT /targets/answer/5").Expect(201)
	call(one, "PUT /targets/answer/6").Expect(201)
	writeAll(one, "ann react answer:5 up "+longAgo, "ann react answer:5 love", "ann react answer:6 down")
	call(one, "PUT /voids/v", `{"member_id":"ann"}`).Expect(201)
	call(one, "POST /targets/answer/5/merge", `{"into":"6"}`).Expect(204)
	call(one, "DELETE /voids/v").Expect(204)
	assert.ElementsMatch(t, []string{"down", "love"}, column(one, "/targets/answer/6/reactions?", "reaction"))
}
