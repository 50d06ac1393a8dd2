package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/testrig"
	"cellmeter/internal/testrig/scripted"
)

func (u *user) wantNoCell(cell string) {
	u.t.Helper()
	if _, err := os.Lstat(u.path("cells", cell)); err == nil {
		u.t.Errorf("the name %s is taken", cell)
	}
}

func (u *user) decodedSummary(cell string) (summary delta.Summary) {
	u.t.Helper()
	if err := json.Unmarshal(u.summary(cell), &summary); err != nil {
		u.t.Fatal(err)
	}
	return summary
}

// storedText returns each file of a cell by its path, unpacked by the standard zstd program.
func (u *user) storedText(cell string) map[string]string {
	u.t.Helper()
	zstd, err := exec.LookPath("zstd")
	testrig.Require(u.t, "zstd", err)
	files := map[string]string{}
	err = fs.WalkDir(os.DirFS(u.path("cells", cell)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text := u.read("cells", cell, path)
		if strings.HasSuffix(path, ".zst") {
			if text, err = exec.Command(zstd, "-dc", u.path("cells", cell, path)).Output(); err != nil {
				return fmt.Errorf("zstd cannot read %s: %w", path, err)
			}
		}
		files[path] = string(text)
		return nil
	})
	if err != nil {
		u.t.Fatal(err)
	}
	return files
}

// wantSoundEvidence checks that the summary lists every other file, with its true size and hash.
func (u *user) wantSoundEvidence(cell string) map[string]string {
	u.t.Helper()
	listed := u.decodedSummary(cell).Evidence
	for _, file := range listed {
		if content := u.read("cells", cell, file.Path); int64(len(content)) != file.Bytes || fmt.Sprintf("%x", sha256.Sum256(content)) != file.SHA256 {
			u.t.Errorf("%s does not match %+v", file.Path, file)
		}
	}
	files := u.storedText(cell)
	if len(files) != len(listed)+1 {
		u.t.Errorf("the cell has %d files, and its summary lists %+v", len(files), listed)
	}
	return files
}

func (u *user) wantNotStored(cell string, secrets ...string) {
	u.t.Helper()
	for path, text := range u.storedText(cell) {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				u.t.Errorf("%s holds %q", path, secret)
			}
		}
	}
}

func TestEvidenceHoldsEveryScrapeByteForByte(t *testing.T) {
	first, middle, last := "a_total 1\r\n", "# é\na_total 2\nnot a line\n", "a_total   3.0"
	u, engine := newUser(t), scripted.Start(t, first)
	u.record("c", only(engine.URL, "--attach", u.write("notes.txt", "mine")), func() {
		engine.Show(middle, 2)
		engine.Set(last)
	}).exits(0)
	files := u.wantSoundEvidence("c")
	if files["engines/engine/first.prom"] != first || files["engines/engine/last.prom"] != last || files["attachments/notes.txt"] != "mine" {
		t.Errorf("the plain files are wrong: %q", files)
	}
	stream := files["engines/engine/scrapes.prom.zst"]
	counts := []int{strings.Count(stream, first), strings.Count(stream, middle), strings.Count(stream, last)}
	if stream != strings.Repeat(first, counts[0])+strings.Repeat(middle, counts[1])+strings.Repeat(last, counts[2]) || counts[1] < 2 {
		t.Errorf("the stream is %q", stream)
	}
	scripted.Holds(t, u.summary("c"), fmt.Sprintf(`{"sampling": {"engine/engine": {"samples": %d, "failures": 0}}}`, counts[0]+counts[1]+counts[2]))
	scripted.Holds(t, json.RawMessage(files["cell.json"]), `{"format": 1}`)
	for line := range strings.Lines(files["readings.jsonl.zst"]) {
		var r delta.Reading
		if err := json.Unmarshal([]byte(line), &r); err != nil || r.At <= 0 || r.UnixNano <= 0 {
			t.Errorf("a reading lacks a time (%v): %s", err, line)
		}
	}
}

func TestCellIsNeverOverwritten(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, vllm{}.Page())
	again := func() {
		if r := u.cellmeter(command("run c", only(engine.URL), "-- echo ran")...).exits(1, "already exists"); r.stdout != "" {
			t.Error("the command ran")
		}
		u.cellmeter(command("begin c", only(engine.URL), "")...).exits(1, "already exists")
		u.cellmeter("end", "c").exits(1)
	}
	u.record("c", only(engine.URL), again).exits(0)
	before := u.summary("c")
	if again(); !bytes.Equal(before, u.summary("c")) {
		t.Error("the summary changed")
	}
	u.wantSoundEvidence("c")
}
