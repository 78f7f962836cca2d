//go:build upgrade

package upgrade

import (
	"go/types"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"github.com/likelock/likelock/app/test/apptest"
)

var (
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z]+)  `)
	// A flag, with "=" if it takes a value, or its variable.
	settingInHelp = regexp.MustCompile(`(?m)^  (?:-\w,|   ) --[a-z-]+=?|\$LIKELOCK_\w+`)
)

func TestEveryCommandFlagAndVariableOfAReleaseRemains(t *testing.T) { eachRelease(t, compareHelp) }

func compareHelp(t *testing.T, from version) {
	old, current := from.binary(t), apptest.Build(t)
	help := func(binary apptest.Binary, command ...string) string {
		return run(t, binary, apptest.Stores{}, append(command, "--help")...)
	}
	var commands, settings []string
	for _, match := range commandInHelp.FindAllStringSubmatch(help(old), -1) {
		command := match[1]
		want := settingInHelp.FindAllString(help(old, command), -1)
		assert.Subset(t, settingInHelp.FindAllString(help(current, command), -1), want, command)
		commands, settings = append(commands, command), append(settings, want...)
	}
	assert.Subset(t, commands, []string{"dev", "serve", "version"}, "the help was misread")
	assert.Subset(t, strings.Fields(strings.Join(settings, " ")), []string{"--api-key=", "--dry-run", "$LIKELOCK_API_KEY"},
		"the help was misread")
}

func TestTheGoAPIIsCompatibleWithEachRelease(t *testing.T) {
	apptest.Build(t) // makes go test run this again when a source file changes
	eachRelease(t, func(t *testing.T, from version) {
		source := from.source(t)
		for _, name := range []string{"lock", "handler/ginlock"} {
			for _, change := range apidiff.Changes(load(t, source, name), load(t, ".", name)).Changes {
				assert.True(t, change.Compatible, "%s: %s", name, change.Message)
			}
		}
	})
}

// load gives the types of a package of the module that dir is in.
func load(t *testing.T, dir, name string) *types.Package {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes},
		"github.com/likelock/likelock/"+name)
	require.NoError(t, err)
	require.Len(t, loaded, 1)
	require.Empty(t, loaded[0].Errors)
	require.NotNil(t, loaded[0].Types.Scope().Lookup("New"), name)
	return loaded[0].Types
}
