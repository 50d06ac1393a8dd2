package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
)

func measured(value float64) delta.Figure {
	return delta.Figure{Status: delta.Measured, Value: new(delta.Float(value))}
}

// parseCells reads "NAME ARM KEY=VALUE...; ...". The keys @tokens, @running and @state set those instead of a label.
func parseCells(text string) (all []campaign.Cell) {
	for line := range strings.SplitSeq(text, ";") {
		fields := strings.Fields(line)
		s := &delta.Summary{Labels: map[string]string{"arm": fields[1]}, Metrics: delta.Metrics{InputTokens: measured(1000)}}
		cell := campaign.Cell{Name: fields[0], State: campaign.Accepted, Summary: s}
		for _, field := range fields[2:] {
			key, value, _ := strings.Cut(field, "=")
			n, _ := strconv.ParseFloat(value, 64)
			switch key {
			case "@tokens":
				s.Metrics.InputTokens = measured(n)
			case "@running":
				s.Metrics.Concurrency.Status, s.Metrics.Concurrency.Observation = delta.Measured, &delta.Concurrency{EngineMax: new(delta.Float(n))}
			case "@state":
				cell.State = campaign.State(value)
			default:
				s.Labels[key] = value
			}
		}
		all = append(all, cell)
	}
	return all
}

func compared(t *testing.T, cells []campaign.Cell, options Options) *Comparison {
	t.Helper()
	options.By = cmp.Or(options.By, "arm")
	c, err := Cells(cells, options)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestPairing(t *testing.T) {
	for _, c := range []struct {
		name, cells, want, says string
		options                 Options
	}{
		{name: "by labels, whatever the names", cells: "x a c=1; y a c=4; z b c=4; w b c=1", want: "x:w y:z"},
		{name: "by names alone", cells: "a-ctx10240-c4 a; a-ctx40960-c4 a; b-ctx10240-c4 b; b-ctx40960-c4 b", want: "a-ctx10240-c4:b-ctx10240-c4 a-ctx40960-c4:b-ctx40960-c4"},
		{name: "c1 and c2 are not repeats", cells: "a-c1 a; a-c2 a; b-c1 b; b-c2 b", want: "a-c1:b-c1 a-c2:b-c2"},
		{name: "nor are tp-1 and tp-2", cells: "a-tp-1 a; a-tp-2 a; b-tp-1 b; b-tp-2 b", want: "a-tp-1:b-tp-1 a-tp-2:b-tp-2"},
		{name: "nor are 0.1 and 0.2", cells: "a-t0.1 a; a-t0.2 a; b-t0.1 b; b-t0.2 b", want: "a-t0.1:b-t0.1 a-t0.2:b-t0.2"},
		{name: "nor are 1, 2, 4", cells: "a-1 a; a-2 a; a-4 a; b-1 b; b-2 b; b-4 b", want: "a-1:b-1 a-2:b-2 a-4:b-4"},
		{name: "nor numbers with other work", cells: "a-1 a; a-2 a @tokens=2000; b-1 b; b-2 b @tokens=2000", want: "a-1:b-1 a-2:b-2"},
		{name: "nor numbers with other load", cells: "a-1 a @running=1; a-2 a @running=2; b-1 b; b-2 b", want: "a-1:b-1 a-2:b-2"},
		{name: "labels tell only part", cells: "a-c1 a m=x; a-c4 a m=x; b-c1 b m=x; b-c4 b m=x", want: "a-c1:b-c1 a-c4:b-c4"},
		{name: "numbered repeats", cells: "a-c4-1 a; a-c4-2 a; b-c4-1 b; b-c4-2 b; b-c4-3 b", want: "a-c4-1,a-c4-2:b-c4-1,b-c4-2,b-c4-3", says: "read as repeats"},
		{name: "numbered arms", cells: "a1 a; a2 a; b1 b; b2 b", want: "a1,a2:b1,b2", says: "read as repeats"},
		{name: "interleaved", cells: "01-a a; 02-b b; 03-a a; 04-b b", want: "01-a,03-a:02-b,04-b", says: "read as repeats"},
		{name: "marked repeats", cells: "a-rep1-c4 a; a-rep7-c4 a; b-run-3-c4 b", want: "a-rep1-c4,a-rep7-c4:b-run-3-c4"},
		{name: "folders of repeats", cells: "run1/a-c4 a; run1/b-c4 b; run2/a-c4 a; run2/b-c4 b", want: "run1/a-c4,run2/a-c4:run1/b-c4,run2/b-c4"},
		{name: "folders of workloads", cells: "long/a a; long/b b; short/a a; short/b b", want: "long/a:long/b short/a:short/b"},
		{name: "folders of arms", cells: "mon/a-c1 a; mon/a-c4 a; tue/b-c1 b; tue/b-c4 b", want: "mon/a-c1:tue/b-c1 mon/a-c4:tue/b-c4"},
		{name: "a repeat label", cells: "a-c4-x a rep=x; a-c4-y a rep=y; b-c4-x b rep=x", want: "a-c4-x,a-c4-y:b-c4-x"},
		{name: "a run label pools no workloads", cells: "a-c1 a run=p; a-c4 a run=q; b-c1 b run=s; b-c4 b run=t", want: "a-c1:b-c1 a-c4:b-c4"},
		{name: "declared repeats with other work", cells: "a-rep1 a; a-rep2 a @tokens=2000; b-rep1 b", want: "a-rep1,a-rep2:b-rep1", says: "repeats of a did different work"},
		{name: "labels of the arm", cells: "a-v1.0-c1 a image=v1.0; a-v1.0-c4 a image=v1.0; b-v2-c1 b image=v2 spec=on", want: "a-v1.0-c1:b-v2-c1 !a-v1.0-c4", says: "v1.0 in a, v2 in b"},
		{name: "nicknames", cells: "old-c1 a; old-c4 a; new-c1 b; new-c4 b", want: "old-c1:new-c1 old-c4:new-c4"},
		{name: "any two names", cells: "first a; second b", want: "first:second", says: "single pair"},
		{name: "names of different workloads", cells: "a-ctx1 a; b-ctx4 b", want: "!a-ctx1 !b-ctx4", says: "--ignore-names"},
		{name: "labels outweigh names", cells: "a-x a c=1; b-y b c=1", want: "a-x:b-y", says: "names differ"},
		{name: "opaque names", cells: "p a c=1; q a c=1; s b c=1; t b c=1", want: "p,q:s,t", says: "WARNING: The names have no counterparts"},
		{name: "opaque names with other work", cells: "p a; q a @tokens=5; s b", want: "!p !q !s"},
		{name: "no counterpart pools nothing", cells: "a-c1 a m=x; a-c4 a m=x; b-c8 b m=x", want: "!a-c1 !a-c4 !b-c8"},
		{name: "--ignore-names", cells: "a-x a; a-y a; b-x b", options: Options{IgnoreNames: true}, want: "a-x,a-y:b-x"},
		{name: "--ignore-label", cells: "a-seed5 a seed=5; a-seed9 a seed=9; b-seed7 b seed=7", options: Options{IgnoreLabels: []string{"seed"}}, want: "a-seed5,a-seed9:b-seed7"},
		{name: "invalid cells still show the workloads", cells: "p a c=1; q a c=4 @state=invalid; s b c=1 @state=failed; t b c=4", want: "!p !t", says: "q: invalid"},
		{name: "three arms", cells: "x-c1 x; y-c1 y; y-c4 y; base-c1 base", want: "base-c1:x-c1 base-c1:y-c1 !y-c4"},
		{name: "--baseline", cells: "base base; b b", options: Options{Baseline: "b"}, want: "b:base"},
		{name: "different work", cells: "a a; b b @tokens=1100", want: "a:b", says: "different work (input_tokens 1,000 against 1,100)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := compared(t, parseCells(c.cells), c.options)
			var got []string
			for _, p := range result.Pairs {
				got = append(got, strings.Join(p.BaselineCells, ",")+":"+strings.Join(p.Cells, ","))
			}
			for _, cell := range result.Unpaired {
				got = append(got, "!"+cell.Cell)
			}
			if text := printed(t, result.WriteText); !slices.Equal(got, strings.Fields(c.want)) || !strings.Contains(text, c.says) {
				t.Errorf("got %v, want %s and %q in:\n%s", got, c.want, c.says, text)
			}
		})
	}
}

func TestCopiesAreNotRepeats(t *testing.T) {
	cells := parseCells("run1/a a; run2/a a; run1/b b")
	for i, hash := range []string{"x", "x", "y"} {
		cells[i].Summary.Evidence = []delta.EvidenceFile{{Path: "cell.json", SHA256: hash}}
	}
	if c := compared(t, cells, Options{}); len(c.Pairs[0].BaselineCells) != 1 || !strings.Contains(fmt.Sprint(c.LeftOut), "copy of run1/a") {
		t.Errorf("got %+v", c)
	}
}

func TestOptionsThatDoNotFit(t *testing.T) {
	for want, options := range map[string]Options{
		`the labels are ["arm" "m"]`: {By: "army"},
		"needs two values":           {By: "m"},
		`--baseline "c"`:             {By: "arm", Baseline: "c"},
		`--ignore-label "sed"`:       {By: "arm", IgnoreLabels: []string{"sed"}},
		"give --baseline":            {By: "arm", Thresholds: []Threshold{{Metric: "preemptions"}}},
	} {
		if _, err := Cells(parseCells("a a m=x; b b m=x"), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
