//go:build slow

package console_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	update      = flag.Bool("update", false, "write docs/console.png anew")
	screenshots = flag.String("screenshots", "", "a folder for a picture of each view")
)

const (
	readmePicture = "../../../../docs/console.png"
	pictureLimit  = 150_000
)

func (p tab) setScheme(scheme string) {
	p.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	require.NoError(p.t, err)
}

// fits checks that neither the page nor anything in it scrolls sideways.
func (p tab) fits(name string) {
	p.t.Helper()
	p.await(`[...document.querySelectorAll("html, .table, dialog")].filter((box) => box.scrollWidth > box.clientWidth).map(words)`, "")
	if *screenshots != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		require.NoError(p.t, err)
		require.NoError(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}

func TestTheLookOfTheConsole(t *testing.T) {
	server := serveForum(t)

	t.Run("Screenshot for the README", func(t *testing.T) {
		p := signIn(t, server.URL, "member?id=mallory")
		p.setScheme("light")
		p.click("Select the 5 one-sided")
		p.await(`document.querySelectorAll("tbody :checked").length`, "5")
		p.eval(`document.activeElement.blur()`)
		p.do(chromedp.EmulateViewport(1200, 722))
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		require.NoError(t, err)
		if *update {
			require.NoError(t, os.WriteFile(readmePicture, picture, 0o600))
		}
		stored, err := os.Stat(readmePicture)
		require.NoError(t, err, "run make screenshot")
		assert.Less(t, stored.Size(), int64(pictureLimit))
	})

	long := strings.Repeat("long", 60)
	put(server.Client, "post:"+long, map[string]any{"owner": long})
	react(server.Client, "post:"+long, "up", long)
	server.Do("PUT", "/api/v1/voids/v", map[string]string{"member_id": "emil", "owner": "fay", "reason": "An old friend"}).Expect(201)
	server.Do("PUT", "/api/v1/members/sam_7308/ban", nil).Expect(204)
	for _, keyword := range []string{"postgres", "postgres", "flame graphs", long[:100]} {
		server.Do("POST", "/api/v1/searches", map[string]string{"keyword": keyword}).Expect(200)
	}

	for _, screen := range []struct {
		name, scheme, background string
		width                    int64
	}{
		{"phone", "dark", "rgb(15, 17, 24)", 360},
		{"desktop", "light", "rgb(244, 245, 248)", 1200},
	} {
		t.Run("every view fits a "+screen.name+" in "+screen.scheme, func(t *testing.T) {
			p := signIn(t, server.URL, "")
			p.setScheme(screen.scheme)
			p.do(chromedp.EmulateViewport(screen.width, 800))
			p.await(`getComputedStyle(document.body).backgroundColor`, screen.background)
			for i, view := range [][2]string{
				{"", "Overview"}, {"front", "Front page"}, {"target?kind=post&id=why-postgres", "why-postgres"},
				{"voids", "Voids"}, {"bans", "Bans"}, {"searches", "Searches"}, {"kinds", "Kinds"}, {"kind?kind=post", "post"},
				{"member?id=" + long, long}, {"find?id=" + long, "Find"}, {"member?id=mallory", "mallory"},
			} {
				p.eval(script(`location.hash = %s`, "#/"+view[0]))
				p.shows("h1", view[1])
				p.fits(fmt.Sprintf("%s-%02d", screen.name, i))
			}
			p.click("Select all", "Void selected…")
			p.shows("dialog", "8 members")
			p.fits(screen.name + "-dialog")
			p.click("Cancel")
			p.follow("Sign out", "Moderators’ console")
			p.fits(screen.name + "-sign-in")
		})
	}
}
