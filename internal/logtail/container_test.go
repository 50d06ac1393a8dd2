package logtail

import (
	"strings"
	"testing"
)

var vllmContainer = Source{Runtime: "docker", Container: "vllm"}

func TestContainerLog(t *testing.T) {
	bothWays(t, func(t *testing.T, resume bool) {
		set := onlyFakeTools(t)
		records := ""
		add := func(more string) { records += more; set("records", records) }
		add("out 50 earlier start\nout 100.4 just before StartedAt\nerr 101 \x1b[31m1%\r2%\r\nout 105 twin\n")
		l := follow(t, vllmContainer, resume)
		l.reads("just before StartedAt", "1%", "2%", "twin")
		l.reads()
		add("out 105 twin\nerr 104.9 stamped earlier\nout 105.1 later\n")
		l.reads("twin", "stamped earlier", "later")
		piece := strings.Repeat("x", dockerPiece)
		add("out 200 " + piece + "<piece>y\nout 201 " + strings.Repeat("z", 2*maxRecord) + "\nerr 202 unfinished")
		l.reads(piece+"y", strings.Repeat("z", MaxLine))
		l.finishes("unfinished")
	})
}

func TestContainerLogRotatedAway(t *testing.T) {
	set := onlyFakeTools(t)
	set("records", "out 101 a\nout 101.1 b\n")
	l := follow(t, vllmContainer, true)
	l.reads("a", "b")
	set("records", "out 300 c\n")
	l.readsWithGap("c")
	l.reads()
}

func TestRuntimesComplaintIsAnErrorAndNoLine(t *testing.T) {
	set := onlyFakeTools(t)
	set("records", "out 101 a\n")
	l := follow(t, vllmContainer, true)
	l.reads("a")
	set("refusal", "Error response from daemon: No such container: vllm")
	lines, err := l.next(false)
	failsWith(t, err, "No such container")
	same(t, lines)
	_, err = Open(vllmContainer)
	failsWith(t, err, "No such container")

	set("refusal", "")
	l.reads()
	_, err = Open(Source{Runtime: "docker", Container: "--follow"})
	failsWith(t, err, "not a container's name")
	_, err = Open(Source{Runtime: "sh", Container: "vllm"})
	failsWith(t, err, "unknown container runtime")
}
