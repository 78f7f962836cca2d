package reactions_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// The functions here name a target as kind:id.

func pathOf(target string) string { return "/targets/" + strings.Replace(target, ":", "/", 1) }

func setParent(c apptest.Client, target string, parent any) apptest.Reply {
	return call(c, "PUT "+pathOf(target), map[string]any{"parent": parent})
}

func setState(c apptest.Client, target, state string) {
	call(c, "PUT "+pathOf(target), map[string]any{"state": state}).Expect(200)
}

func like(c apptest.Client, target string) apptest.Reply {
	return call(c, "PUT "+pathOf(target)+"/reactions/like")
}

// makeChain creates each target below the one before it.
func makeChain(c apptest.Client, chain ...string) []string {
	var parent any
	for _, target := range chain {
		setParent(c, target, parent).Expect(201)
		parent = target
	}
	return chain
}

type placed struct {
	State    string
	OwnState string `json:"own_state"`
	Parent   string
}

func placeOf(c apptest.Client, target string) placed {
	return apptest.JSON[placed](call(c, "GET "+pathOf(target)))
}

// states gives the state of each target, between spaces.
func states(c apptest.Client, targets ...string) string {
	var all []string
	for _, target := range targets {
		all = append(all, placeOf(c, target).State)
	}
	return strings.Join(all, " ")
}

func TestAStateHoldsForAllBelowItsTarget(t *testing.T) {
	inBothModes(t, func(t *testing.T, stores apptest.Stores, one, two apptest.Client) {
		call(one, "PUT /kinds/answer").Expect(201)
		chain := makeChain(one, "board:top", "answer:a:1", "board:middle", "comment:last")
		ann, bob := asMember(t, two, "ann"), asMember(t, two, "bob")
		for _, target := range chain { // In buffered mode this gives boards and comments a copy in Redis.
			like(ann, target).Expect(200)
		}

		setState(one, "board:top", "hidden")
		for _, target := range chain {
			call(ann, "GET "+pathOf(target)).Problem(404, "target_not_found")
			call(bob, "POST "+pathOf(target)+"/views").Problem(404, "target_not_found")
			like(bob, target).Problem(404, "target_not_found")
		}
		call(bob, "PUT /comments/last/like").Problem(404, "comment_not_found")
		expect(t, call(ann, "GET /counts?comment=last&target=answer:a:1"), 200, `{"boards":[],"comments":[],"targets":[]}`)
		assert.Empty(t, column(ann, "/members/ann/reactions?", "id"))
		assert.Equal(t, placed{State: "hidden", OwnState: "open", Parent: "board:middle"}, placeOf(two, "comment:last"))

		setState(one, "board:middle", "hidden")
		setState(one, "board:top", "locked")
		assert.Equal(t, "locked locked hidden hidden", states(two, chain...))
		assert.Equal(t, placed{State: "locked", Parent: "board:top"}, placeOf(ann, "answer:a:1"), "only the API key gets own_state")
		like(bob, "answer:a:1").Problem(409, "target_locked")

		restored, binary := apptest.NewStores(t), apptest.Build(t)
		binary.Env, binary.Stdin = restored.Env(), strings.NewReader(stores.Command(t, "export").Stdout)
		result := binary.Start(t, "import", "backup", "-").Wait()
		require.Zero(t, result.Status, result.Stderr)
		copied := apptest.Serve(t, restored).Client
		for _, target := range chain {
			assert.Equal(t, placeOf(two, target), placeOf(copied, target), "%s after a restore", target)
		}

		setState(one, "board:middle", "open")
		like(bob, "comment:last").Problem(409, "target_locked")
		setState(one, "board:middle", "locked")
		setState(one, "board:top", "open")
		assert.Equal(t, "open open locked locked", states(two, chain...))
		setState(one, "board:middle", "open")
		assert.Equal(t, apptest.LikeState{Liked: true, Changed: true, LikeCount: 2}, bob.Like(apptest.Comment("last"), "bob"))
	})
}

func TestAMovedTargetFollowsItsNewParent(t *testing.T) {
	inBothModes(t, func(t *testing.T, _ apptest.Stores, one, two apptest.Client) {
		makeChain(one, "board:old", "comment:moved", "comment:below")
		makeChain(one, "board:new")
		setState(one, "board:new", "locked")
		ann := two.As("ann")
		like(ann, "comment:below").Expect(200)
		assert.Equal(t, "old", two.Read(apptest.Comment("moved")).BoardID)
		assert.Empty(t, two.Read(apptest.Comment("below")).BoardID, "its parent is no board")

		call(one, "PUT /comments/moved", `{"board_id":"new"}`).Expect(200)
		assert.Equal(t, placed{State: "locked", OwnState: "open", Parent: "board:new"}, placeOf(two, "comment:moved"))
		like(two.As("bob"), "comment:below").Problem(409, "target_locked")
		setParent(one, "comment:born", "comment:below").Expect(201)
		like(ann, "comment:born").Problem(409, "target_locked")

		one.Delete(apptest.Board("old"))
		setParent(one, "comment:moved", nil).Expect(200)
		assert.Equal(t, "open open open", states(two, "comment:moved", "comment:below", "comment:born"))
		assert.Equal(t, 2, two.Like(apptest.Comment("below"), "bob").LikeCount)

		one.Delete(apptest.Comment("moved"))
		for _, target := range []string{"comment:moved", "comment:below", "comment:born"} {
			like(ann, target).Problem(404, "target_not_found")
		}
		assert.Equal(t, "locked", states(two, "board:new"))
		assert.Equal(t, apptest.LikeState{}, two.Liked(one.Create(apptest.Comment("below")), "ann"))
	})
}

func TestAChainHasAtMostFourTargetsAndNoCircle(t *testing.T) {
	_, one, two := serveTwo(t)
	makeChain(one, "board:1", "board:2", "board:3", "board:4")
	makeChain(one, "board:a", "board:b")
	for _, refused := range [][2]string{
		{"board:5", "board:4"}, {"board:a", "board:3"}, {"board:1", "board:a"}, // too long
		{"board:a", "board:a"}, {"board:a", "board:b"}, {"board:1", "board:4"}, {"board:new", "board:new"}, // circles
	} {
		setParent(two, refused[0], refused[1]).Problem(409, "parent_conflict")
	}
	assert.Contains(t, setParent(two, "board:5", "board:absent").Problem(404, "target_not_found").Detail, "absent")
	for _, bad := range []any{"", "board", "board:", 15} {
		setParent(two, "board:5", bad).Problem(400, "invalid_request")
	}
	assert.Equal(t, []string{"1 <nil>", "2 board:1", "3 board:2", "4 board:3", "a <nil>", "b board:a"},
		column(one, "/targets/board?", "id", "parent"), "a refusal changes nothing")
	setParent(two, "board:a", "board:2").Expect(200)
}

func TestOfTwoTargetsThatTakeEachOtherAsParentOneIsRefused(t *testing.T) {
	_, one, two := serveTwo(t)
	for round := range 5 {
		pair := []string{fmt.Sprint("board:a", round), fmt.Sprint("board:b", round)}
		makeChain(one, pair[0])
		makeChain(one, pair[1])
		statuses := apptest.Concurrently(2, 2, func(i int) int { return setParent([]apptest.Client{one, two}[i], pair[i], pair[1-i]).Status })
		assert.ElementsMatch(t, []int{200, 409}, statuses)
	}
}

func TestWhatIsAttachedWhileItsChainIsHiddenIsHiddenToo(t *testing.T) {
	inBothModes(t, func(t *testing.T, _ apptest.Stores, one, two apptest.Client) {
		for round := range 10 {
			chain := makeChain(one, fmt.Sprint("board:top", round), fmt.Sprint("board:middle", round))
			moved := makeChain(one, fmt.Sprint("comment:moved", round), fmt.Sprint("comment:below", round))
			added := fmt.Sprint("comment:added", round)
			steps := []func(){
				func() { setState(one, chain[0], "hidden") },
				func() { setParent(two, added, chain[1]).Expect(201) },
				func() { setParent(two, moved[0], chain[1]).Expect(200) },
				func() { like(two.As("ann"), moved[1]).Expect(200) },
			}
			apptest.Concurrently(len(steps), len(steps), func(i int) bool { steps[i](); return true })
			assert.Equal(t, "hidden hidden hidden", states(two, added, moved[0], moved[1]))
		}
	})
}
