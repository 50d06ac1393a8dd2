package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
)

// writeOpenMetrics turns scrapes, which hold every series at one time, into
// series, which hold every time. The samples wait in a spool meanwhile.
//
// Each sample name is a family of the type unknown. Prometheus stores no
// types, and a true histogram would have to be whole in every scrape.
func writeOpenMetrics(w io.Writer, c *campaign.Campaign, options Options) error {
	spool, err := newSpool()
	if err != nil {
		return fmt.Errorf("cannot make a temporary file to sort the samples in: %w", err)
	}
	defer spool.close()
	for _, cell := range c.Cells {
		tracks := map[[2]string]*track{} // by instance and series
		err := eachBatch(c, &cell, options, func(b *batch) error {
			instance := cmp.Or(b.engine, b.host)
			for _, sample := range b.samples {
				id := [2]string{instance, sample.Series.Key}
				t := tracks[id]
				if t == nil {
					t = spool.track(model.EscapeName(sample.Series.Name, model.UnderscoreEscaping), labelText(targetLabels(&cell, instance, sample.Series)))
					tracks[id] = t
				}
				spool.add(t, point{b.time.UnixMilli(), sample.Value.Float64()})
			}
			return spool.spillIfFull()
		})
		if err == nil {
			err = spool.retire()
		}
		if err != nil {
			return err
		}
	}
	var line []byte
	for _, family := range spool.families() {
		fmt.Fprintf(w, "# TYPE %s unknown\n", family)
		err := spool.each(family, func(labels string, p point) error {
			line = append(append(append(line[:0], family...), labels...), ' ')
			line = append(append(line, delta.Float(p.value).String()...), ' ')
			line = append(strconv.AppendFloat(line, float64(p.unixMilli)/1000, 'f', 3, 64), '\n')
			_, err := w.Write(line)
			return err
		})
		if err != nil {
			return err
		}
	}
	_, err = io.WriteString(w, "# EOF\n")
	return err
}

// targetLabels adds to a series' labels those that say where it is from.
// As in Prometheus, a label whose name is taken becomes exported_NAME.
func targetLabels(cell *campaign.Cell, instance string, series *delta.Series) (labels []delta.Label) {
	add := func(name, value string) {
		name = strings.ReplaceAll(model.EscapeName(name, model.UnderscoreEscaping), ":", "_")
		for name == model.MetricNameLabel || slices.ContainsFunc(labels, func(l delta.Label) bool { return l.Name == name }) {
			name = "exported_" + name
		}
		if value != "" {
			labels = append(labels, delta.Label{Name: name, Value: value})
		}
	}
	add("cell", cell.Name)
	add("instance", instance)
	for _, key := range slices.Sorted(maps.Keys(cell.Summary.Labels)) {
		add("label_"+key, cell.Summary.Labels[key])
	}
	for _, l := range series.Labels {
		add(l.Name, l.Value)
	}
	return labels
}
