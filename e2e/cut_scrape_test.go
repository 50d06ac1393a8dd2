package e2e

import (
	"strings"
	"testing"
)

func TestSavedScrapeThatIsCutShortProvesNoAbsence(t *testing.T) {
	u, page := newUser(t), vllm{Requests: 200}.Page()
	start := page[:strings.Index(page, "# TYPE vllm:request_success_total")]
	for _, last := range []string{"# TY", "# HELP vllm:other Its hel", `vllm:other{a="b`} {
		u.cellmeter("diff", u.write("cut.prom", start+last), u.write("whole.prom", page), "--format", "json").exits(0).holds(
			`{"findings": [{"code": "bad_lines"}], "metrics": {"requests": {"status": "estimated", "min": 0, "max": 200}}}`)
	}
}
