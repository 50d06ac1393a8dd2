package e2e

import (
	"io"
	"testing"

	"cellmeter/internal/testrig/scripted"
)

func TestRunLeavesStdinAndStdoutToTheCommand(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, scripted.VLLM{}.Page())
	p := u.startRun("c", only(engine.URL), "echo ready; echo complaint >&2; cat")
	engine.Set(scripted.VLLM{Requests: 8}.Page())
	if _, err := io.WriteString(p.stdin, "typed\x00\xff"); err != nil {
		t.Fatal(err)
	}
	if r := p.wait().exits(0, "complaint", "Preemptions"); r.stdout != "ready\ntyped\x00\xff" {
		t.Errorf("stdout is %q", r.stdout)
	}
	scripted.Holds(t, u.summary("c"), `{"schema": "cellmeter.cell/v1", "cell": "c", "valid": true, "metrics": {"requests": {"value": 8}}}`)
}
