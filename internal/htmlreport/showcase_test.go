package htmlreport

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/testrig/cells"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the page")

const showcaseSteps = 120

// simulation is a vLLM whose load swells until its KV cache is full.
type simulation struct {
	clients                     float64
	random                      *rand.Rand
	running, kv                 float64
	done, tokens, preemptions   float64
	queued, prefilled, finished []float64
}

func (s *simulation) page(_ string, step int) string {
	load := math.Round(s.clients * (0.68 + 0.25*math.Sin(float64(step-42)/13) + 0.07*s.random.Float64()))
	switch {
	case step == 0 || step == 20 || step >= showcaseSteps-1:
		load = 0
	case step < 20:
		load = 4
	}
	s.running = min(load, 48-math.Floor(3*s.random.Float64()))
	if s.kv += (s.running/45 - s.kv) * 0.5; s.kv > 1 {
		s.kv, s.preemptions = 0.9+0.05*s.random.Float64(), s.preemptions+1
	}
	s.tokens += math.Round(s.running * (22 - s.running/6 + 2*s.random.Float64()))
	for ; s.done < s.tokens/256; s.done++ {
		spread := math.Exp(s.random.NormFloat64() / 2)
		s.queued, s.prefilled = append(s.queued, (0.02+(load-s.running)/6)*spread), append(s.prefilled, 0.3*spread)
		s.finished = append(s.finished, (4+s.running/12)*math.Sqrt(spread))
	}
	var page strings.Builder
	for name, value := range map[string]float64{
		"vllm:num_requests_running": s.running, "vllm:num_requests_waiting": load - s.running, "vllm:kv_cache_usage_perc": s.kv * min(load, 1),
		`vllm:request_success_total{finished_reason="length"}`: s.done, `http_requests_total{handler="/v1/completions",method="POST",status="2xx"}`: s.done,
		"vllm:prompt_tokens_total": 2000 * s.done, "vllm:generation_tokens_total": s.tokens, "vllm:num_preemptions_total": s.preemptions,
	} {
		fmt.Fprintln(&page, name, value)
	}
	for phase, times := range map[string][]float64{"queue": s.queued, "prefill": s.prefilled, "decode": s.finished} {
		writeHistogram(&page, "vllm:request_"+phase+"_time_seconds", times)
	}
	return page.String()
}

func writeHistogram(page *strings.Builder, name string, observed []float64) {
	fmt.Fprintf(page, "# TYPE %s histogram\n", name)
	var sum float64
	for _, bound := range []float64{0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 1, 1.5, 2, 2.5, 5, 7.5, 10, 15, 20, 30, math.Inf(1)} {
		within := 0
		sum = 0
		for _, value := range observed {
			if value <= bound {
				within, sum = within+1, sum+value
			}
		}
		fmt.Fprintf(page, "%s_bucket{le=\"%v\"} %d\n", name, bound, within)
	}
	fmt.Fprintf(page, "%[1]s_count %[2]d\n%[1]s_sum %[3]v\n", name, len(observed), sum)
}

func (s *simulation) memory(step int, r *delta.Reading) {
	if r.GPU != nil {
		for i := range r.GPU.Devices {
			used := uint64((58-7*float64(i)+s.running/3)*512) << 21
			r.GPU.Devices[i].Memory = &delta.GPUUsage{Used: used, Free: 79<<30 - used}
		}
	} else if r.Host != nil {
		r.Host.Cgroups[0].Current = 14<<30 + int64(min(s.tokens, 45_000))<<19 + int64(step)<<24
	}
}

func showcase(t *testing.T) (page string) {
	out := filepath.Join(t.TempDir(), "simulated-campaign")
	for i, arm := range []string{"baseline", "candidate"} {
		for _, clients := range []int{16, 64} {
			s := simulation{clients: float64(clients), random: rand.New(rand.NewPCG(uint64(i), 7))}
			record(t, out, cells.Script{
				Name: fmt.Sprintf("simulated-%s-c%d", arm, clients), Steps: showcaseSteps, GPUs: 2, Page: s.page, Edit: s.memory,
				Labels: map[string]string{"arm": arm, "clients": strconv.Itoa(clients), "data": "simulated"},
			}, map[int]string{0: "warmup", 20: "measured"})
		}
	}
	s := simulation{clients: 40, random: rand.New(rand.NewPCG(3, 7))}
	cells.Write(t, out, cells.Script{Name: "simulated-two-engines", Engines: []string{"east", "west"}, Steps: 60, OOMKills: 1, Restart: true, GPUs: -1})
	cells.Write(t, out, cells.Script{Name: "simulated-gaps", Steps: showcaseSteps, NoCgroup: true, ExitStatus: 1, Page: func(engine string, step int) string {
		if page := s.page(engine, step); step < 50 || step > 70 || step == 60 {
			return page
		}
		return ""
	}})
	plan := save(t, "plan.txt", []byte("simulated-baseline-c16\nsimulated-baseline-c64\nsimulated-candidate-c16\nsimulated-candidate-c64\nsimulated-candidate-c256\n"))
	return save(t, "report.html", render(t, out, campaign.Options{Plan: plan}))
}

// checkLayouts shows each kind of view wide and narrow, light and dark.
func checkLayouts(b *browser, page string) {
	views := [][2]string{{"matrix", ""}, {"cell", "cell=simulated-candidate-c64"}, {"engines", "cell=simulated-two-engines"}, {"gaps", "cell=simulated-gaps"}}
	for _, view := range views {
		b.open(page, view[1])
		for _, width := range []int{1280, 380} {
			for scheme, background := range map[string]string{"light": "rgb(246, 247, 249)", "dark": "rgb(17, 20, 25)"} {
				b.emulate(width, 900, scheme)
				b.eval(`new Promise(requestAnimationFrame)`)
				b.expect(`getComputedStyle(document.body).backgroundColor`, background)
				b.expect(`$$(".plot").every((plot) => plot.querySelector("canvas")?.width === plot.clientWidth)`, "true")
				b.expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
				if *screenshots != "" {
					b.screenshot(fmt.Sprintf("%s-%d-%s.png", view[0], width, scheme), width)
				}
			}
		}
	}
}

func (b *browser) screenshot(name string, width int) {
	height, err := strconv.Atoi(b.eval(`new Promise((done) => setTimeout(() => done(document.body.scrollHeight), 500))`))
	must(b.t, err)
	var picture struct{ Data []byte }
	b.call("Page.captureScreenshot", params{"captureBeyondViewport": true, "clip": params{"x": 0, "y": 0, "width": width, "height": height, "scale": 1}}, &picture)
	must(b.t, os.WriteFile(filepath.Join(*screenshots, name), picture.Data, 0o600))
}
