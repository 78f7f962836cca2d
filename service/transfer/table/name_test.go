package table

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/service/model"
)

func readTags(t *testing.T, cell string) ([]string, error) {
	text := "id,tags\n1,\"" + strings.ReplaceAll(cell, `"`, `""`) + "\"\n"
	r, err := Open(strings.NewReader(text), []Column{{Name: "id"}, {Name: "tags", Optional: true}}, Options{})
	require.NoError(t, err)
	require.NoError(t, r.Next())
	return r.Tags(1)
}

func TestTagsAreReadAsToolsWriteThem(t *testing.T) {
	t.Parallel()
	for _, cell := range []string{
		`{go,"big data",7}`, `{go,NULL,"big data", 7}`, `["go", "big data", 7, null]`, `['go', 'big data', '7']`,
		`go, big data,7,go`, `go;big data;7`, `|go|big data|7|`, `"go", "big data", 7`, "go\nbig data\n7",
		"go,big\u00a0data,7",
	} {
		tags, err := readTags(t, cell)
		assert.NoError(t, err, cell)
		assert.Equal(t, []string{"7", "big data", "go"}, tags, cell)
	}
	for _, cell := range []string{``, `NULL`, `{}`, `{NULL}`, `[]`} {
		tags, err := readTags(t, cell)
		assert.NoError(t, err, cell)
		assert.Empty(t, tags, cell)
	}
	for cell, want := range map[string]string{
		`a,b;c`: `could be split at ',' or at ';'`, `{a,b`: `not a PostgreSQL array`, `{{a},{b}}`: `not a PostgreSQL array`,
		`[{"a":1}]`: `not a JSON array`, `5" nail`: `double quote`, "a\tb": `control character`,
		`a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q`: `at most 16 tags`,
	} {
		_, err := readTags(t, cell)
		assert.ErrorContains(t, err, "line 2: tags: ", cell)
		assert.ErrorContains(t, err, want, cell)
	}
}

func TestAKindMayBeCalledTotal(t *testing.T) {
	t.Parallel()
	r, err := Open(strings.NewReader("kind,id,view_count\nTotal,1,5\nTotal,,5\n"), []Column{{Name: "kind"}, {Name: "id"}}, Options{})
	require.NoError(t, err)
	require.NoError(t, r.Next())
	kind, err := r.Name(0, model.CheckKind)
	require.NoError(t, err)
	assert.Equal(t, "total", kind)
	assert.ErrorIs(t, r.Next(), io.EOF, "the row without an id adds up the others")
	assert.EqualValues(t, 1, r.Skipped)
}
