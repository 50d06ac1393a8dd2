package delta_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
)

func usedLines(log string) []delta.LogLine {
	filter := delta.NewLogFilter(delta.BuiltinProfiles())
	for line := range strings.SplitSeq(log, "\n") {
		filter.Add([]byte(line), time.Time{})
	}
	return filter.Take()
}

func metricsWithLog(t *testing.T, metric, before, during string) delta.Metrics {
	c := newScrapeCell(t, delta.Setup{Engines: []delta.EngineSetup{{Name: "e", Log: delta.LogSetup{Source: "engine.log"}}}})
	c.add(delta.Reading{Log: &delta.LogReading{Engine: "e", History: true, Lines: usedLines(before)}})
	c.round(metric + " 0\n")
	c.add(delta.Reading{Log: &delta.LogReading{Engine: "e", Final: true, Lines: usedLines(during)}})
	return c.end(metric + " 0\n").Metrics
}

func TestLoggedSizes(t *testing.T) {
	const start, kv = "Initializing a V1 LLM engine with config: tensor_parallel_size=%d, pipeline_parallel_size=%d\n", "Available KV cache memory: %d.00 GiB\n"
	const sglangKV = "KV Cache is allocated. #tokens: 9, K size: 1.00 GB, V size: 1.00 GB\n"
	for name, c := range map[string]struct {
		metric, log, status string
		gib                 int64
	}{
		"one GPU's figure times the workers": {"vllm:x", fmt.Sprintf(start+kv, 2, 2, 3), "measured", 12},
		"a line from each worker":            {"vllm:x", fmt.Sprintf(start+kv+kv, 2, 1, 3, 4), "measured", 7},
		"no number of workers":               {"vllm:x", fmt.Sprintf(kv, 3), "partial", 3},
		"the latest start":                   {"vllm:x", fmt.Sprintf(start+kv+start+kv, 4, 1, 9, 1, 1, 2), "measured", 2},
		"keys and values of each rank":       {"sglang:x", "server_args=ServerArgs(model='m', tp_size=2, pp_size=1)\n" + sglangKV + sglangKV, "measured", 4},
	} {
		t.Run(name, func(t *testing.T) {
			scripted.Holds(t, metricsWithLog(t, c.metric, c.log, "").KVCacheBytes, fmt.Sprintf(`{"status": %q, "value": %d}`, c.status, c.gib<<30))
		})
	}
	scripted.Holds(t, metricsWithLog(t, "vllm:x", fmt.Sprintf(start+kv+start, 1, 1, 9, 1, 1), "").KVCacheBytes, unknownMetric)
}

func oomLine(clock string, gpu int) string {
	return fmt.Sprintf("ERROR 08-05 %s torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB. GPU %d has a total capacity of 79 GiB\n", clock, gpu)
}

func TestGPUOutOfMemoryIncidentsCountOnceEach(t *testing.T) {
	for name, c := range map[string]struct {
		before, during string
		want           int
	}{
		"before the cell":           {oomLine("08:00:00", 0), "", 0},
		"every rank, twice":         {"", strings.Repeat(oomLine("08:00:00", 0)+oomLine("08:00:01", 1), 2), 1},
		"minutes apart":             {"", oomLine("08:00:00", 0) + oomLine("08:05:00", 0), 2},
		"one across midnight":       {"", oomLine("23:59:59", 0) + oomLine("00:00:00", 1), 1},
		"a restart between":         {"", oomLine("08:00:00", 0) + "Initializing a V1 LLM engine\n" + oomLine("08:00:05", 0), 2},
		"quoted in a prompt":        {"", "Received request c-1: prompt: 'why CUDA out of memory?'", 0},
		"a full KV pool is not one": {"", "KV cache pool is full. Retract requests.\nDecode out of memory", 0},
	} {
		t.Run(name, func(t *testing.T) {
			scripted.Holds(t, metricsWithLog(t, "vllm:x", c.before, c.during).OOMStatus.Observation, fmt.Sprintf(`{"gpu_ooms": %d}`, c.want))
		})
	}
}

func FuzzLogFilter(f *testing.F) {
	for _, seed := range []string{
		oomLine("23:59:60", 0), "\x1b[1mGPU KV cache size: 857,331 tokens\r", "world_size=99999999999999999999\nAvailable KV cache memory: 1.2.3 GiB",
		"CUDA runtime error in \xff\xfe: out of memory", "tensor_parallel_size=0, pipeline_parallel_size=7\nModel loading took 1 GB",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, log string) {
		lines := strings.Split(log, "\n")
		for _, used := range usedLines(log) {
			for part := range strings.SplitSeq(used.Text, " … ") {
				if source := lines[used.Number-1]; !utf8.ValidString(part) || utf8.ValidString(source) && !strings.Contains(source, part) {
					t.Errorf("kept %q of %q", part, source)
				}
			}
		}
		if _, err := json.Marshal(metricsWithLog(t, "vllm:x", log, log)); err != nil {
			t.Error(err)
		}
	})
}
