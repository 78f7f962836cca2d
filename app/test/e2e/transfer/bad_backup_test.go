//go:build slow

package transfer_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestABackupWithABrokenChainOfParentsRestoresNothing(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	whole, err := os.ReadFile(thirdFormat)
	require.NoError(t, err)
	for _, parent := range []string{"comment:8", "answer:a:5"} {
		result := stores.Command(t, "import", "backup", save(t, strings.Replace(string(whole), "board:15", parent, 1)))
		assert.Equal(t, 1, result.Status, parent)
		assert.Contains(t, result.Stderr, "parent", parent)
	}
	assert.Contains(t, run(t, stores, "export"), `"records":0`)
}

func TestABackupThatBreaksARuleOfReactionsRestoresNothing(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	whole, err := os.ReadFile(secondFormat)
	require.NoError(t, err)
	edited := func(old, replacement string) string {
		require.Contains(t, string(whole), old)
		return save(t, strings.Replace(string(whole), old, replacement, 1))
	}
	for _, c := range [][3]string{
		{`"reaction":"bookmark"`, `"reaction":"wow"`, `answer "5" has the reaction wow, which its kind lacks`},
		{`"reaction":"bookmark"`, `"reaction":"down"`, `member "ann" has more than one reaction of the group vote on answer "5"`},
		{`"reaction":"love"`, `"reaction":"like"`, `must be of type board_like`},
		{`"target","kind":"answer"`, `"target","kind":"board"`, `must be of type board`},
		{`"labels","kind":"answer"`, `"labels","kind":"photo"`, `the backup is damaged`},
		{`"locked"`, `"shut"`, `line 9: state: state must be open`},
		{`"name":"answer"`, `"name":"Answer"`, `line 2: name: a kind's name`},
		{`"group_name":"vote"`, `"group_name":"a b"`, `line 4: group_name: a group's name`},
		{`true`, `"yes"`, `line 3: private:`},
		{`"go"]`, `""]`, `line 11: tags:`},
	} {
		result := stores.Command(t, "import", "backup", edited(c[0], c[1]))
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, c[2])
	}
	assert.Contains(t, run(t, stores, "export"), `"records":0`)

	assert.Contains(t, run(t, stores, "import", "backup", edited(`"answer","id":"5","view_count"`, `"answer","id":"9","view_count"`)), "counts corrected: 1")
	assert.Contains(t, run(t, stores, "verify"), "other targets: 3, other reactions: 6")
}

func TestABackupThatContradictsItselfRestoresNothing(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	whole, err := os.ReadFile(firstFormat)
	require.NoError(t, err)
	result := stores.Command(t, "import", "backup", save(t, strings.Replace(string(whole), "김하나", "ann", 1)))
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stderr, "the backup is damaged")
	assert.Contains(t, run(t, stores, "export"), `"records":0`)
}
