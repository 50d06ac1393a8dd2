package htmlreport

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cellmeter/delta"
	"cellmeter/internal/campaign"
	"cellmeter/internal/testrig/cells"
	"cellmeter/internal/timeline"
)

const (
	names   = ".matrix tbody a"
	heading = `$("h1").textContent`
)

// One browser serves every step, since starting it is most of the cost.
func TestThePageInChromium(t *testing.T) {
	b := startBrowser(t)
	page := ordinaryCampaign(t)
	b.step(t, "matrix", func() { checkMatrix(b, page) })
	b.step(t, "keyboard and back button", func() { checkNavigation(b, page) })
	b.step(t, "timelines", func() { checkTimelines(b, page) })
	b.step(t, "zoom", func() { checkZoom(b, page) })
	b.step(t, "engines and phases", func() { checkScopes(b, page) })
	b.step(t, "metrics and deltas", func() { checkTables(b, page) })
	b.step(t, "damage", func() { checkDamage(b, page) })
	b.step(t, "hostile text", func() { checkHostileText(b) })
	b.step(t, "layouts", func() { checkLayouts(b, showcase(b.t)) })
}

func ordinaryCampaign(t *testing.T) (page string) {
	out := t.TempDir()
	cells.Write(t, out, cells.Script{Name: "c2", Labels: map[string]string{"arm": "old"}, Concurrency: 2, GPUs: -1, NoCgroup: true})
	cells.Write(t, out, cells.Script{Name: "c10", Labels: map[string]string{"arm": "new"}, Concurrency: 10, Preemptions: 3, OOMKills: 1})
	cells.Write(t, out, cells.Script{Name: "restarted", Restart: true})
	record(t, out, cells.Script{Name: "pair", Engines: []string{"east", "west"}, Steps: 20, Page: func(engine string, step int) string {
		return fmt.Sprintf("vllm:num_requests_running 0\nvllm:request_success_total %d\nname_of_%s_total 0\n", step*map[string]int{"east": 1, "west": 2}[engine], engine)
	}}, map[int]string{0: "warmup", 5: "measured"})
	cells.Write(t, out, cells.Script{Name: "gappy", Page: func(_ string, step int) string {
		if step > 6 && step < 14 {
			return ""
		}
		return fmt.Sprintf("vllm:num_requests_running %d\nhuge_total %d\nstill_total 7\n", min(step, 20-step, 3), step/20*9007199254740993)
	}})
	unreadable := cells.Write(t, out, cells.Script{Name: "unreadable"})
	must(t, os.RemoveAll(filepath.Join(unreadable, timeline.File)))
	must(t, os.WriteFile(filepath.Join(unreadable, "readings.jsonl.zst"), []byte("not zstd at all"), 0o600))
	plan := save(t, "plan.txt", []byte("c10\nc2\nrestarted\nnever-run\npair\ngappy\nunreadable\n"))
	return save(t, "report.html", render(t, out, campaign.Options{Plan: plan}))
}

func (b *browser) click(selector, text string) {
	b.t.Helper()
	b.expect(fmt.Sprintf(`$$(%q).find((e) => e.textContent.includes(%q)).click()`, selector, text), "undefined")
}

func checkMatrix(b *browser, page string) {
	b.open(page, "")
	b.expectTexts(names, "c10", "c2", "restarted", "never-run", "pair", "gappy", "unreadable")
	b.expectTexts("header .note", "5 of 7 required cells accepted")
	b.expect(`$$("canvas").length`, "0")

	b.typeInSearch("ARM=old")
	b.expectTexts(".matrix tbody tr:first-child > *", "c2", "accepted", "10 s", "40", "256 to 284", "0", "2.13%", "unknown", "0", "0", "unknown")
	b.expect(`$(".matrix .unknown").title`, "libnvidia-ml.so.1 was not found")
	b.typeInSearch("preempted")
	b.expectTexts(names, "c10")

	b.open(page, "state=invalid")
	b.expectTexts(".matrix .inexact", "≥ 80", "≥ 512")
	b.expect(`$(".why").textContent.startsWith("restart: the engine restarted")`, "true")
	b.click(".choices button", "missing")
	b.expectTexts(".why", "the plan requires it, and no such cell was found.")

	b.click(".choices button", "in all")
	b.click("thead button", "Cell")
	b.expectTexts(names, "c2", "c10", "gappy", "never-run", "pair", "restarted", "unreadable")
	b.click("thead button", "Requests")
	b.expectTexts(names, "c2", "pair", "restarted", "unreadable", "c10", "never-run", "gappy")
	b.click("thead button", "Requests")
	b.expectTexts(names, "c10", "restarted", "unreadable", "pair", "c2", "never-run", "gappy")
	b.expectTexts(`[aria-sort=descending]`, "Requests")
}

func checkNavigation(b *browser, page string) {
	b.open(page, "")
	b.typeInSearch("arm=")
	b.eval(`$$("thead button").at(-1).focus()`)
	b.press("Tab", "Enter")
	b.expect(heading, "c10")
	b.expect(`document.activeElement.tagName + " " + document.title`, "H1 c10 · cellmeter")
	b.click("nav a", "Next")
	b.expect(heading, "c2")
	b.expectTexts("nav a", "← All cells", "Previous")
	b.eval("history.back()")
	b.expect(heading, "c10")
	b.eval("history.back()")
	b.expectTexts(names, "c10", "c2")
	b.expect(`$("[type=search]").value + " " + document.activeElement.textContent`, "arm= c10")

	b.open(page, "cell=other")
	b.expect(heading, "This report has no such cell")
}

func checkScopes(b *browser, page string) {
	const requests = ".tiles div:first-child dd"
	b.open(page, "cell=pair")
	b.expectTexts(requests, "60")
	b.expect(`$(".plot").ariaLabel`, "Requests: east running max seen 0, west running max seen 0")
	b.click(".scopes a", "west")
	b.expectTexts(requests, "40")
	b.expect(`$(".plot").ariaLabel`, "Requests: running max seen 0")
	b.click(".scopes a", "measured")
	b.expectTexts(requests, "30")
	b.typeInSearch("name_of")
	b.expectTexts(".counters tbody th", "name_of_west_total")
}

func checkTables(b *browser, page string) {
	b.open(page, "cell=gappy")
	b.expectTexts(".counters tbody tr > *", "huge_total", "9,007,199,254,740,993")
	b.click("label", "Show zeros")
	b.expectTexts(".counters tbody td", "9,007,199,254,740,993", "0")

	b.open(page, "cell=restarted")
	b.expect(`[...$$(".metrics tr").find((row) => row.cells[0].textContent === "requests").cells].map((cell) => cell.textContent).join("|")`,
		"requests|≥ 80|estimated|a lower bound: the engine restartedvllm:request_success_total")
	b.typeInSearch("generation TOKENS")
	b.expectTexts(".counters tbody td > *", "≥ 5,120", "restart")

	b.open(page, "cell=c2")
	b.expect(`$(".bars").ariaLabel`, "0 up to 250 ms, 40 up to 500 ms, 0 up to 1 s")
}

func checkDamage(b *browser, page string) {
	b.open(page, "cell=unreadable")
	b.expect(`$("section .note").textContent.startsWith("The readings cannot be replayed: readings.jsonl.zst: ")`, "true")
	b.expectTexts(".tiles div:first-child dd", "80")

	whole, err := os.ReadFile(page)
	must(b.t, err)
	b.open(save(b.t, "report.html", whole[:strings.Index(string(whole), `id="data-2"`)]), "")
	b.expectTexts("[role=alert]", "This report cannot be shown: the file was cut short.")
}

func checkHostileText(b *browser) {
	const name = `<img src=x onerror=window.ran=1>&cell=#%"'`
	const markup = `</script><script>window.ran=1</script><!--<iframe src=x>`
	out := b.t.TempDir()
	record(b.t, out, cells.Script{
		Name: name, Steps: 20, Labels: map[string]string{markup: markup, "__proto__": "a\u202eb\x1bc", "long": strings.Repeat("w", 500)},
		Page: func(_ string, step int) string {
			return fmt.Sprintf("vllm:num_requests_running 0\nx_total{a=%q} %d\n%s\n", markup, step, markup)
		},
		Edit: func(_ int, r *delta.Reading) {
			if r.Mark != nil && r.Mark.Command != nil {
				r.Mark.Command.Program, r.Mark.Command.ExitStatus = markup, 1
			}
		},
	}, map[int]string{0: markup})
	page := save(b.t, "report.html", render(b.t, out, campaign.Options{}))
	const harmless = `!window.ran && $$("main img, main iframe, main script").length === 0 && document.documentElement.scrollWidth <= innerWidth`
	b.emulate(380, 800, "light")
	b.open(page, "")
	b.expectTexts(names, name)
	b.expectTexts(".chip:not(.finding)", markup+"="+markup, "__proto__=a\ufffdb\ufffdc", "long="+strings.Repeat("w", 500))
	b.expectTexts(".why", markup+" exited with 1.")
	b.expect(harmless, "true")

	b.click(names, "")
	b.expect(heading, name)
	b.click(".scopes a", markup)
	b.expectTexts("[aria-current=true]", markup)
	b.expectTexts(".counters tbody th", fmt.Sprintf("x_total{a=%q}", markup))
	b.expect(fmt.Sprintf(`$(".findings").textContent.includes(%q)`, markup), "true")
	b.expect(harmless, "true")

	// The policy is the second line of defence. What it says of these attempts is no fault of the page.
	earlier := b.complaints
	b.expect(`(() => { try { $("h1").innerHTML = "<b>x</b>" } catch (e) { return e.name } })()`, "TypeError")
	b.expect(`new Promise((done) => { addEventListener("securitypolicyviolation", (e) => e.effectiveDirective === "connect-src" && done("blocked")); fetch("data:,").then(() => done("fetched"), () => {}) })`, "blocked")
	b.eval("new Promise(requestAnimationFrame)")
	b.complaints = earlier
}
