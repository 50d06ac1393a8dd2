package e2e

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"cellmeter/internal/testrig/fakenvml"
	"cellmeter/internal/testrig/scripted"
)

func TestDaemonSpeaksSystemdsProtocols(t *testing.T) {
	u := newUser(t)
	d, engine := u.newDaemon(), u.freshEngine()
	manager, err := net.ListenPacket("unixgram", d.socket+".notify")
	must(t, err)
	defer manager.Close()
	hear := func(want string) {
		t.Helper()
		must(t, manager.SetReadDeadline(time.Now().Add(time.Minute)))
		for message := make([]byte, 256); ; {
			n, _, err := manager.ReadFrom(message)
			if must(t, err); strings.HasPrefix(string(message[:n]), want) {
				return
			}
		}
	}
	listener, err := net.Listen("unix", d.socket)
	must(t, err)
	defer listener.Close()
	activated, err := listener.(*net.UnixListener).File()
	must(t, err)
	defer activated.Close()
	configure := func(text string) {
		u.write("config.yaml", fmt.Sprintf("listen: unix:%s\ngpu: none\nengines: [{url: %q, cgroup: none, log: none}]\n%s", d.socket, engine.URL, text))
	}
	d.served = &process{}
	activate := func() *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", `LISTEN_PID=$$ exec "$0" serve --config config.yaml`, binary)
		cmd.Env = append(os.Environ(), "LISTEN_FDS=1", "WATCHDOG_USEC=150000", "NOTIFY_SOCKET="+d.socket+".notify", "STATE_DIRECTORY="+u.path("state"))
		cmd.Dir, cmd.ExtraFiles, cmd.Stderr = u.dir, []*os.File{activated}, &d.served.stderr
		must(t, cmd.Start())
		hear("READY=1")
		return cmd
	}
	stop := func(cmd *exec.Cmd) {
		must(t, cmd.Process.Signal(syscall.SIGTERM))
		hear("STOPPING=1")
		must(t, cmd.Wait())
	}
	configure("host: first")
	cmd := activate()
	hear("WATCHDOG=1")
	d.post("c/begin")
	for _, reload := range []struct{ text, successful string }{{"host: second", "1"}, {"hots: third", "0"}, {"host: second", "1"}} {
		configure(reload.text)
		must(t, cmd.Process.Signal(syscall.SIGHUP))
		hear("RELOADING=1\nMONOTONIC_USEC=")
		hear("READY=1")
		scripted.Holds(t, d.want(http.StatusOK, "GET /v1/info", ""), `{"host": "second"}`)
		if !strings.Contains(string(d.want(http.StatusOK, "GET /metrics", "")), "\ncellmeter_config_last_reload_successful "+reload.successful) {
			t.Errorf("/metrics misreports the reload of %q", reload.text)
		}
	}
	scripted.Holds(t, d.want(http.StatusOK, "GET /v1/cells/c", ""), `{"live": {"findings": []}}`)
	stop(cmd)
	engine.Set(vllm{Requests: 2}.Page())
	cmd = activate()
	scripted.Holds(t, d.post("c/end"), `{"valid": true, "findings": [{"code": "gap"}], "metrics": {"requests": {"value": 2}}}`)
	stop(cmd)
}

func TestDaemonSharesGPUsAndLeavesThemAloneBetweenCells(t *testing.T) {
	u := newUser(t)
	rig := fakenvml.New(t, fakenvml.Script{Devices: fakenvml.Cards(1), Faults: fakenvml.Faults{fakenvml.Init: fakenvml.DriverNotLoaded}})
	u.env = rig.Env()
	engine := u.freshEngine()
	d := u.startDaemon(only(engine.URL, "--gpu", "all")...)
	if rig.Calls(fakenvml.Init) > 0 || engine.Connections() > 0 {
		t.Error("the daemon touched a source before its first cell")
	}
	d.post("early/begin")
	scripted.Holds(t, d.post("early/end"), `{"metrics": {"gpu_memory": {"status": "not_collected"}}}`)

	rig.Update(func(s *fakenvml.Script) { s.Faults = fakenvml.Faults{} })
	names := []string{"a", "b", "c", "d"}
	for _, name := range names {
		d.post(name + "/begin")
	}
	scripted.Await(t, "samples", func() bool { return rig.Calls(fakenvml.Memory) > 60 })
	samples := 0
	for _, name := range names {
		var s struct {
			Sampling map[string]struct{ Samples int }
		}
		must(t, json.Unmarshal(d.post(name+"/end"), &s))
		samples += s.Sampling["gpu"].Samples
	}
	reads := rig.Calls(fakenvml.Memory)
	if samples < reads*3/2 {
		t.Errorf("four cells got %d samples from %d reads", samples, reads)
	}
	time.Sleep(200 * time.Millisecond) // four samples, if any were still taken
	d.want(http.StatusOK, "GET /metrics", "")
	if rig.Calls(fakenvml.Memory) != reads {
		t.Error("the GPUs were read between cells")
	}
	// The driver counts its users, and the last cell's use keeps it started.
	if shutdowns := rig.Calls(fakenvml.Shutdown); shutdowns != len(names)-1 {
		t.Errorf("%d of %d uses of the driver were given up", shutdowns, len(names))
	}
}

func TestDaemonOnTCP(t *testing.T) {
	u := newUser(t)
	u.writeFleetCertificate(net.IPv4(127, 0, 0, 1))
	u.write("users.yaml", "basic_auth_users: {harness: '"+fleetPasswordHash+"'}\n")
	for _, flags := range [][]string{nil, {"--web-config-file", "users.yaml"}} {
		u.cellmeter(append([]string{"serve", "--check", "--listen", "0.0.0.0:9400"}, flags...)...).exits(2, "needs both TLS and auth")
	}
	u.write("web.yaml", string(u.read("users.yaml"))+"tls_server_config: {cert_file: cert.pem, key_file: key.pem}\n")
	u.cellmeter("serve", "--check", "--listen", "0.0.0.0:9400", "--web-config-file", "web.yaml").exits(0)

	d := u.startDaemon(only(u.freshEngine().URL, "--listen", "127.0.0.1:0", "--web-config-file", "web.yaml")...)
	address := d.awaitLog(`msg=listening address=(127\S+)`)[0]
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	for _, call := range []struct {
		password, contentType string
		want                  int
	}{{"wrong", "application/json", 401}, {fleetPassword, "text/plain", 403}, {fleetPassword, "application/json", 200}} {
		response, err := client.Post("https://harness:"+call.password+"@"+address+"/v1/cells/c/begin", call.contentType, nil)
		must(t, err)
		if response.Body.Close(); response.StatusCode != call.want {
			t.Errorf("%+v: status %d", call, response.StatusCode)
		}
	}
	d.post("c/end") // the socket needs no password
}
