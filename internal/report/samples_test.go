package report

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/cells"
)

// awkward has what a strict reader could stumble on, and cells that are hours apart and out of order.
func awkward(t *testing.T) (root string) {
	root = record(t,
		cells.Script{Name: "a", GPUs: 2, Labels: map[string]string{"arm": "base", "odd key": "q\"\\\n"}, Marks: map[int]string{0: "warmup", 5: "measured"}},
		cells.Script{
			Name: "b", Steps: 4, GPUs: -1, NoCgroup: true, Engines: []string{"x", "y"}, Start: time.Date(2026, 1, 1, 9, 59, 59, 1e6, time.UTC),
			Page: func(engine string, step int) string {
				if engine == "y" && step == 2 {
					return ""
				}
				return fmt.Sprintf("odd_total{cell=\"own\",instance=\"%s\"} %d\nnan NaN\ninf +Inf\n{\"dotted.name\",\"a.b\"=\"é\"} 1\n", engine, step)
			},
			Edit: func(step int, r *delta.Reading) {
				switch step {
				case 3:
					r.UnixNano -= int64(time.Hour) // the wall clock steps back
				case 4:
					r.At -= 500*time.Millisecond - time.Microsecond // within the millisecond of the step before
				}
			},
		})
	merged := filepath.Join(root, "merged")
	var fleet delta.Fleet
	for _, host := range []string{"h1", "h2"} {
		cells.Write(t, filepath.Dir(evidence.HostDir(merged, host)), cells.Script{Name: host, Steps: 2})
		fleet.Hosts = append(fleet.Hosts, delta.FleetHost{Name: host, Engines: []string{"engine"}})
	}
	_, err := evidence.Merge(merged).Finish(fleet)
	must(t, err)
	return root
}

func runTool(t *testing.T, dir, tool string, args ...string) string {
	t.Helper()
	path, err := exec.LookPath(tool)
	testrig.Require(t, tool, err)
	var complaints bytes.Buffer
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", tool, err, output, &complaints)
	}
	return strings.TrimSpace(string(output))
}

func TestDuckDBReadsTheParquetFile(t *testing.T) {
	root := awkward(t)
	must(t, os.WriteFile(filepath.Join(root, "all.parquet"), []byte(report(t, "parquet", root, campaign.Options{})), 0o600))
	must(t, os.WriteFile(filepath.Join(root, "narrow.parquet"), []byte(report(t, "parquet", root, campaign.Options{Phase: "measured"}, "vllm:generation")), 0o600))
	for query, want := range map[string]string{
		"count(distinct series), count(*) from 'all.parquet' where cell = 'a' and source = 'engine'":                             "84|1764",
		"min(epoch_ms(time)), max(elapsed_seconds), max(cell_labels ->> 'arm') from 'all.parquet' where cell = 'a'":              "1767323045000|10.0|base",
		"labels ->> 'gpu', max(value) / 2^30 from 'all.parquet' where cell = 'a' and metric like '%used%' group by 1 order by 1": "0|60.25\n1|61.25",
		"max(value) / 2^30 from 'all.parquet' where metric = 'cellmeter_cgroup_memory_limit_bytes'":                              "52.0",
		"count(*) from 'all.parquet' where cell = 'b' and (source = 'gpu' or metric like '%cgroup%')":                            "0",
		"engine, count(*) from 'all.parquet' where metric = 'odd_total' group by 1 order by 1":                                   "x|5\ny|4",
		"cell, state, engine, elapsed_seconds from 'all.parquet' where metric = 'cellmeter_engine_up' and value = 0":             "b|accepted|y|1.0",
		"distinct host, engine from 'all.parquet' where cell = 'merged' order by all":                                            "h1|h1/engine\nh1|NULL\nh2|h2/engine\nh2|NULL",
		"phase, count(*), max(value) - min(value) from 'narrow.parquet' group by 1":                                              "measured|16|3840.0",
	} {
		if got := runTool(t, root, "duckdb", "-list", "-noheader", "-c", "select "+query); got != want {
			t.Errorf("select %s\ngot  %s\nwant %s", query, got, want)
		}
	}
}

func TestPromtoolBackfillsEverySample(t *testing.T) {
	root, dir := awkward(t), t.TempDir()
	text := report(t, "openmetrics", root, campaign.Options{})
	must(t, os.WriteFile(filepath.Join(dir, "cells.om"), []byte(text), 0o600))
	runTool(t, dir, "promtool", "tsdb", "create-blocks-from", "openmetrics", "cells.om", "data")
	must(t, os.Mkdir(filepath.Join(dir, "data", "wal"), 0o700)) // dump expects one
	stored := runTool(t, dir, "promtool", "tsdb", "dump", "data") + "\n"
	same(t, strings.Count(text, "\n")-strings.Count("\n"+text, "\n#"), strings.Count(stored, "\n"))
	for _, want := range []string{
		`{__name__="vllm:generation_tokens_total", cell="a", engine="0", instance="engine", label_arm="base", label_odd_key="q\"\\\n", model_name="scripted/model-14b-instruct"} 5120 1767323055000`,
		`{__name__="odd_total", cell="b", exported_cell="own", exported_instance="x", instance="x"} 4 1767261600501`,
		`{__name__="dotted_name", a_b="é", cell="b", instance="y"} 1 1767261599001`,
		`{__name__="cellmeter_host_memory_available_bytes", cell="merged", instance="h2"} `,
	} {
		if !strings.Contains(stored, want) {
			t.Errorf("Prometheus lacks %s", want)
		}
	}
}

func TestOpenMetricsGroupsFamiliesAndSeries(t *testing.T) {
	text, whole := strings.CutSuffix(report(t, "openmetrics", awkward(t), campaign.Options{}), "# EOF\n")
	same(t, true, whole)
	var family, series, latest string
	seen := map[string]bool{}
	for line := range strings.Lines(text) {
		name, declares := strings.CutPrefix(strings.TrimSuffix(line, " unknown\n"), "# TYPE ")
		at := line[strings.LastIndex(line, " "):]
		if declares {
			family = name
		} else {
			name = line[:strings.LastIndex(line, "}")]
		}
		if !strings.HasPrefix(name+"{", family+"{") || name != series && seen[name] || name == series && at <= latest {
			t.Fatalf("out of place: %s", line)
		}
		series, latest, seen[name] = name, at, true
	}
}

func TestSpoolKeepsOrderAcrossSpills(t *testing.T) {
	s, err := newSpool()
	must(t, err)
	defer s.close()
	const times = mostHeldPoints + 10
	tracks := []*track{s.track("f", "a"), s.track("f", "b")}
	for at := range int64(times) {
		for _, value := range []float64{-1, float64(at)} {
			s.add(tracks[0], point{at, value})
			s.add(tracks[1], point{at, value})
			if err := s.spillIfFull(); err != nil || len(tracks[0].points)+len(tracks[1].points) > mostHeldPoints+2 {
				t.Fatal("too many points are in memory", err)
			}
		}
	}
	must(t, s.retire())
	var n int64
	must(t, s.each("f", func(labels string, p point) error {
		if want := (point{n % times, float64(n % times)}); p != want || labels != tracks[n/times].Labels {
			return fmt.Errorf("point %d is %v of %s", n, p, labels)
		}
		n++
		return nil
	}))
	same(t, int64(2*times), n)
}

func TestDamagedEvidenceCostsOnlyItsCell(t *testing.T) {
	root := record(t, cells.Script{Name: "a"}, cells.Script{Name: "b", Killed: true})
	must(t, os.WriteFile(filepath.Join(root, "a/engines/engine/scrapes.prom.zst"), []byte("not zstd"), 0o600))
	var text, warnings strings.Builder
	must(t, writeTo(&text, "openmetrics", root, campaign.Options{}, Options{Warn: func(err error) { fmt.Fprintln(&warnings, err) }}))
	if !strings.Contains(text.String(), `cell="b"`) || !strings.Contains(warnings.String(), "a lacks samples") || !strings.Contains(warnings.String(), "b is not accepted (interrupted)") {
		t.Errorf("warnings: %s", &warnings)
	}
}
