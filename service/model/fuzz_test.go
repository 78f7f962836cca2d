package model

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzAnAcceptedIDIsSafeInTheStoresAndInACursor(f *testing.F) {
	for _, id := range []string{"15", "a/b+c", "한글", "", " a", "a\u00a0", "a\x00", "a\u0085b", "\xff", "..", strings.Repeat("é", 128)} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if err := CheckID("board", id); err != nil {
			require.ErrorAs(t, err, new(InvalidError))
			require.NotContains(t, err.Error(), "\n")
			return
		}
		require.True(t, utf8.ValidString(id) && len(id) <= MaxIDBytes && id == strings.TrimSpace(id))
		require.False(t, strings.ContainsAny(id, "\x00\t\n\r"))

		position := Position{Rank: 1 << 60, At: time.UnixMicro(1).UTC(), Kind: 1, ID: id}
		text, err := cursor{List: "likes", Position: position}.encode()
		require.NoError(t, err)
		decoded, err := decodeCursor(text, "likes")
		require.NoError(t, err)
		require.Equal(t, position, decoded)
		_, err = decodeCursor(text, "boards by id")
		require.Equal(t, errCursor, err)
	})
}

func FuzzAnyCursorIsRefusedOrFitForPostgreSQL(f *testing.F) {
	for _, text := range []string{
		`{"l":"likes","i":"a"}`, `{"l":"likes","i":"\u0000"}`, `{"l":"likes","i":"a","t":"0000-01-01T00:00:00Z"}`,
		`{"l":"likes","i":"a","t":"9999-12-31T23:59:59-23:59"}`, `{"l":"likes"}`, `null`, `[`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		position, err := decodeCursor(base64.RawURLEncoding.EncodeToString(raw), "likes")
		if err != nil {
			require.Equal(t, errCursor, err)
			return
		}
		require.True(t, utf8.ValidString(position.ID) && !strings.Contains(position.ID, "\x00"))
		_, err = time.Parse(time.RFC3339, position.At.Format(time.RFC3339))
		require.NoError(t, err)
		require.Positive(t, position.At.Year())
	})
}
