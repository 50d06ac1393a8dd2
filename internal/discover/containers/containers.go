// Package containers asks container runtimes about their containers, through their command-line tools.
package containers

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"cellmeter/internal/discover/cli"
)

// The runtimes.
const (
	Docker     = "docker"
	Podman     = "podman"
	Containerd = "containerd"
	CRI        = "cri"
)

// Runtimes lists the runtimes in the order that they are asked.
var Runtimes = []string{Docker, Podman, Containerd, CRI}

var tools = map[string]string{Docker: "docker", Podman: "podman", Containerd: "nerdctl", CRI: "crictl"}

// Info is what a runtime says of one container.
type Info struct {
	Runtime, ID, Name string
	PID               int // 0 when it is not running
	Started           time.Time
	Ports             []Port
}

// Port is a published TCP port.
type Port struct {
	Host   netip.AddrPort // the address is invalid when the runtime names none
	Inside uint16
}

var validName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.-]*$`)

// CheckName refuses text that no runtime accepts as a name, and so any that a tool could take for an option.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q is not a container's name or id", name)
	}
	return nil
}

// Tool returns the command that speaks for a runtime.
func Tool(runtime string) (string, error) {
	tool, ok := tools[runtime]
	if !ok {
		return "", fmt.Errorf("unknown container runtime %q: want one of %s", runtime, strings.Join(Runtimes, ", "))
	}
	return tool, nil
}

// Inspect describes the container with this name or id.
func Inspect(ctx context.Context, runtime, name string) (Info, error) {
	if err := CheckName(name); err != nil {
		return Info{}, err
	}
	if runtime == CRI {
		return inspectCRI(ctx, name)
	}
	found, err := inspect(ctx, runtime, []string{name})
	if err != nil {
		return Info{}, err
	}
	return found[0], nil
}

// Running describes the running containers of a runtime that can publish ports: any but CRI.
func Running(ctx context.Context, runtime string) ([]Info, error) {
	out, err := cli.Output(ctx, tools[runtime], "ps", "--quiet", "--no-trunc")
	ids := strings.Fields(string(out))
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	return inspect(ctx, runtime, ids)
}

// inspected is Docker's format, which Podman and nerdctl follow.
type inspected struct {
	ID, Name string
	State    struct {
		Pid       int
		StartedAt string // may be empty
	}
	NetworkSettings struct {
		Ports map[string][]struct{ HostIP, HostPort string }
	}
}

func inspect(ctx context.Context, runtime string, names []string) ([]Info, error) {
	tool, err := Tool(runtime)
	if err != nil {
		return nil, err
	}
	// The tool fails if one container has just gone, but still describes the others.
	out, err := cli.Output(ctx, tool, append([]string{"container", "inspect"}, names...)...)
	var answers []inspected
	if json.Unmarshal(out, &answers) != nil || len(answers) == 0 {
		if err == nil {
			err = fmt.Errorf("%s container inspect described no container", tool)
		}
		return nil, err
	}
	found := make([]Info, len(answers))
	for i, a := range answers {
		started, _ := time.Parse(time.RFC3339Nano, a.State.StartedAt)
		found[i] = Info{runtime, a.ID, strings.TrimPrefix(a.Name, "/"), a.State.Pid, started, a.ports()}
	}
	return found, nil
}

func (c inspected) ports() []Port {
	var ports []Port
	for key, bindings := range c.NetworkSettings.Ports {
		inside, err := strconv.ParseUint(strings.TrimSuffix(key, "/tcp"), 10, 16)
		if err != nil {
			continue // UDP or SCTP
		}
		for _, b := range bindings {
			addr, _ := netip.ParseAddr(b.HostIP)
			if port, err := strconv.ParseUint(b.HostPort, 10, 16); err == nil {
				ports = append(ports, Port{netip.AddrPortFrom(addr, uint16(port)), uint16(inside)})
			}
		}
	}
	return ports
}
