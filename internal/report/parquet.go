package report

import (
	"encoding/json"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
)

// sampleRow is one value of one series at one time. The texts repeat with every scrape, so dictionaries and zstd leave little of them.
type sampleRow struct {
	Cell       string  `parquet:"cell,dict"`
	State      string  `parquet:"state,dict"`
	CellLabels string  `parquet:"cell_labels,dict"` // a JSON object
	Phase      string  `parquet:"phase,dict,optional"`
	Time       int64   `parquet:"time,timestamp(microsecond),delta"`
	Elapsed    float64 `parquet:"elapsed_seconds"`
	Host       string  `parquet:"host,dict,optional"`
	Source     string  `parquet:"source,dict"`
	Engine     string  `parquet:"engine,dict,optional"`
	Metric     string  `parquet:"metric,dict"`
	Series     string  `parquet:"series,dict"`
	Labels     string  `parquet:"labels,dict"` // a JSON object
	Value      float64 `parquet:"value"`
}

func writeParquet(w io.Writer, c *campaign.Campaign, options Options) error {
	// A row group is held in memory, compressed, until it is full.
	const rowsInGroup, bytesInPage = 4 << 20, 1 << 20
	file := parquet.NewGenericWriter[sampleRow](w, parquet.Compression(&parquet.Zstd), parquet.MaxRowsPerRowGroup(rowsInGroup), parquet.PageBufferSize(bytesInPage))
	var rows []sampleRow
	for _, cell := range c.Cells {
		row := sampleRow{Cell: validText(cell.Name), State: string(cell.State)}
		if cell.Summary != nil {
			row.CellLabels = jsonObject(cell.Summary.Labels)
		}
		labels := map[string]string{} // by series
		err := eachBatch(c, &cell, options, func(b *batch) error {
			row.Phase, row.Time, row.Elapsed = b.phase, b.time.UnixMicro(), b.elapsed.Seconds()
			row.Host, row.Source, row.Engine = b.host, b.source, b.engine
			rows = rows[:0]
			for _, sample := range b.samples {
				row.Metric, row.Series, row.Value = sample.Series.Name, validText(sample.Series.Key), sample.Value.Float64()
				if row.Labels = labels[row.Series]; row.Labels == "" {
					row.Labels = jsonObject(labelMap(sample.Series.Labels))
					labels[row.Series] = row.Labels
				}
				rows = append(rows, row)
			}
			_, err := file.Write(rows)
			return err
		})
		if err != nil {
			return err
		}
	}
	return file.Close()
}

// validText returns text as UTF-8, without which readers refuse the whole file.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

func labelMap(labels []delta.Label) map[string]string {
	byName := make(map[string]string, len(labels))
	for _, l := range labels {
		byName[l.Name] = l.Value
	}
	return byName
}

func jsonObject(members map[string]string) string {
	text, _ := json.Marshal(members) // strings always encode
	return string(text)
}
