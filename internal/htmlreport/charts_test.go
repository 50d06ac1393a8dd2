package htmlreport

import (
	"fmt"
	"strconv"
	"strings"
)

// pointAt returns the place of a fraction of a chart's width.
func (b *browser) pointAt(chart int, fraction float64) (x, y float64) {
	b.t.Helper()
	box := b.eval(fmt.Sprintf(`(({left, width, top}) => (left + %v * width) + " " + (top + 20))($$(".u-over")[%d].getBoundingClientRect())`, fraction, chart))
	_, err := fmt.Sscan(box, &x, &y)
	must(b.t, err)
	return x, y
}

func (b *browser) mouse(event string, chart int, fraction float64) {
	x, y := b.pointAt(chart, fraction)
	b.call("Input.dispatchMouseEvent", params{"type": event, "x": x, "y": y, "button": "left", "clickCount": 1}, nil)
}

// inked reports whether a column of the first chart has a pixel that passes a test on r, g and b.
func inked(fraction float64, test string) string {
	return fmt.Sprintf(`((canvas, over) => canvas.getContext("2d").getImageData(over.offsetLeft + %v * over.offsetWidth, 0, 1, over.offsetTop + over.offsetHeight).data
		.some((r, i, all) => i %% 4 === 0 && all[i + 3] > 200 && ((g, b) => %s)(all[i + 1], all[i + 2])))($("canvas"), $(".u-over"))`, fraction, test)
}

func checkTimelines(b *browser, page string) {
	const blue, red = "b > r + 100", "r > g + 120 && g < 60"
	b.open(page, "cell=c10")
	b.expectTexts(".legend b", "max seen 10", "max seen 0", "max seen 10.6%", "max seen 1,280", "max seen 60.6 GiB", "79 GiB", "max seen 12.2 GiB", "52 GiB")
	b.expectTexts(".key span", "3 preemptions", "1 OOM kill")
	b.expect(inked(0.55, red), "true")
	b.expect(inked(0.45, red), "false")
	b.mouse("mouseMoved", 1, 0.3)
	b.expectTexts(".legend b", "10", "0", "10.6%", "1,280", "60.6 GiB", "79 GiB", "12.2 GiB", "52 GiB")

	b.open(page, "cell=gappy")
	b.expect(inked(0.2, blue), "true")
	b.expect(inked(0.5, blue), "false")
	b.mouse("mouseMoved", 0, 0.5)
	b.expectTexts(".legend b", "unknown", "60.3 GiB", "79 GiB", "12.1 GiB", "52 GiB")

	b.open(page, "cell=c2")
	b.expectTexts(".empty figcaption > *", "GPU memory", "unknown", "libnvidia-ml.so.1 was not found", "Cgroup memory", "unknown", "no cgroup was given")
}

func checkZoom(b *browser, page string) {
	cursorAt := func(seconds float64) {
		b.t.Helper()
		b.expect(`$$(".legend .note").map((e) => parseFloat(e.textContent).toFixed(1)).join(" ")`, strings.TrimSpace(strings.Repeat(strconv.FormatFloat(seconds, 'f', 1, 64)+" ", 5)))
	}
	b.open(page, "cell=c10")
	b.mouse("mouseMoved", 2, 0.2)
	b.mouse("mousePressed", 2, 0.2)
	b.mouse("mouseMoved", 2, 0.6)
	b.mouse("mouseReleased", 2, 0.6)
	b.expectTexts(".controls button:not([hidden])", "Reset zoom")
	b.mouse("mouseMoved", 0, 0.25)
	cursorAt(3)

	b.eval(`$(".plot").focus()`)
	b.press("Escape", "ArrowRight")
	cursorAt(5.1)
	b.expectTexts(".controls button:not([hidden])")
	b.press("+", "ArrowRight", "ArrowRight")
	cursorAt(5.2)
}
