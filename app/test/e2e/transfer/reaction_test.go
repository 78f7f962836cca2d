package transfer_test

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

const reactionsHeader = "kind,target_id,member_id,reaction,reacted_at\n"

func TestAnImportLeavesEachMemberOneReactionOfAGroup(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		for _, kind := range []string{"answer", "board", "comment"} {
			defineVotes(server.Client, kind)
			react(server.Client, "cy", kind+"/1", "down").Expect(200)
			react(server.Client, "cy", kind+"/1", "like").Expect(200)
			server.Do("PUT", "/api/v1/targets/"+kind+"/1", `{"state":"locked"}`).Expect(200)
			file := save(t, reactionsHeader+fmt.Sprintf(`%[1]s,1,ann,up,2024-06-03
				%[1]s,1,ann,down,2024-06-02
				%[1]s,1,ann,UP,2024-06-01
				%[1]s,1,ann,,
				%[1]s,1,cy,up,2024-06-01
				%[1]s,1,cy,like,2024-06-01
				%[1]s,2,ann,down,`, kind))
			result := stores.Command(t, "import", "reactions", file)
			assert.Equal(t, "rows: 7, duplicates: 1, reactions: 6, targets: 2, new: 3, superseded: 1, conflicts: 1\n", result.Stdout)
			assert.Regexp(t, `line 3: down .* superseded by their later up in line 2`, result.Stderr)
			assert.Regexp(t, `line 6: up .* the store has their down`, result.Stderr)
			assert.Equal(t, target{Reactions: map[string]int{"up": 1, "down": 1, "like": 2}, Mine: []string{"like", "up"}},
				read(server.As("ann"), kind+"/1").reactions())
			assert.Equal(t, []map[string]string{{"member_id": "cy", "reacted_at": "2024-06-01T00:00:00Z"}},
				apptest.ReadAll[map[string]string](server.Client, "/api/v1/targets/"+kind+"/1/reactions/like")[1:])

			backup := run(t, stores, "export")
			assert.Contains(t, run(t, stores, "import", "reactions", file), "new: 0")
			assert.Equal(t, backup, run(t, stores, "export"), "a second import changed something")
		}
		run(t, stores, "verify")
	})
}

func TestAFileThatTheKindsRefuseWritesNothing(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	defineVotes(apptest.Serve(t, stores).Client, "answer")
	before := run(t, stores, "export")
	for rows, want := range map[string]string{
		"photo,1,ann,like,":  `line 3: there is no kind photo; define it with PUT /api/v1/kinds/photo`,
		"board,1,ann,up,":    `line 3: the kind board has no reaction up; define it with PUT /api/v1/kinds/board`,
		"answer,1,ann,down,": `line 2: member "ann" gives answer "1" up here and down in line 3`,

		"answer,1,ann,down,2024-06-01": `line 3: member "ann" gives answer "1" down here and up in line 2`,
	} {
		file := save(t, reactionsHeader+"answer,1,ann,up,2024-06-01\n"+rows)
		for _, flag := range []string{"--dry-run=false", "--dry-run"} {
			result := stores.Command(t, "import", "reactions", flag, file)
			assert.Equal(t, 1, result.Status)
			assert.Contains(t, result.Stderr, want)
		}
	}
	assert.Contains(t, stores.Command(t, "import", "targets", save(t, "kind,id\nboard,1\nphoto,1")).Stderr, "line 3: there is no kind photo")
	assert.Contains(t, stores.Command(t, "import", "targets", save(t, "kind,id,owner\nboard,1,ann\nboard,1,bob")).Stderr,
		`line 3: board "1" is owned by "bob" here, but owned by "ann" in line 2`)
	assert.Equal(t, before, run(t, stores, "export"))

	result := apptest.Command(t, "import", "targets", "--dry-run", save(t, "kind,id\nphoto,1"))
	assert.Zero(t, result.Status)
	assert.Contains(t, result.Stderr, "not checked against the stored kinds")
}

func TestImportedTargetsGetTheirLabelsAndViews(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		defineVotes(server.Client, "answer")
		server.Do("PUT", "/api/v1/targets/answer/1", `{"owner":"ann","tags":["old"]}`).Expect(201)
		server.Do("PUT", "/api/v1/targets/answer/2", `{"owner":"ann","tags":["old"]}`).Expect(201)
		server.View(apptest.Board("1"))
		file := save(t, `kind,id,owner,tags,view_count
			Answer,1,,"{sql,""big data""}",7
			answer,1,NULL,go,7
			answer,2,bob,{},
			board,1,cy,,100
			comment,1,,a|b,5`)
		assert.Equal(t, "rows: 5, duplicates: 1, targets: 4, view counts raised: 3, labels changed: 4\n", run(t, stores, "import", "targets", file))
		assert.Equal(t, 101, server.View(apptest.Board("1")).ViewCount)
		assert.Contains(t, run(t, stores, "import", "targets", file), "view counts raised: 0, labels changed: 0")
		for name, want := range map[string]string{
			"answer/1": `7 ann ["big data" "go" "sql"]`, "answer/2": `0 bob ["old"]`, "board/1": `101 cy []`, "comment/1": `5  ["a" "b"]`,
		} {
			got := read(server.Client, name)
			assert.Equal(t, want, fmt.Sprintf("%d %s %q", got.Views, got.Owner, got.Tags), name)
		}
	})
}

func TestAnImportBesideVotesOnTheSamePostLosesNone(t *testing.T) {
	eachMode(t, func(t *testing.T, stores apptest.Stores, server *apptest.Server) {
		const members = 6000 // several transactions
		defineVotes(server.Client, "board")
		table := []byte(reactionsHeader)
		for i := range members {
			table = fmt.Appendf(table, "board,1,%d,up,\nboard,1,%[1]d,like,\n", i)
		}
		// A live vote stands whether it comes before the member's row or after it.
		var (
			live  sync.WaitGroup
			done  atomic.Bool
			voted int
		)
		live.Go(func() {
			for ; voted == 0 || (voted < members && !done.Load()); voted++ {
				react(server.Client, strconv.Itoa(voted), "board/1", "down").Expect(200)
				server.Like(apptest.Board("1"), "live"+strconv.Itoa(voted))
			}
		})
		result := stores.Command(t, "import", "reactions", save(t, string(table)))
		done.Store(true)
		live.Wait()
		assert.Zero(t, result.Status, result.Stderr)
		assert.Equal(t, map[string]int{"up": members - voted, "down": voted, "like": members + voted}, read(server.Client, "board/1").Reactions)
		run(t, stores, "verify")
	})
}
