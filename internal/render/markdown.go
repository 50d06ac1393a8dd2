package render

import (
	"regexp"
	"strings"
)

var (
	// Besides markup and HTML, GitHub makes links of addresses and issue numbers, and pictures of :names:.
	inlineMarkup = regexp.MustCompile("[\\\\`*_\\[\\]>|&~$@#]")
	linkStart    = regexp.MustCompile(`(?i)(www)(\.)|(:)([/a-z+-])`)
	listStart    = regexp.MustCompile(`^(\d*)([-+.)])([ -]|$)`)
)

// Markdown escapes text so that it stays text in a heading, a list item or a table cell.
func Markdown(text string) string {
	text = inlineMarkup.ReplaceAllString(strings.TrimSpace(Plain(text)), `\$0`)
	text = linkStart.ReplaceAllString(text, `$1\$2$3$4`)
	text = listStart.ReplaceAllString(text, `$1\$2$3`)
	return strings.ReplaceAll(text, "<", "&lt;") // not every renderer honours a backslash here
}
