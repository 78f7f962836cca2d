//go:build slow

package browser_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestTheDemoPage(t *testing.T) {
	dev := apptest.Build(t).Start(t, "dev", "--listen=127.0.0.1:0", "--data-dir="+t.TempDir())
	defer dev.Stop()
	p := open(t, dev.Await(`Demo page +(\S+)\s`)[1])
	p.await(heart, "Like: We shipped it, not pressed, 0")
	p.do(chromedp.Click(chromedp.CSS("like-button")))
	p.await(heart, "Like: We shipped it, pressed, 1")

	const first = "article:first-child "
	p.click(first+"[reaction=down]", first+"[reaction=up]", first+"[reaction=party]", first+"[reaction=eyes]", first+"[reaction=bookmark]")
	p.shows(first+"[reaction]", "Vote up: We shipped it, pressed, 1", "Vote down: We shipped it, not pressed, 0",
		"Celebrate: We shipped it, pressed, 1", "Laugh: We shipped it, not pressed, 0", "Watch: We shipped it, pressed, 1",
		"Bookmark, in private: We shipped it, pressed")

	const html = `<img src=x onerror="document.title=1">`
	for _, keyword := range []string{"Coffee", "coffee", html} {
		p.submit("#search", keyword)
	}
	p.await(`[...document.querySelectorAll("#ranking span")].map((s) => s.textContent)`, "coffee,2,"+html+",1")
	p.submit("#new-post", html)
	p.await(`document.querySelector("#posts > :last-child h2").textContent`, html)
	assert.Equal(t, "0 likelock demo", p.eval(`document.images.length + " " + document.title`))

	p.do(chromedp.Click(chromedp.CSS("#hammer")))
	p.await(`document.querySelector("like-button").count > 1`, "true")
	p.await(heart, "Like: We shipped it, pressed, 20,001")
	p.await(`[...document.querySelectorAll("#hammered b")].slice(0, 2).map((b) => b.textContent).join(" ")`, "20,000 0")

	p.fits("desktop", 1280)
	p.fits("phone", 360)
	p.submit("#sign-in", "bob")
	p.await(heart, "Like: We shipped it, not pressed, 20,001")
	p.shows(first+"[reaction=up]", "Vote up: We shipped it, not pressed, 1")
}
