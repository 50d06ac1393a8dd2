package discover

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func (w *world) startContainer(cgroup string, private bool) {
	w.start(task{pid: 300, parent: 290, name: "vllm", cgroup: cgroup, private: private},
		task{pid: 301, parent: 300, group: 300, name: "VLLM::Worker", cgroup: cgroup, private: private})
	w.write("proc/300/net/fib_trie", "Local:\n  +-- 172.17.0.0/16 2 0 2\n     |-- 172.17.0.2\n        /32 host LOCAL\n")
}

// runtime writes a tool that knows one container, named llm, which publishes port 80 as 8000.
func (w *world) runtime(tool string, pid int) {
	w.tool(tool, fmt.Sprintf(`case "$*" in
"ps --quiet --no-trunc") echo %[1]s ;;
"container inspect llm" | "container inspect %[1]s") echo '[{"Id": "%[1]s", "Name": "/llm", "State": {"Pid": %d}, "NetworkSettings":
  {"Ports": {"80/tcp": [{"HostIp": "", "HostPort": "8000"}], "81/udp": [{"HostPort": "8001"}], "82/tcp": null}}}]' ;;
*) echo '[]'; echo "Error: No such container: $3" >&2; exit 1 ;;
esac`, dockerID, pid))
}

func (w *world) inContainer(cgroup, runtime, name string) Engine {
	return Engine{PID: 300, Process: "vllm", Cgroup: w.cgroup(cgroup), Container: &Container{runtime, dockerID, name}}
}

func TestDockerProxyLeadsToTheContainerWithoutTheCLI(t *testing.T) {
	for _, private := range []bool{false, true} {
		everyLayout(t, func(w *world) {
			w.startContainer(scope, private)
			w.start(task{pid: 200, parent: 1, name: "docker-proxy", cgroup: "/system.slice/docker.service", listens: "0.0.0.0:8000", private: private})
			w.isUnknown(w.find(Request{Peer: port8000}), "8000")
			w.write("proc/200/cmdline", strings.ReplaceAll("docker-proxy -proto tcp -host-ip 0.0.0.0 -host-port 8000 -container-ip 172.17.0.2 -container-port 80 ", " ", "\x00"))
			want := w.inContainer(scope, Docker, "")
			w.is(w.find(Request{Peer: port8000}), want)
			w.is(w.find(Request{Peer: netip.MustParseAddrPort("172.17.0.2:80")}), want)
			w.is(w.find(Request{Container: dockerID[:12]}), want)
			w.refuses(Request{PID: 200}, "--container")
		})
	}
}

func TestPublishedPort(t *testing.T) {
	rootless := "/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-" + dockerID + ".scope"
	for _, c := range []struct{ holder, tool, runtime, cgroup, inner string }{
		{"", "docker", Docker, "/docker/" + dockerID, ""},
		{"dockerd", "docker", Docker, scope, ""},
		{"rootlessport", "podman", Podman, rootless, "/container"},
		{"slirp4netns", "podman", Podman, rootless, "/container"},
		{"pasta.avx2", "podman", Podman, rootless, "/container"},
		{"conmon", "podman", Podman, "/machine.slice/libpod-" + dockerID + ".scope", ""},
		{"", "nerdctl", Containerd, "/default/" + dockerID, ""},
	} {
		w := newWorld(t, v2)
		w.startContainer(c.cgroup+c.inner, false)
		if c.holder != "" {
			w.start(task{pid: 200, parent: 1, name: c.holder, cgroup: session, listens: "0.0.0.0:8000"})
		}
		w.tool("docker", "echo 'permission denied' >&2; exit 1")
		w.isUnknown(w.find(Request{Peer: port8000}), "docker: permission denied")
		w.runtime(c.tool, 300)
		w.is(w.find(Request{Peer: port8000}), w.inContainer(c.cgroup, c.runtime, "llm"))
		w.is(w.find(Request{Container: "llm"}), w.inContainer(c.cgroup, c.runtime, "llm"))
		w.isUnknown(w.find(Request{Peer: netip.MustParseAddrPort("127.0.0.1:8001")}), "no process listens")
	}
}

func TestContainerdWithoutNerdctl(t *testing.T) {
	w := newWorld(t, v2)
	w.startContainer("/default/llm", false)
	w.tool("ctr", `printf 'TASK PID STATUS\nllm 300 RUNNING\n'`)
	w.is(w.find(Request{Container: "llm"}), Engine{PID: 300, Process: "vllm", Cgroup: w.cgroup("/default/llm"), Container: &Container{Runtime: Containerd, ID: "llm"}})

	w = newWorld(t, v2)
	pod := "/kubepods.slice/kubepods-pod1.slice/cri-containerd-" + dockerID + ".scope"
	w.startContainer(pod, false)
	w.tool("crictl", `if [ "$*" = 'ps --quiet --name=^llm$' ]; then echo `+dockerID+`; else
echo '{"status": {"id": "`+dockerID+`", "metadata": {"name": "llm"}, "startedAt": "2026-01-31T10:00:00.1Z"}, "info": {"pid": 300}}'; fi`)
	w.is(w.find(Request{Container: "llm"}), w.inContainer(pod, CRI, "llm"))
}

func TestContainerThatCannotBeResolved(t *testing.T) {
	w := newWorld(t, v2)
	w.refuses(Request{Container: "llm"}, "is on PATH")
	w.runtime("docker", 0)
	w.refuses(Request{Container: "llm"}, "not running")
	w.refuses(Request{Container: "typo"}, "No such container: typo")
	for _, name := range []string{"--format=x", "a b", "$(id)"} {
		w.refuses(Request{Container: name}, "not a container's name")
	}
	w.runtime("docker", 1) // a pid of the daemon's machine
	w.isUnknown(w.find(Request{Container: "llm"}), "no cgroup that can be seen")

	w.tool("docker", "exec /bin/sleep 60")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := w.machine().find(ctx, Request{Container: "llm"}); err == nil || !strings.Contains(err.Error(), "docker did not answer") {
		t.Errorf("a hung runtime gave %v", err)
	}
}

func TestProxyInAContainer(t *testing.T) {
	w := newWorld(t, v2)
	w.runtime("docker", 300)
	w.start(task{pid: 300, name: "nginx", cgroup: scope})
	w.isUnknown(w.find(Request{Peer: port8000}), "nginx in a container")
	w.start(task{pid: 300, name: "nginx", cgroup: scope, listens: "0.0.0.0:8000"}, task{pid: 301, parent: 300, name: "vllm", cgroup: scope})
	w.is(w.find(Request{Peer: port8000}), Engine{Cgroup: w.cgroup(scope), Container: &Container{Runtime: Docker, ID: dockerID}})
}

func TestEngineStartedWithExecIsNotInTheContainersLog(t *testing.T) {
	w := newWorld(t, v2)
	w.runtime("docker", 300)
	w.start(task{pid: 300, parent: 290, name: "sleep", cgroup: scope}, task{pid: 310, parent: 290, name: "vllm", cgroup: scope})
	w.write("proc/300/net/tcp", "header\n0: 00000000:0050 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 77 1\n")
	w.link("proc/310/fd/3", "socket:[77]")
	e := w.find(Request{Peer: port8000})
	w.is(e, Engine{PID: 310, Process: "vllm", Cgroup: w.cgroup(scope), Container: &Container{Docker, dockerID, "llm"}, SharedWith: []string{"sleep"}})
	if source, ok := e.Log(); ok {
		t.Errorf("log %v", source)
	}
}

func TestUnitThatRunsDocker(t *testing.T) {
	w := newWorld(t, v2)
	w.start(task{pid: 100, parent: 1, name: "docker", cgroup: service})
	if e := w.find(Request{Unit: "vllm"}); e.Cgroup != "" || e.Fix != "pass --container NAME" {
		t.Errorf("%+v", e)
	}
	w.startContainer(scope, false)
	w.runtime("docker", 300)
	want := w.inContainer(scope, Docker, "llm")
	want.Unit = "vllm.service"
	w.is(w.find(Request{Unit: "vllm", Peer: port8000}), want)
}

func TestNamesOfCgroups(t *testing.T) {
	for path, want := range map[string]string{
		scope + "/system.slice/inner.service":                                             " docker",
		scope + "/docker/" + otherID:                                                      " docker",
		service + "/libpod-payload-" + dockerID:                                           "vllm.service podman",
		service + "/workers":                                                              "vllm.service ",
		"/machine.slice/libpod-conmon-" + dockerID + ".scope":                             " ",
		"/kubepods/burstable/pod1/" + dockerID:                                            " cri",
		"/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" + dockerID: " cri",
		"/user.slice/user-1.slice/user@1.service/app.slice/run-r1.scope":                  " ",
	} {
		at := placeOf(path)
		got := at.service + " "
		if at.container != nil && at.container.ID == dockerID {
			got += at.container.Runtime
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
