package discover

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strings"

	"cellmeter/internal/discover/containers"
)

func (m *machine) byContainer(ctx context.Context, name string, peer netip.AddrPort) (Engine, error) {
	if err := containers.CheckName(name); err != nil {
		return Engine{}, fmt.Errorf("--container: %w", err)
	}
	// An id is in the cgroup's name, which needs no right to use the runtime.
	if dir := m.cgroupOfContainer(name); dir != "" {
		return m.inContainer(dir, peer), nil
	}
	var answers []string
	for _, runtime := range containers.Runtimes {
		info, err := containers.Inspect(ctx, runtime, name)
		if runtime == Containerd && errors.Is(err, exec.ErrNotFound) {
			info, err = containers.Task(ctx, name)
		}
		switch {
		case err == nil && info.PID != 0:
			return m.fromRuntime(info, peer), nil
		case err == nil:
			answers = append(answers, "the "+runtime+" container is not running")
		case !errors.Is(err, exec.ErrNotFound):
			answers = append(answers, err.Error())
		}
	}
	if len(answers) == 0 {
		answers = []string{"none of docker, podman, nerdctl, ctr and crictl is on PATH; pass the container's id or --cgroup DIR"}
	}
	return Engine{}, fmt.Errorf("--container %s: %s", name, strings.Join(answers, "; "))
}

// cgroupOfContainer returns the folder of the one running container whose id starts so.
func (m *machine) cgroupOfContainer(id string) string {
	if !containers.IsID(id) {
		return ""
	}
	dirs := slices.DeleteFunc(m.containerCgroups(), func(dir string) bool {
		c := placeOf(dir).container
		return c == nil || !strings.HasPrefix(c.ID, id) || len(members(dir)) == 0
	})
	if len(dirs) != 1 {
		return ""
	}
	return dirs[0]
}

// fromRuntime believes a runtime's pid only if the cgroup agrees: the runtime may be on another machine or in a VM.
func (m *machine) fromRuntime(info containers.Info, peer netip.AddrPort) Engine {
	if inside, ok := publishedAs(info, peer); ok {
		peer = netip.AddrPortFrom(netip.IPv4Unspecified(), inside)
	}
	var own Engine
	if in, ok := m.membership(info.PID); ok && strings.Contains(in.memory, info.ID) {
		m.charge(&own, in)
	} else {
		own.Cgroup = m.cgroupOfContainer(info.ID)
	}
	e := Engine{
		Missing: fmt.Sprintf("the container %s has no cgroup that can be seen from here", info.Name),
		Fix:     "run cellmeter on the container's host and in no container itself; rootless containers need cgroup v2",
	}
	if own.Cgroup != "" {
		e = m.inContainer(own.Cgroup, peer)
	}
	e.Container = &Container{Runtime: info.Runtime, ID: info.ID, Name: info.Name}
	return e
}

// inContainer describes a container's cgroup, and the process that listens on a port inside it if that can be seen.
func (m *machine) inContainer(dir string, inside netip.AddrPort) Engine {
	if p := m.holderInside(dir, inside); p != nil && !forwards(p) {
		if e := m.describe(p); e.Cgroup == dir {
			return e
		}
	}
	e := Engine{Cgroup: dir}
	m.describeGroup(&e, placeOf(dir))
	running := m.visible(members(dir))
	if i := slices.IndexFunc(running, couldServe); i >= 0 {
		e.setProcess(running[i])
		if !m.isContainerMain(running[i], members(dir)) {
			e.NoLog = execNoLog
		}
	}
	return e
}

func (m *machine) holderInside(dir string, inside netip.AddrPort) *process {
	pids := members(dir)
	if len(pids) == 0 || !inside.IsValid() {
		return nil
	}
	if holders := m.holders(accepting(listenersIn(m.path(pids[0], "")), inside), pids); len(holders) > 0 {
		return holders[0]
	}
	return nil
}
