package render_test

import (
	"testing"

	"cellmeter/internal/render"
)

func TestMarkdownStaysTextAndFiguresStayReadable(t *testing.T) {
	for text, want := range map[string]string{
		"-8.94% worse: 7.2/s":    "-8.94% worse: 7.2/s",
		" - a":                   `\- a`,
		"---":                    `\---`,
		"12. a":                  `12\. a`,
		"# a #1":                 `\# a \#1`,
		"<b>![x](y)|`*_\\":       "&lt;b\\>!\\[x\\](y)\\|\\`\\*\\_\\\\",
		"http://a WWW.b :smile:": `http\://a WWW\.b \:smile:`,
		"a\n\x1b":                "a??",
	} {
		if got := render.Markdown(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}
