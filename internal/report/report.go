// Package report writes a campaign for people and for other programs. docs/reports.md describes each format.
package report

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strings"

	"cellmeter/internal/campaign"
	"cellmeter/internal/htmlreport"
	"cellmeter/internal/render"
)

// Options shape a report.
type Options struct {
	// Prefixes keep only the series whose names start with one of them. None keeps all.
	Prefixes []string
	// Warn is told what the format has no place for. It may be nil.
	Warn func(error)
	// Screen is the terminal that the report goes to, if any.
	Screen render.Screen
}

func (o Options) keeps(series string) bool {
	return len(o.Prefixes) == 0 || slices.ContainsFunc(o.Prefixes, func(prefix string) bool { return strings.HasPrefix(series, prefix) })
}

func (o Options) warn(err error) {
	if o.Warn != nil {
		o.Warn(err)
	}
}

// Format is one way to write a campaign.
type Format struct {
	Name       string
	Extensions []string
	Series     bool // it holds the engines' own series, so Options.Prefixes apply
	Binary     bool
	Detailed   bool // it needs what campaign.Options.Skim leaves out
	write      func(io.Writer, *campaign.Campaign, Options) error
}

// Formats returns every format. The first is the default, and the first whose extension fits a file is the right one.
func Formats() []Format {
	return []Format{
		{Name: "text", Extensions: []string{".txt"}, write: writeText},
		{Name: "markdown", Extensions: []string{".md", ".markdown"}, write: writeMarkdown},
		{Name: "anvil", Extensions: []string{".anvil.json"}, write: writeAnvil},
		{Name: "json", Extensions: []string{".json"}, Series: true, write: writeJSON},
		{Name: "csv", Extensions: []string{".csv"}, Series: true, write: writeCSV},
		{Name: "html", Extensions: []string{".html", ".htm"}, Detailed: true, write: writeHTML},
		{Name: "parquet", Extensions: []string{".parquet"}, Series: true, Binary: true, write: writeParquet},
		{Name: "openmetrics", Extensions: []string{".om", ".openmetrics"}, Series: true, write: writeOpenMetrics},
	}
}

// Write writes the report.
func (f Format) Write(w io.Writer, c *campaign.Campaign, options Options) error {
	buffered := bufio.NewWriterSize(w, 256<<10)
	err := f.write(buffered, c, options)
	return cmp.Or(err, buffered.Flush())
}

func writeHTML(w io.Writer, c *campaign.Campaign, _ Options) error { return htmlreport.Write(w, c) }
