//go:build slow

package browser_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
)

// faint names the page's texts whose contrast is below WCAG's 4.5, placeholders and shadow trees included.
// A canvas mixes the layers of colour, in whatever notation they are.
const faint = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
	const luminance = (layers) => {
		for (const [colour, opacity] of layers) {
			Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
		}
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
			.map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const found = new Set();
	const visit = (element, beneath, opacity) => {
		const style = getComputedStyle(element);
		if (style.display === "none") return;
		opacity *= style.opacity;
		const layers = [...beneath, [style.backgroundColor, opacity]];
		const check = (text, colour) => {
			const pair = [luminance(layers), luminance([...layers, [colour, opacity]])];
			const ratio = Math.max(...pair) / Math.min(...pair);
			if (text?.trim() && ratio < 4.5) found.add(text.trim() + ": " + ratio.toFixed(2));
		};
		check(element.placeholder, getComputedStyle(element, "::placeholder").color);
		for (const child of element.assignedNodes?.({ flatten: true }) ?? (element.shadowRoot ?? element).childNodes) {
			if (child instanceof Element) visit(child, layers, opacity);
			else if (child instanceof Text) check(child.data, style.color);
		}
	};
	visit(document.body, [["white", 1]], 1);
	return [...found].join("; ");
})()`

func TestAPressedButtonIsReadableOnLightAndDarkPages(t *testing.T) {
	t.Parallel()
	v := newVoter(t)
	v.click("#up")
	v.told("up true 2", "up")
	// None of these pages declares a color-scheme. The pointer is still on the button, which shades it.
	for _, colours := range [][2]string{{"#000", "#fff"}, {"#555", "#eee"}, {"#fff", "#121212"}, {"#ccc", "#333"}} {
		v.eval(fmt.Sprintf(`document.body.style = "color: %s; background: %s"`, colours[0], colours[1]))
		assert.Empty(t, v.eval(faint), "%s on %s", colours[0], colours[1])
		v.photograph("button-on-" + colours[1][1:])
	}
}

// messages gives how many messages show, and how many pairs of them overlap.
const messages = `((boxes) => [boxes.length, boxes.flatMap((a, i) => boxes.slice(i + 1).filter((b) =>
	a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)).length])(
	[...document.querySelectorAll("like-button")].map((button) => button.shadowRoot.querySelector("[role=status]"))
		.filter((status) => status.textContent).map((status) => status.getBoundingClientRect()))`

func TestTheMessagesOfNeighboursDoNotOverlap(t *testing.T) {
	t.Parallel()
	v := newVoter(t)
	v.moderate("locked", "locked")
	v.eval(`save.style = "display: block; margin-top: 5em"`) // This one is far enough to keep its message.
	for _, width := range []int64{1280, 360} {
		v.do(chromedp.EmulateViewport(width, 300))
		for _, scheme := range []string{"light", "dark"} {
			v.eval(`document.documentElement.style.colorScheme = "` + scheme + `"`)
			// The clicks and the measuring are one step, as a message goes after 5 s.
			assert.Regexp(t, `^[23],0$`, v.eval(`([save, up, down, plus].forEach((button) => button.click()), `+messages+`)`))
			v.photograph(fmt.Sprint("messages-", scheme, "-", width))
		}
	}
}
