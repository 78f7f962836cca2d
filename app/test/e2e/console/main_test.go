//go:build slow

// Package console_test tests the moderators' console in Chromium. Its tests take turns, because they share one
// browser, in which only one window has the keyboard.
package console_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/likelock/likelock/app/test/apptest"
)

// browser is the context of the package's Chromium.
var browser context.Context

func TestMain(m *testing.M) { os.Exit(run(m)) }

func run(m *testing.M) int {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(apptest.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-lcd-text", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium does not start as root otherwise.
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	defer stopBrowser()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	if err := chromedp.Do(ctx, chromedp.Navigate("about:blank")); err != nil {
		fmt.Fprintln(os.Stderr, "these tests need Chromium or Chrome, which make test-all installs:", err)
		return 1
	}
	browser = ctx
	return apptest.RunMigrated(m)
}
