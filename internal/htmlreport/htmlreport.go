// Package htmlreport writes a campaign as one HTML file that works offline.
//
// Everything that comes from a cell travels as compressed JSON in base64, and
// the script in web/ puts it on the page as text. None of it is ever markup.
package htmlreport

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"cellmeter/internal/campaign"
)

//go:embed web/*.js web/*.css web/uplot/uPlot.iife.min.js web/uplot/uPlot.min.css web/uplot/LICENSE
var web embed.FS

const head = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src '%s'; script-src '%s'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cellmeter report</title>
<link rel="icon" href="data:,">
<!-- The charts are drawn by uPlot.

%s-->
<style>%s</style>
<main><noscript>This report needs JavaScript. cellmeter report --format markdown writes one that does not.</noscript></main>
<script>%s</script>
`

// Write writes the report. A cell whose timeline cannot be read keeps its other figures.
func Write(w io.Writer, c *campaign.Campaign) error {
	details, failures := make([][]byte, len(c.Cells)), make([]error, len(c.Cells))
	var keys keyTables
	c.Each(func(i int) {
		if cell := c.Cells[i]; cell.Summary != nil {
			if details[i], failures[i] = pack(newDetail(cell, &keys)); failures[i] != nil {
				failures[i] = fmt.Errorf("cell %q: %w", cell.Name, failures[i])
			}
		}
	})
	matrix, err := pack(newIndex(c, &keys))
	if err := errors.Join(append(failures, err)...); err != nil {
		return err
	}

	style, script := assets("web/uplot/*.css", "web/*.css"), assets("web/uplot/*.js", "web/*.js")
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, head, policyHash(style), policyHash(script), assets("web/uplot/LICENSE"), style, script)
	const block = "<script type=\"application/gzip\" id=\"data-%v\">%s</script>\n"
	for i, detail := range details {
		if detail != nil {
			fmt.Fprintf(out, block, i, detail)
		}
	}
	fmt.Fprintf(out, block, "index", matrix) // last, so that a file that was cut short shows no matrix at all
	return out.Flush()
}

// assets joins the embedded files that match the patterns. Reading them cannot fail.
func assets(patterns ...string) string {
	var text strings.Builder
	for _, pattern := range patterns {
		names, _ := fs.Glob(web, pattern)
		for _, name := range names {
			content, _ := web.ReadFile(name)
			text.Write(content)
			text.WriteByte('\n')
		}
	}
	return text.String()
}

func policyHash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
