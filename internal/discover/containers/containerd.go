package containers

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"cellmeter/internal/discover/cli"
)

// Task describes a containerd container through ctr, which is often there when nerdctl is not.
// It knows ids only.
func Task(ctx context.Context, id string) (Info, error) {
	out, err := cli.Output(ctx, "ctr", "tasks", "list")
	if err != nil {
		return Info{}, err
	}
	for line := range strings.Lines(string(out)) {
		if f := strings.Fields(line); len(f) == 3 && f[0] == id && f[2] == "RUNNING" {
			pid, err := strconv.Atoi(f[1])
			return Info{Runtime: Containerd, ID: id, PID: pid}, err
		}
	}
	return Info{}, fmt.Errorf("ctr: no running task %s", id)
}

var hexID = regexp.MustCompile(`^[0-9a-f]+$`)

// IsID reports whether the text is a container's id, whole or shortened as the tools print it.
func IsID(text string) bool { return len(text) >= 12 && len(text) <= 64 && hexID.MatchString(text) }

func inspectCRI(ctx context.Context, name string) (Info, error) {
	id := name
	if !IsID(name) {
		out, err := cli.Output(ctx, "crictl", "ps", "--quiet", "--name=^"+regexp.QuoteMeta(name)+"$")
		if err != nil {
			return Info{}, err
		}
		ids := strings.Fields(string(out))
		if len(ids) != 1 {
			return Info{}, fmt.Errorf("crictl: %d running containers are named %s", len(ids), name)
		}
		id = ids[0]
	}
	out, err := cli.Output(ctx, "crictl", "inspect", "--output=json", id)
	if err != nil {
		return Info{}, err
	}
	var answer struct {
		Status struct {
			ID        string
			Metadata  struct{ Name string }
			StartedAt time.Time
		}
		Info struct{ Pid int }
	}
	if err := json.Unmarshal(out, &answer); err != nil {
		return Info{}, fmt.Errorf("crictl inspect: %w", err)
	}
	status := answer.Status
	return Info{Runtime: CRI, ID: status.ID, Name: status.Metadata.Name, PID: answer.Info.Pid, Started: status.StartedAt}, nil
}
