package discover

import (
	"cmp"
	"slices"
	"strings"
)

// role lists process names, which the kernel cuts at 15 bytes. A final * stands for any ending.
type role []string

var (
	// These hold a published port on behalf of a container.
	portPublishers = role{"docker-proxy", "dockerd", "rootlesskit*", "rootlessport*", "containers-root*",
		"slirp4netns", "pasta*", "passt*", "conmon*", "podman", "crio"}
	// These carry connections to somewhere that cannot be seen from here.
	tunnels = role{"ssh", "sshd*", "autossh", "kubectl", "oc", "k9s", "socat", "nc", "ncat", "stunnel*", "rinetd", "redir",
		"systemd-socket-*", "kube-proxy", "tailscaled", "cloudflared", "session-manager*", "gvproxy", "vpnkit*",
		"com.docker.*", "qemu-*", "limactl"}
	// These stand before an engine, sometimes in the same container.
	reverseProxies = role{"nginx", "haproxy", "envoy", "caddy", "traefik", "httpd", "apache2"}
	// These start other people's programs, which are then no part of them.
	hosts = role{"systemd", "init", "sshd*", "dropbear", "login", "agetty", "cron", "crond", "CRON", "anacron", "atd",
		"tmux*", "screen", "SCREEN", "zellij", "mosh-server", "tailscaled", "supervisord", "runsvdir", "s6-svscan", "PM2*",
		"jupyter*", "code-server", "gnome-terminal*", "konsole", "xterm", "slurmd", "slurmstepd", "nomad",
		"Runner.*", "Agent.*", "gitlab-runner", "buildkite-agent", "circleci*", "act_runner", "forgejo-runner",
		"amazon-ssm-agen", "ssm-*", "cloud-init", "google_metadata*"}
	// These start an engine's processes, perhaps in a session of their own.
	launchers = role{"python*", "torchrun", "pt_elastic", "deepspeed", "accelerate", "mpirun", "mpiexec*", "orterun", "orted",
		"prterun", "prted", "hydra_pmi_proxy", "text-generation*", "uv", "sudo", "runuser", "su", "timeout"}
	// These are a container's first process, and run its command.
	inits = role{"tini*", "docker-init", "dumb-init", "catatonit", "podman-init"}
	// These only keep a container or a session open.
	placeholders = role{"sleep", "tail", "pause", "(sd-pam)"}
	shells       = role{"sh", "bash", "dash", "ash", "zsh", "fish", "ksh", "csh", "tcsh"}
	// These wait for a container that runs in another cgroup.
	runtimeClients = role{"docker", "docker-compose", "podman", "nerdctl", "ctr"}
)

func (r role) has(p *process) bool {
	return slices.ContainsFunc(r, func(name string) bool {
		prefix, open := strings.CutSuffix(name, "*")
		return p.name == name || open && strings.HasPrefix(p.name, prefix)
	})
}

func forwards(p *process) bool {
	return portPublishers.has(p) || tunnels.has(p) || reverseProxies.has(p)
}

// couldServe reports whether the process might be an engine.
func couldServe(p *process) bool {
	return !forwards(p) && !hosts.has(p) && !shells.has(p) && !runtimeClients.has(p) && !placeholders.has(p) && !inits.has(p)
}

func byAge(a, b *process) int {
	return cmp.Or(cmp.Compare(a.started, b.started), cmp.Compare(a.pid, b.pid))
}
