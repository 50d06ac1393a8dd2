package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cellmeter/internal/testrig/cells"
	"cellmeter/internal/testrig/scripted"
)

func TestCompareGatesACampaign(t *testing.T) {
	u := newUser(t)
	for arm, step := range map[string]time.Duration{"baseline": 500 * time.Millisecond, "candidate": 550 * time.Millisecond} {
		for repeat := 1; repeat <= 7; repeat++ {
			cells.Write(t, u.path("cells"), cells.Script{
				Name: fmt.Sprintf("%s-c4-%d", arm, repeat), Labels: map[string]string{"arm": arm, "image": arm + ":1"},
				Interval: step + time.Duration(repeat)*time.Millisecond, Results: true, Restart: repeat == 7 && arm == "candidate",
			})
		}
	}
	compare := func(more ...string) result {
		return u.cellmeter(append([]string{"compare", "cells", "--by", "arm"}, more...)...)
	}
	text := compare().exits(0).stdout
	for _, want := range []string{"-8.94% worse", "p=0.001 n=7+6", "candidate-c4-7: invalid: restart", "The label image differs with the arm"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
	if text := compare("--format", "markdown").exits(0).stdout; !strings.Contains(text, "| metric | baseline | candidate |") {
		t.Errorf("no table in:\n%s", text)
	}
	compare("--max-regression", "requests_per_second=10%,preemptions=0").exits(0)
	compare("--max-regression", "requests_per_second=5%", "--baseline", "candidate").exits(0)
	compare("--max-regression", "requests_per_second=5%", "--max-regression", "itl_ms.p99=5%", "--format", "json").exits(3, "threshold").holds(`{
		"arms": ["baseline", "candidate"], "pairs": [{"workload": "c4", "different_work": false}],
		"thresholds": [{"metric": "requests_per_second", "outcome": "exceeded"}, {"metric": "itl_ms.p99", "outcome": "unevaluated"}]}`)

	compare("--max-regression", "speed=5%").exits(2, "requests_per_second")
	compare("--max-regression", "").exits(2, "empty")
	compare("--format", "xml").exits(2)
	u.cellmeter("compare", "cells").exits(2, "--by")
	u.cellmeter("compare", "cells", "--by", "model").exits(2, `"image"`)
}

func TestCompareWithNoPairFails(t *testing.T) {
	u := newUser(t)
	cells.Write(t, u.path("cells"), cells.Script{Name: "a-ctx10240", Labels: map[string]string{"arm": "a"}})
	cells.Write(t, u.path("cells"), cells.Script{Name: "b-ctx40960", Labels: map[string]string{"arm": "b"}})
	u.cellmeter("compare", "cells", "--by", "arm", "--format", "json").exits(1, "partner").holds(`{"unpaired": [{"cell": "a-ctx10240"}, {"cell": "b-ctx40960"}]}`)
}

func TestCompareAndVerifyOfPhases(t *testing.T) {
	u := newUser(t)
	for arm, warmup := range map[string]int{"baseline": 2, "candidate": 5} {
		engine := scripted.Start(t, scripted.VLLM{}.Page())
		u.cellmeter(append([]string{"begin", arm}, only(engine.URL, "--label", "arm="+arm)...)...).exits(0)
		engine.Set(scripted.VLLM{Requests: warmup}.Page())
		u.cellmeter("mark", arm, "measured").exits(0)
		engine.Set(scripted.VLLM{Requests: warmup + 8}.Page())
		u.cellmeter("end", arm).exits(0)
	}
	u.cellmeter("verify", "cells").exits(0)
	u.cellmeter("compare", "cells", "--by", "arm", "--format", "json").exits(0).holds(`{"pairs": [{"different_work": true}]}`)
	u.cellmeter("compare", "cells", "--by", "arm", "--format", "json", "--phase", "measured").exits(0).holds(`{"pairs": [{"different_work": false}]}`)
	u.cellmeter("compare", "cells", "--by", "arm", "--phase", "mesured").exits(1, `"measured"`)
}
