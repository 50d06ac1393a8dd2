package e2e

import (
	"strings"
	"syscall"
	"testing"

	"cellmeter/internal/testrig/scripted"
)

type vllm = scripted.VLLM

func (p *process) signal(sig syscall.Signal)      { p.kill(p.pid, sig) }
func (p *process) signalGroup(sig syscall.Signal) { p.kill(-p.pid, sig) }

func (p *process) kill(pid int, sig syscall.Signal) {
	if err := syscall.Kill(pid, sig); err != nil {
		p.t.Fatal(err)
	}
}

func TestSignalReachesTheCommandExactlyOnce(t *testing.T) {
	const script = `trap 'echo caught' INT TERM; trap 'exit 0' USR1; echo ready; while :; do sleep 0.01; done`
	for name, send := range map[string]func(*process){
		"SIGINT to the group":  func(p *process) { p.signalGroup(syscall.SIGINT) },
		"SIGINT to cellmeter":  func(p *process) { p.signal(syscall.SIGINT) },
		"SIGTERM to the group": func(p *process) { p.signalGroup(syscall.SIGTERM) },
		"SIGTERM to cellmeter": func(p *process) { p.signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			u, engine := newUser(t), scripted.Start(t, vllm{}.Page())
			p := u.startRun("c", only(engine.URL), script)
			engine.Set(vllm{Requests: 3}.Page())
			send(p)
			p.awaitOutput("caught")
			p.signal(syscall.SIGUSR1) // passed on after any second copy of the first signal
			if r := p.wait().exits(3, "interrupted"); strings.Count(r.stdout, "caught") != 1 {
				t.Errorf("the command printed %q", r.stdout)
			}
			scripted.Holds(t, u.summary("c"), `{"valid": false, "findings": [{"code": "interrupted"}], "metrics": {"requests": {"value": 3}}}`)
		})
	}
}

func TestCtrlCThatKillsTheCommandStillLeavesASummary(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, vllm{}.Page())
	p := u.startRun("c", only(engine.URL), "echo ready; exec cat")
	p.signalGroup(syscall.SIGINT)
	<-p.exited
	p.wait().exits(130)
	scripted.Holds(t, u.summary("c"), `{"valid": false, "findings": [{"code": "interrupted"}]}`)
}

func TestCtrlCBeforeTheCellBeginsLeavesItsNameFree(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, vllm{Running: 1}.Page())
	p := u.start(command("run c", only(engine.URL), "-- echo ran")...)
	engine.AwaitScrapes(3)
	p.signal(syscall.SIGINT)
	if r := p.wait().exits(130); r.stdout != "" {
		t.Errorf("the command ran: %q", r.stdout)
	}
	u.wantNoCell("c")
}

func TestKilledRunIsFinishedByEnd(t *testing.T) { killRunAndEnd(newUser(t)) }

func killRunAndEnd(u *user) {
	engine := scripted.Start(u.t, vllm{}.Page())
	p := u.startRun("c", only(engine.URL), "echo ready; exec cat")
	engine.Show(vllm{Requests: 8}.Page(), 70) // longer than readings stay unflushed
	p.signalGroup(syscall.SIGKILL)
	p.wait()
	engine.Set(vllm{Requests: 99}.Page())
	u.cellmeter("end", "c", "--format", "json").exits(3).holds(`{"valid": false, "findings": [{"code": "interrupted"}], "metrics": {"requests": {"value": 8}}}`)
}
