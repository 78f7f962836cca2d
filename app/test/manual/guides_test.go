//go:build slow

package manual_test

import (
	"strings"
	"testing"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestEachGuideWorksAsTyped(t *testing.T) {
	t.Parallel()
	for _, guide := range []string{"forum", "chat", "moderation", "searches"} {
		t.Run(guide, func(t *testing.T) {
			t.Parallel()
			script := strings.Join(apptest.CodeBlocks(t, "docs/"+guide+".md", "sh"), "")
			apptest.Serve(t, apptest.NewStores(t), "--api-key=dev").RunAsTyped(script)
		})
	}
}
