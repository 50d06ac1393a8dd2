package daemon

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"cellmeter/delta"
	"cellmeter/internal/api"
)

const benchResults = `{"backend": "vllm", "duration": 2.0, "completed": 3, "total_input_tokens": 0, "total_output_tokens": 0, "mean_ttft_ms": 12.5}`

func TestUploadsSurviveARestartAndComeBackInTheArchive(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.post("a/begin", ``).ok()
	r.call("PUT cells/a/results/wrong.json", "{}").ok()
	r.call("PUT cells/a/results/bench.json?age_seconds=0.5", benchResults).holds(`{"path": "results/bench.json"}`)
	r.call("PUT cells/a/attachments/notes.txt", "first").ok()
	r.restart()
	r.call("PUT cells/a/attachments/notes.txt", "second").holds(`{"bytes": 6}`)
	r.engine.Set(idleEngine(3))
	summary := r.post("a/end", ``).finds(delta.Gap).holds(`{"valid": true}`).summary()
	if len(summary.Expectations) == 0 || summary.Expectations[0].Outcome != delta.Matched {
		t.Errorf("the results were not reconciled: %+v", summary.Expectations)
	}
	r.wantSound("a")
	r.call("PUT cells/a/attachments/late.txt", "x").fails(api.Ended, "")

	var got, want []string
	for archive := tar.NewReader(bytes.NewReader(r.get("cells/a/evidence").ok().body)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		r.must(err)
		content, _ := io.ReadAll(archive)
		stored, _ := os.ReadFile(filepath.Join(r.folder("a", 1), header.Name))
		if got = append(got, header.Name); !bytes.Equal(content, stored) || !bytes.Equal(r.get("cells/a/evidence/"+header.Name).ok().body, stored) {
			t.Errorf("%s differs from the stored file", header.Name)
		}
	}
	for _, file := range summary.Evidence {
		want = append(want, file.Path)
	}
	if !slices.Equal(got, append(want, "summary.json")) || slices.Contains(got, "results/wrong.json") || !slices.Contains(got, "attachments/notes.txt") {
		t.Errorf("the archive holds %v, and the summary lists %v", got, want)
	}
	r.get("cells/a/evidence/..%2F.receipt.json").fails(api.NotFound, "no file")
	r.get("cells/a/evidence/engines").fails(api.NotFound, "no file")
}

func TestUploadsAreBoundedAndNeverHalfStored(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(c *Config) { c.Limits.Uploads, c.Limits.UploadBytes = 2, 10 })
	r.post("a/begin", ``).ok()
	for _, name := range []string{"..%2Fcell.json", "%2E%2E", ".x.draft"} {
		r.call("PUT cells/a/attachments/"+name, "x").fails(api.BadRequest, "one file name")
	}
	r.call("PUT cells/a/results/r?age_seconds=NaN", "x").fails(api.BadRequest, "age_seconds")
	r.call("PUT cells/a/attachments/one", "123456").ok()
	r.call("PUT cells/a/attachments/two", "12345").fails(api.TooLarge, "10 B")
	r.send(t.Context(), "PUT cells/a/attachments/two", io.MultiReader(strings.NewReader("of unknown length"))).fails(api.TooLarge, "10 B")
	if cut := r.send(t.Context(), "PUT cells/a/attachments/cut", iotest.TimeoutReader(strings.NewReader("12"))); cut.err == nil {
		t.Errorf("a body that was cut off got status %d", cut.status)
	}
	r.call("PUT cells/a/attachments/two", "1234").ok()
	r.call("PUT cells/a/attachments/three", "").fails(api.OverLimit, "2 uploaded files")
	r.post("a/end", ``).ok()
	kept, _ := namesIn(filepath.Join(r.folder("a", 1), "attachments"))
	if slices.Sort(kept); !slices.Equal(kept, []string{"one", "two"}) {
		t.Errorf("the attachments are %v", kept)
	}
}
