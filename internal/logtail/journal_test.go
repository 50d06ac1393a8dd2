package logtail

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

var vllmUnit = Source{Unit: "vllm.service"}

func said(n int, invocation, text string) string {
	return fmt.Sprintf("%d|_SYSTEMD_UNIT=vllm.service|_SYSTEMD_INVOCATION_ID=%s|MESSAGE=%s\n", n, invocation, text)
}

func started(n int, invocation string) string {
	return fmt.Sprintf("%d|UNIT=vllm.service|INVOCATION_ID=%s|MESSAGE_ID=1|MESSAGE=Started\n", n, invocation)
}

const otherUnit = "1|_SYSTEMD_UNIT=other.service|_SYSTEMD_INVOCATION_ID=z|MESSAGE=other\n"

func TestJournalAcrossARestart(t *testing.T) {
	bothWays(t, func(t *testing.T, resume bool) {
		set := onlyFakeTools(t)
		long := strings.Repeat("x", 6000)
		journal := otherUnit + said(2, "a", "earlier start") + started(3, "b") + said(4, "b", "\x1b[32m1%\r2%\x1b[0m") + said(5, "b", long)
		set("journal", journal)
		l := follow(t, vllmUnit, resume)
		l.reads("Started", "1%", "2%", long)
		l.reads()
		set("journal", journal+said(6, "b", "out of memory")+started(7, "c")+said(8, "c", "again"))
		l.reads("out of memory", "Started", "again")
		set("unsynced", said(9, "c", "late"))
		l.finishes("late")
	})
}

func TestJournalHistoryOfAnInvocationThatHasNotSpoken(t *testing.T) {
	onlyFakeTools(t)("journal", said(2, "a", "earlier start")+started(3, "b"))
	f, err := Open(vllmUnit)
	must(t, err)
	var got []string
	must(t, f.Read(t.Context(), func(l Line) { got = append(got, fmt.Sprint(l.Time.Unix(), " ", string(l.Text))) }))
	same(t, got, "3 Started")
	if f.Cheap() {
		t.Error("the journal must not be polled")
	}
}

func TestJournalOfAUnitWithNoEntriesYet(t *testing.T) {
	set := onlyFakeTools(t)
	set("journal", otherUnit)
	l := follow(t, vllmUnit, true)
	l.reads()
	set("journal", otherUnit+said(2, "a", "first"))
	l.reads("first")
}

func TestJournalOfAUserUnit(t *testing.T) {
	onlyFakeTools(t)("journal", "1|_SYSTEMD_USER_UNIT=e.service|_UID=self|_SYSTEMD_INVOCATION_ID=a|MESSAGE=mine\n"+
		"2|_SYSTEMD_USER_UNIT=e.service|_UID=1001|_SYSTEMD_INVOCATION_ID=b|MESSAGE=theirs\n"+
		"3|USER_UNIT=e.service|_UID=1001|_SYSTEMD_INVOCATION_ID=manager|USER_INVOCATION_ID=b|MESSAGE=Started\n")
	follow(t, Source{Unit: "e.service", UserUnit: true}, false).reads("mine")
	follow(t, Source{Unit: "e.service", UserUnit: true, UnitUID: 1001}, false).reads("theirs", "Started")
}

func TestJournalGaps(t *testing.T) {
	set := onlyFakeTools(t)
	set("journal", said(2, "a", "first"))
	l := follow(t, vllmUnit, true)
	l.reads("first")
	set("journal", said(5, "a", "after the vacuum"))
	l.readsWithGap("after the vacuum")
	set("journal", said(5, "a", "after the vacuum")+"6|OBJECT_SYSTEMD_UNIT=vllm.service|MESSAGE_ID="+suppressedID+"|MESSAGE=Suppressed 9\n")
	l.readsWithGap("Suppressed 9")
	l.reads()
	set("journal", otherUnit)
	l.readsWithGap()
	l.reads()
}

func TestUnreadableJournalIsAnError(t *testing.T) {
	set := onlyFakeTools(t)
	_, err := Open(vllmUnit)
	failsWith(t, err, "group systemd-journal")

	set("journal", said(2, "a", "first"))
	l := follow(t, vllmUnit, true)
	l.reads("first")
	set("journal", "")
	_, err = l.next(false)
	failsWith(t, err, "group systemd-journal")
	if errors.Is(err, ErrGap) {
		t.Error("an unreadable journal was called a gap")
	}

	set("refusal", "No journal files were opened due to insufficient permissions.")
	_, err = Open(vllmUnit)
	failsWith(t, err, "group systemd-journal")
	_, err = Open(Source{Unit: "vllm*"})
	failsWith(t, err, "not a unit's name")
	t.Setenv("PATH", t.TempDir())
	_, err = Open(vllmUnit)
	failsWith(t, err, "journalctl: executable file not found")
}

func TestUnitThatLogsElsewhere(t *testing.T) {
	set := onlyFakeTools(t)
	set("journal", started(3, "b"))
	for _, settings := range []string{"StandardOutput=append\nStandardError=inherit\n", "StandardError=inherit\nLogNamespace=llm\n"} {
		set("settings", settings)
		_, err := Open(vllmUnit)
		failsWith(t, err, "pass --log FILE")
	}
}

func TestJournalFieldForms(t *testing.T) {
	for form, want := range map[string]string{`"a\nb"`: "a\nb", `[97,255]`: "a\xff", `null`: "", `["a",[98]]`: "a\nb\n", `[[97],[98]]`: "a\nb\n"} {
		var f field
		must(t, json.Unmarshal([]byte(form), &f))
		same(t, []string{string(f)}, want)
	}
	failsWith(t, json.Unmarshal([]byte(`[300]`), new(field)), "neither text nor bytes")
}
