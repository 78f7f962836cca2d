package transfer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	head  = `{"format":"likelock-backup","version":1}` + "\n"
	board = `{"type":"board","id":"1","like_count":0,"view_count":2}` + "\n"
	end   = `{"type":"end","records":1}` + "\n"
)

func TestADamagedBackupIsRefusedWithItsLineAndCause(t *testing.T) {
	t.Parallel()
	change := func(old, replacement string) string { return strings.Replace(head+board+end, old, replacement, 1) }
	for text, want := range map[string]string{
		"":                            `empty`,
		"id,view_count\n":             `line 1: this is not what likelock export prints`,
		head + board:                  `truncated: it stops at line 2`,
		head + board[:20]:             `line 2: .*truncated`,
		head + end:                    `line 2: .*should have 1 records`,
		head + board + end + head:     `line 4: .*two files`,
		change(`n":1`, `n":99`):       `line 1: .*version 99`,
		change(`n":1`, `n":2`):        `line 2: state: the field is missing`,
		change(`"board"`, `"ban"`):    `line 2: "ban" is not a type`,
		change(`"board"`, `"post"`):   `line 2: "post" is not a type`,
		change(`"1"`, `"a\tb"`):       `line 2: id: .*control`,
		change(`:2`, `:-2`):           `line 2: view_count: -2`,
		change(`:2`, `:2,"shares":1`): `line 2: .*not part of a board`,
		change(`,"view_count":2`, ``): `line 2: view_count: the field is missing`,
	} {
		_, err := ReadBackup(strings.NewReader(text))
		if assert.Error(t, err, text) {
			assert.Regexp(t, want, err.Error(), text)
		}
	}
}

func FuzzAnyBackupIsRefusedOrGivesWholeRows(f *testing.F) {
	f.Add(head + board + end)
	f.Add(head + `{"type":"search_bucket","keyword":"a b","minutes":1,"starts_at":"2024-06-08T15:04:00Z","count":3}` + "\n" + end)
	f.Add(head + `{"type":"comment","id":"\u00e9","board_id":null,"like_count":0}` + "\r\n" + end)
	f.Add(strings.Replace(head, "1", "2", 1) + `{"type":"labels","kind":"a","id":"1","owner":null,"tags":["a,\"b"]}` + "\n" + end)
	f.Fuzz(func(t *testing.T, text string) {
		backup, err := ReadBackup(strings.NewReader(text))
		if err != nil {
			return
		}
		defer backup.Close()
		var rows int64
		for _, part := range backup.parts {
			for row, err := range part.each(func() { rows++ }) {
				require.NoError(t, err)
				require.NotNil(t, row[0])
			}
		}
		require.Equal(t, backup.records, rows)
	})
}
