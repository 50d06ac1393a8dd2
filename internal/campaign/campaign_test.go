package campaign_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/evidence"
	"cellmeter/internal/testrig/cells"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, options campaign.Options, dirs ...string) *campaign.Campaign {
	t.Helper()
	c, err := campaign.Load(dirs, options)
	must(t, err)
	return c
}

// folder writes a short cell at each path, and returns the folder that holds them.
func folder(t *testing.T, paths ...string) string {
	root := t.TempDir()
	for _, path := range paths {
		cells.Write(t, filepath.Join(root, filepath.Dir(path)), cells.Script{Name: filepath.Base(path), Steps: 2})
	}
	return root
}

// listed checks the cells in order: "name" when accepted and required, "name:state" otherwise, and "+" for not required.
func listed(t *testing.T, c *campaign.Campaign, want string) {
	t.Helper()
	var got []string
	for _, cell := range c.Cells {
		text := cell.Name
		if cell.State != campaign.Accepted {
			text += ":" + string(cell.State)
		}
		if !cell.Required {
			text += "+"
		}
		if got = append(got, text); (cell.Why == "") != (cell.State == campaign.Accepted) {
			t.Errorf("%s is %s because %q", cell.Name, cell.State, cell.Why)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, " "), want)
	}
}

func TestNames(t *testing.T) {
	root := folder(t, "a/c16", "a/c2", "a/only", "b/deep/c2", ".trash/c9")
	at := func(path string) string { return filepath.Join(root, path) }
	must(t, os.Symlink("c2", at("a/0-latest")))
	must(t, os.Symlink("..", at("a/loop")))
	must(t, os.WriteFile(at("summary.json"), []byte(`{"of": "another tool"}`), 0o600))

	listed(t, load(t, campaign.Options{}, root), "a/c2 a/c16 a/only b/deep/c2")
	listed(t, load(t, campaign.Options{}, at("a/c2"), at("b"), at("a/c2")+"/", at("a/0-latest")), "a/c2 b/deep/c2")
	c := load(t, campaign.Options{}, at("a/c16"), at("a/only"))
	if listed(t, c, "c16 only"); c.Root != at("a") {
		t.Errorf("the root is %s", c.Root)
	}
	t.Chdir(at("a/only"))
	listed(t, load(t, campaign.Options{}, "."), "only")
}

func TestEachStateHasItsCause(t *testing.T) {
	root := t.TempDir()
	for _, s := range []cells.Script{
		{Name: "preempted", Preemptions: 3}, {Name: "restarted", Restart: true}, {Name: "failed", ExitStatus: 7},
		{Name: "killed", Killed: true}, {Name: "cut"}, {Name: "newer"}, {Name: "ruined", Killed: true}, {Name: "unwritten"}, {Name: "wrong"},
	} {
		cells.Write(t, root, s)
	}
	edit := func(cell, old, replacement string) {
		path := filepath.Join(root, cell, "summary.json")
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
	}
	must(t, os.Truncate(filepath.Join(root, "cut/summary.json"), 5000))
	edit("newer", "cell/v1", "cell/v2")
	edit("wrong", `"native_counter_deltas": {`, `"native_counter_deltas": {"x_total": "3",`)
	must(t, os.Remove(filepath.Join(root, "ruined/cell.json")))
	must(t, os.Remove(filepath.Join(root, "unwritten/summary.json")))

	for _, skim := range []bool{false, true} {
		c := load(t, campaign.Options{Skim: skim}, root)
		listed(t, c, "cut:broken failed:failed killed:interrupted newer:broken preempted restarted:invalid ruined:broken unwritten:interrupted wrong:broken")
		for i, cause := range []string{"not whole JSON", "bench exited with 7", "never ended", "cell/v2", "", "restart", "cell.json", "no summary.json", "x_total"} {
			if cell := c.Cells[i]; !strings.Contains(cell.Why, cause) || (cell.Summary == nil) != (cell.State == campaign.Broken) {
				t.Errorf("%s: %q lacks %q, or its summary is wrongly there or not", cell.Name, cell.Why, cause)
			}
		}
		if c.Cells[2].Summary.Metrics.Requests.Value == nil {
			t.Error("the killed cell has no figures")
		}
	}
	if _, err := os.Stat(filepath.Join(root, "killed/summary.json")); err == nil {
		t.Error("loading finished the killed cell")
	}
}

func TestDecodingGivesBackTheStoredSummary(t *testing.T) {
	dir := cells.Write(t, t.TempDir(), cells.Script{
		Name: "c", Labels: map[string]string{"é\"\n": "<\u2028\\😀>"}, Engines: []string{"a", "b"}, Marks: map[int]string{0: "x", 5: "y"}, Restart: true,
		Page: func(engine string, step int) string {
			return fmt.Sprintf("vllm:num_requests_running 0\nx_total{e=%q,q=\"\\\"é\\\\\"} %d\n", engine, step*9007199254740993)
		},
	})
	stored, err := os.ReadFile(filepath.Join(dir, "summary.json"))
	must(t, err)
	var want delta.Summary
	must(t, json.Unmarshal(stored, &want))
	got, err := evidence.EncodeJSON(load(t, campaign.Options{}, dir).Cells[0].Summary)
	must(t, err)
	if diff := cmp.Diff(string(stored), string(got)); diff != "" {
		t.Error(diff)
	}
	skimmed := load(t, campaign.Options{Skim: true, Phase: "y"}, dir).Cells[0].Summary
	if diff := cmp.Diff(want.Phases[1].Engines["b"].NativeCounterDeltas, skimmed.Engines["b"].NativeCounterDeltas, cmp.AllowUnexported(delta.Number{})); diff != "" {
		t.Error(diff)
	}
}

func TestPhases(t *testing.T) {
	root := t.TempDir()
	marks := map[int]string{0: "warmup", 5: "measured"}
	cells.Write(t, root, cells.Script{Name: "chosen", Marks: marks, Phase: "measured"})
	cells.Write(t, root, cells.Script{Name: "marked", Marks: marks})
	cells.Write(t, root, cells.Script{Name: "plain"})
	for phase, want := range map[string]string{"": "[60 80 80]", "warmup": "[20 20 missing]", "measured": "[60 60 missing]"} {
		var got []any
		for _, cell := range load(t, campaign.Options{Phase: phase, Skim: true}, root).Cells {
			if got = append(got, cell.State); cell.Summary != nil {
				got[len(got)-1] = cell.Summary.Metrics.Requests.Value
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("phase %q: got %v requests, want %s", phase, got, want)
		}
	}
	if _, err := campaign.Load([]string{root}, campaign.Options{Phase: "measure"}); err == nil || !strings.Contains(err.Error(), `"measured" "warmup"`) {
		t.Errorf("a mistyped phase gave %v", err)
	}
}

func TestNothingToLoad(t *testing.T) {
	root := folder(t, "c")
	for dir, want := range map[string]string{t.TempDir(): "there is no cell in", root + "/absent": "no such file", root + "/c/summary.json": "is a file"} {
		if _, err := campaign.Load([]string{dir}, campaign.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", dir, err, want)
		}
	}
}
