package timeline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"cellmeter/delta"
	"cellmeter/internal/testrig/cells"
)

func replayed(t *testing.T, script cells.Script) Timeline {
	t.Helper()
	script.Name = "cell"
	line, err := Replay(cells.Write(t, t.TempDir(), script))
	if err != nil {
		t.Fatal(err)
	}
	return line
}

// expectSeries compares the series of a measure, written as "ms:value" with "|" for a gap.
func expectSeries(t *testing.T, line Timeline, measure Measure, want string) {
	t.Helper()
	var words []string
	for _, s := range line.Series {
		for i := 0; s.Measure == measure && i < len(s.Times); i++ {
			if s.Values[i] == nil {
				words = append(words, "|")
			} else {
				words = append(words, fmt.Sprintf("%d:%v", s.Times[i], *s.Values[i]))
			}
		}
	}
	if got := strings.Join(words, " "); got != want {
		t.Errorf("%s is %q, want %q", measure, got, want)
	}
}

func expectEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAFailedScrapeIsAGapAndAnAbsentGaugeHasNoSeries(t *testing.T) {
	line := replayed(t, cells.Script{Steps: 5, Page: func(_ string, step int) string {
		if step == 3 {
			return ""
		}
		return fmt.Sprintf("vllm:num_requests_running %d\nvllm:generation_tokens_total %d\n", step%5, 1000+10*step*step)
	}})
	expectSeries(t, line, Running, "0:0 500:1 1000:2 | 2000:4 2500:0")
	expectSeries(t, line, TokenRate, "0:20 500:20 1000:60 | 2000:180 2500:180")
	expectSeries(t, line, Waiting, "")
}

func TestASilenceIsAGap(t *testing.T) {
	line := replayed(t, cells.Script{Steps: 5, Edit: func(step int, r *delta.Reading) {
		if step > 2 {
			r.At += time.Minute
		}
	}})
	expectSeries(t, line, Running, "0:0 500:4 1000:4 | 61500:4 62000:4 62500:0")
	expectSeries(t, line, TokenRate, "0:512 1000:512 | 61500:512 62500:512")
}

func TestARestartGivesNoNegativeRate(t *testing.T) {
	expectSeries(t, replayed(t, cells.Script{Steps: 6, Restart: true}), TokenRate, "0:512 3000:512")
}

// scripted folds readings for one engine whose levels the test sets.
type scripted struct {
	*Fold
	now delta.Levels
}

func newScripted(setup delta.Setup) *scripted {
	var s scripted
	setup.Engines = []delta.EngineSetup{{Name: "e"}}
	s.Fold = NewFold(setup, func(string) delta.Levels { return s.now })
	return &s
}

func (s *scripted) at(ms int, r delta.Reading) {
	r.At = time.Duration(ms) * time.Millisecond
	s.Add(r)
}

func (s *scripted) scrape(ms int, levels delta.Levels) {
	s.now = levels
	s.at(ms, delta.Reading{Scrape: &delta.Scrape{Engine: "e", Page: &delta.Page{}}})
}

func (s *scripted) mark(ms int, kind delta.MarkKind, label string) {
	s.at(ms, delta.Reading{Mark: &delta.Mark{Kind: kind, Label: label}})
}

func TestSnapshotsAloneAreNotJoinedButGiveAMeanRate(t *testing.T) {
	s := newScripted(delta.Setup{})
	s.scrape(900, delta.Levels{Running: new(0.0), GeneratedTokens: new(0.0)})
	s.mark(1000, delta.MarkStart, "")
	s.scrape(60_900, delta.Levels{Running: new(0.0), GeneratedTokens: new(600.0)})
	expectSeries(t, s.Timeline(), Running, "-100:0 | 59900:0")
	expectSeries(t, s.Timeline(), TokenRate, "-100:10 59900:10")
}

func TestQuickScrapesDoNotSpikeTheRate(t *testing.T) {
	s := newScripted(delta.Setup{LongestInterval: time.Second})
	for ms, tokens := range []float64{0, 50, 50} {
		s.scrape(ms, delta.Levels{GeneratedTokens: &tokens})
	}
	s.scrape(500, delta.Levels{GeneratedTokens: new(50.0)})
	expectSeries(t, s.Timeline(), TokenRate, "0:100 500:100")

	s.scrape(505, delta.Levels{GeneratedTokens: new(101.0)})
	s.mark(510, delta.MarkEnd, "")
	expectSeries(t, s.Timeline(), TokenRate, "0:100 500:100 505:200")
}

func TestPhasesAndSettling(t *testing.T) {
	s := newScripted(delta.Setup{})
	s.mark(100, delta.MarkStart, "")
	s.mark(110, delta.MarkPhase, "warmup")
	s.mark(120, delta.MarkPhase, "warmup")
	s.mark(200, delta.MarkPause, "")
	s.mark(250, delta.MarkPhase, "measured")
	s.mark(400, delta.MarkStop, "")
	expectEqual(t, s.Timeline().Phases, []Phase{{"warmup", false, 10}, {"", true, 100}, {"measured", false, 150}, {"", true, 300}})

	for i := range 3 * mostPhases {
		s.mark(500+i, delta.MarkPhase, fmt.Sprint(i))
	}
	expectEqual(t, len(s.Timeline().Phases), mostPhases+1)
}

func TestEventsAreMarkedWhenFirstSeen(t *testing.T) {
	s := newScripted(delta.Setup{Host: delta.HostSetup{Interval: time.Second, Cgroups: []delta.CgroupSetup{{Dir: "/a/b", Engines: []string{"e"}}}}})
	cgroup := func(ms int, r delta.CgroupReading) {
		s.at(ms, delta.Reading{Host: &delta.HostReading{Cgroups: []delta.CgroupReading{r}}})
	}
	limits := &delta.CgroupDetail{Limits: []delta.CgroupLimit{{Bytes: 90}, {Bytes: 50}, {Bytes: 70}}}
	cgroup(0, delta.CgroupReading{Current: 10, Kills: new(int64(5)), Detail: limits}) // kills before the cell
	s.scrape(50, delta.Levels{Preemptions: new(2.0)})
	cgroup(100, delta.CgroupReading{Current: 40, Kills: new(int64(6))})
	cgroup(200, delta.CgroupReading{Gone: true})
	cgroup(300, delta.CgroupReading{Gone: true})
	s.now.GPUOOMs = new(1.0)
	s.at(350, delta.Reading{Log: &delta.LogReading{Engine: "e"}})
	cgroup(400, delta.CgroupReading{Inode: 2, Current: 5, Kills: new(int64(1))})

	line, e := s.Timeline(), []string{"e"}
	expectEqual(t, line.Events, []Event{{Preemption, e, 50, 50, 2}, {HostOOM, e, 100, 100, 1}, {CgroupGone, e, 200, 200, 1}, {GPUOOM, e, 350, 350, 1}, {HostOOM, e, 400, 400, 1}})
	expectSeries(t, line, CgroupUsed, "0:10 100:40 | 400:5")
	expectSeries(t, line, CgroupLimit, "0:50 |")
}

func TestALostGPUIsAGap(t *testing.T) {
	s := newScripted(delta.Setup{GPU: delta.GPUSetup{Interval: time.Second, Devices: []delta.GPUDevice{{}}}})
	for ms, devices := range [][]delta.GPUSample{{{Memory: &delta.GPUUsage{Used: 3, Free: 4}}}, {{Error: "lost"}}, nil, {{Memory: &delta.GPUUsage{Free: 7}}}} {
		s.at(ms*100, delta.Reading{GPU: &delta.GPUReading{Devices: devices}})
	}
	expectSeries(t, s.Timeline(), GPUUsed, "0:3 | 300:0")
	expectSeries(t, s.Timeline(), GPUUsable, "0:7 | 300:7")
}

func TestLoadPrefersAUsableStoredTimeline(t *testing.T) {
	dir := cells.Write(t, t.TempDir(), cells.Script{Name: "cell", Preemptions: 1})
	load := func() Timeline {
		line, err := Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		return line
	}
	derived := load()
	stored := derived
	stored.End++
	if err := stored.Store(dir); err != nil {
		t.Fatal(err)
	}
	expectEqual(t, load(), stored)
	for _, unusable := range []string{`{"format":1,"end_`, `{"format":99}`, `{"format":1,"series":[{"ms":[1,2],"values":[1]}]}`} {
		if err := os.WriteFile(filepath.Join(dir, File), []byte(unusable), 0o600); err != nil {
			t.Fatal(err)
		}
		expectEqual(t, load(), derived)
	}
}
