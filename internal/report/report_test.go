package report

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cellmeter/internal/campaign"
	"cellmeter/internal/testrig/cells"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func record(tb testing.TB, scripts ...cells.Script) (root string) {
	root = tb.TempDir()
	for _, s := range scripts {
		cells.Write(tb, root, s)
	}
	return root
}

func writePlan(tb testing.TB, root string, names ...string) campaign.Options {
	path := filepath.Join(root, "plan.txt")
	must(tb, os.WriteFile(path, []byte(strings.Join(names, "\n")), 0o600))
	return campaign.Options{Plan: path}
}

func writeTo(w io.Writer, name, root string, load campaign.Options, options Options) error {
	format := Formats()[slices.IndexFunc(Formats(), func(f Format) bool { return f.Name == name })]
	load.Skim = !format.Detailed
	c, err := campaign.Load([]string{root}, load)
	if err != nil {
		return err
	}
	return format.Write(w, c, options)
}

func report(tb testing.TB, name, root string, load campaign.Options, prefixes ...string) string {
	tb.Helper()
	var text bytes.Buffer
	must(tb, writeTo(&text, name, root, load, Options{Prefixes: prefixes}))
	return text.String()
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// mixed is a campaign with a known zero, an unknown and a bound for the same figures.
func mixed(t *testing.T) (string, campaign.Options) {
	root := record(t, cells.Script{Name: "good", Preemptions: 3}, cells.Script{Name: "bare", GPUs: -1, NoCgroup: true},
		cells.Script{Name: "restarted", Restart: true}, cells.Script{Name: "extra", ExitStatus: 1})
	return root, writePlan(t, root, "good", "bare", "restarted", "never")
}

func TestText(t *testing.T) {
	root, plan := mixed(t)
	text := report(t, "text", root, plan)
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	for _, want := range []string{
		"5 cells: 2 accepted, 1 invalid, 1 failed, 1 missing. Required and accepted: 2 of 4.",
		"Cell State Requests Tokens Running Preempted Refused OOMs KV peak GPU peak Host peak",
		"good accepted 80 512/s to 569/s 4 3 0 0 4.3% 60.3 GiB 12.1 GiB",
		"bare accepted 80 512/s to 569/s 4 0 0 unknown 4.3% unknown unknown",
		"restarted invalid at least 80 at least 512/s 4 unknown unknown",
		"Unknown in every cell: TTFT p50.",
		"never missing: the plan requires it",
		"extra failed: bench exited with 1.",
		"good preempted: preemptions: 3.",
	} {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, want) }) {
			t.Errorf("no line starts with %q in:\n%s", want, text)
		}
	}
}

func readCSV(t *testing.T, text string) (rows []map[string]string) {
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	must(t, err)
	for _, record := range records[1:] {
		rows = append(rows, map[string]string{})
		for i, name := range records[0] {
			rows[len(rows)-1][name] = record[i]
		}
	}
	return rows
}

func TestCSVLeavesTheUnknownEmpty(t *testing.T) {
	root, plan := mixed(t)
	const series = `vllm:num_preemptions_total{engine="0",model_name="scripted/model-14b-instruct"}`
	var got [][]any
	for _, row := range readCSV(t, report(t, "csv", root, plan, "vllm:num_preemptions")) {
		got = append(got, []any{row["cell"], row["required"], row["requests"], row["preemptions"], row[series], row["ooms"], strings.HasPrefix(row["inexact_fields"], "requests ")})
	}
	same(t, [][]any{
		{"good", "true", "80", "3", "3", "0", false}, {"bare", "true", "80", "0", "0", "", false}, {"restarted", "true", "80", "", "", "0", true},
		{"never", "true", "", "", "", "", false}, {"extra", "false", "80", "0", "0", "0", false},
	}, got)
}

func TestNamesAndLabelsStayText(t *testing.T) {
	const name = "=1+1|<b>*x*[y](z)`"
	root := record(t, cells.Script{Name: name, ExitStatus: 1, Phase: "\x1b[2J<i>http://i", Marks: map[int]string{0: "\x1b[2J<i>http://i"}, Labels: map[string]string{
		"a": " @SUM(1)", "b": "-2+3", "c": "x\r\n=1", "d": "\t=1", "e": `",=1`,
	}})
	plan := writePlan(t, root, name, "www.a.example \u202e")

	row := readCSV(t, report(t, "csv", root, plan))[0]
	same(t, []string{"'" + name, "' @SUM(1)", "'-2+3", "x??=1", "?=1", `",=1`}, []string{row["cell"], row["label_a"], row["label_b"], row["label_c"], row["label_d"], row["label_e"]})

	markdown := report(t, "markdown", root, plan)
	for _, want := range []string{`| =1+1\|&lt;b\>\*x\*\[y\](z)\` + "` ", `- **www\.a.example ?**: missing`, `http\://i`, "| --- | --- | ---: |"} {
		if !strings.Contains(markdown, want) || strings.Contains(markdown, "<") {
			t.Errorf("want %s and no < in:\n%s", want, markdown)
		}
	}
	for _, format := range []string{"text", "markdown", "csv", "openmetrics"} {
		if strings.ContainsAny(report(t, format, root, plan), "\x1b\r\t\u202e") {
			t.Errorf("%s holds a control character", format)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, os.ErrClosed }

func TestEveryFormatIsRepeatableAndReportsAFailedWrite(t *testing.T) {
	root, plan := mixed(t)
	for _, format := range Formats() {
		if first, second := report(t, format.Name, root, plan), report(t, format.Name, root, plan); first != second {
			t.Errorf("%s differs from run to run", format.Name)
		}
		if err := writeTo(fullDisk{}, format.Name, root, plan, Options{}); !errors.Is(err, os.ErrClosed) {
			t.Errorf("%s: got %v", format.Name, err)
		}
		if empty := t.TempDir(); report(t, format.Name, empty, writePlan(t, empty, "never")) == "" {
			t.Errorf("%s is empty before any cell has run", format.Name)
		}
	}
}

func TestSave(t *testing.T) {
	root := record(t, cells.Script{Name: "c", Steps: 2})
	at := func(path string) string { return filepath.Join(root, path) }
	writing := func(text string, err error) func(io.Writer) error {
		return func(w io.Writer) error {
			_, _ = io.WriteString(w, text)
			return err
		}
	}
	must(t, Save(at("r.txt"), writing("first", nil)))
	must(t, os.Symlink("r.txt", at("link.txt")))
	must(t, Save(at("link.txt"), writing("second", nil)))
	must(t, Save(os.DevNull, writing("x", nil)))
	if err := Save(at("r.txt"), writing("half", io.ErrShortWrite)); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	text, _ := os.ReadFile(at("r.txt"))
	entries, _ := os.ReadDir(root)
	same(t, []any{"second", 3}, []any{string(text), len(entries)})

	must(t, os.Symlink("c/summary.json", at("into.json")))
	must(t, os.Symlink("c/engines", at("engines")))
	for path, want := range map[string]string{
		"c/summary.json": "inside the cell", "c/engines/engine/new.txt": "inside the cell", "into.json": "inside the cell", "engines/x": "inside the cell",
		"c": "is a folder", "absent/r.txt": "no such file", "cell.json": "would pass for a cell",
	} {
		if err := Save(at(path), writing("x", nil)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
