package discover

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// place is what the name of a cgroup tells.
type place struct {
	service   string // the service that it is, or is part of
	user      bool   // a user's manager runs the service
	uid       int
	container *Container
	// The paths up to the service and the container, below which each may have cgroups of its own.
	servicePath, containerPath string
}

var (
	// Such as ID, docker-ID.scope, libpod-payload-ID and kubepods-pod1.slice:cri-containerd:ID.
	containerName = regexp.MustCompile(`^(?:(?:.*:)?(docker|libpod|libpod-payload|nerdctl|cri-containerd|crio)[-:])?([0-9a-f]{64})(?:\.scope)?$`)
	userManager   = regexp.MustCompile(`^user@(\d+)\.service$`)
	// Services that exist to run other people's programs, known by name for when their processes are hidden.
	hostService = regexp.MustCompile(`^(sshd?|crond?|cronie|anacron|atd|(serial-|console-)?getty|supervisord?|slurmd|slurmstepd|` +
		`docker|containerd|podman|crio|kubelet|cloud-final|google-startup-scripts|jenkins|gitlab-runner|buildkite-agent|` +
		`hosted-compute-agent|runner-provisioner|actions\.runner\..*|snap\.docker\..*|app-.*)(@.*)?\.service$`)
)

const shortestContainerName = 64

func placeOf(path string) place {
	var p place
	parts := strings.Split(path, "/")
	for i, part := range parts {
		upTo := strings.Join(parts[:i+1], "/")
		if c := containerOf(part, parts[:i]); c != nil {
			if !strings.HasPrefix(part, "libpod-payload-") { // Podman's Quadlet: the service is the container
				p = place{}
			}
			p.container, p.containerPath = c, upTo
			break // the units and containers inside it are unknown to this machine's tools
		}
		if p.service != "" || !strings.HasSuffix(part, ".service") {
			continue
		}
		if owner := userManager.FindStringSubmatch(part); owner != nil {
			p.user = true
			p.uid, _ = strconv.Atoi(owner[1])
		} else {
			p.service, p.servicePath = strings.TrimPrefix(part, "_"), upTo // systemd escapes names such as cpu.service
		}
	}
	return p
}

func containerOf(name string, parents []string) *Container {
	if len(name) < shortestContainerName {
		return nil
	}
	match := containerName.FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	runtime := Containerd // whose own layout is /NAMESPACE/ID
	switch prefix := match[1]; {
	case strings.HasPrefix(prefix, "libpod"):
		runtime = Podman
	case prefix == "docker" || prefix == "" && slices.Contains(parents, "docker"):
		runtime = Docker
	case strings.HasPrefix(prefix, "cri") || slices.Contains(parents, "kubepods"):
		runtime = CRI
	}
	return &Container{Runtime: runtime, ID: match[2]}
}
