// Package results reads a load generator's result file, whichever tool wrote it.
package results

import (
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"

	"cellmeter/delta"
	"cellmeter/internal/textfile"
)

// MaxBytes is the size of the largest file that Read accepts.
const MaxBytes = 1 << 30

// Read returns the results in a file. The cell's name picks its records from request receipts.
func Read(path, cell string) (*delta.ClientReading, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe could wait for ever
		return nil, fmt.Errorf("%s is not a regular file; name the result file itself", path)
	case info.Size() > MaxBytes:
		return nil, fmt.Errorf("%s is over the limit of %s; write the results without per-request detail", path, humanize.IBytes(MaxBytes))
	}
	text, err := textfile.Read(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	reading, err := parse(text, cell)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return reading, nil
}

func parse(text []byte, cell string) (*delta.ClientReading, error) {
	objects, err := splitObjects(text)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, errors.New("the file is empty; the load generator may have stopped before it wrote its results")
	}
	switch first := objects[0]; {
	case first.has("completed", "duration"):
		return lastRun(objects, readBench)
	case first.has("schema", "completed"):
		return lastRun(objects, readAnvil)
	case first.has("records"):
		return lastRun(objects, func(o object) (*delta.ClientReading, error) { return readReceipts(o, cell) })
	case first.has("metadata", "metrics"):
		return readAIPerf(objects)
	case first.has("run"), first.has("status"), first.has("e2e_ms"), first.has("error"):
		return readRequestLines(objects)
	case first.has("request_latency"), first.has("aiperf_version"):
		return nil, first.errorf("this is AIPerf's summary; give the profile_export.jsonl beside it")
	default:
		if err := first.decode(&struct{}{}); err != nil {
			return nil, err
		}
		return nil, first.errorf("not a known result format: expected vllm bench serve, SGLang bench_serving, AIPerf's profile_export.jsonl, %s, request receipts or JSON Lines with a \"status\" for each request", anvilSchema)
	}
}

// lastRun reads the newest run of a file that runs are appended to.
func lastRun(runs []object, read func(object) (*delta.ClientReading, error)) (*delta.ClientReading, error) {
	last := runs[len(runs)-1]
	reading, err := read(last)
	if err == nil && len(runs) > 1 {
		reading.Notes = append(reading.Notes, fmt.Sprintf("the results are the last of the %d runs in the file, at line %d", len(runs), last.line))
	}
	return reading, err
}
