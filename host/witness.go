package host

import (
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Witness is one source of evidence about a cgroup, and whether this user has it.
type Witness struct {
	Name      string `json:"name"`
	Available bool   `json:"available"`
	Detail    string `json:"detail"`        // what it gives, or why it is missing
	Fix       string `json:"fix,omitempty"` // a command, where one would help
}

const joinJournalGroup = "sudo usermod -aG systemd-journal $USER"

// Witnesses tries each source of OOM evidence for a target, and the memory.peak reset.
func Witnesses(target Target) ([]Witness, error) { return witnesses(target, thisMachine()) }

func witnesses(target Target, machine machine) ([]Witness, error) {
	monitor, err := open([]Target{target}, machine)
	if err != nil {
		return nil, err
	}
	defer monitor.Close()
	if len(monitor.cgroups) == 0 {
		return nil, errors.New(monitor.setup.Unwatched[0].Reason)
	}
	c := monitor.cgroups[0]
	return []Witness{
		parentWitness(c).named("parent counters"),
		resultWitness(c, machine).named("unit result"),
		journalWitness(c, machine).named("journal"),
		kernelLogWitness(c, machine).named("kernel log"),
		peakWitness(c).named("memory.peak reset"),
	}, nil
}

func (w Witness) named(name string) Witness {
	w.Name = name
	return w
}

func parentWitness(c *cgroup) Witness {
	switch above := c.parent.read(Snapshot); {
	case c.parent == nil:
		return Witness{Detail: "on cgroup v1, or with memory_localevents, a parent does not count its children's kills"}
	case above == nil:
		return Witness{Detail: filepath.Dir(c.setup.Dir) + " has no oom_kill count", Fix: "sudo systemd-run --slice=engine.slice ENGINE_COMMAND"}
	case len(above.Siblings.Cgroups) > 0:
		return Witness{Available: true, Detail: "shared with other cgroups; with a slice of its own, every kill there is the engine's"}
	}
	return Witness{Available: true, Detail: "the engine is alone under its parent"}
}

var noUnit = Witness{Detail: "the cgroup belongs to no known systemd unit", Fix: "sudo systemd-run --unit=engine ENGINE_COMMAND"}

func resultWitness(c *cgroup, machine machine) Witness {
	if c.setup.Unit == "" {
		return noUnit
	}
	if _, err := machine.unitProperties(c.setup); err != nil {
		return Witness{Detail: "systemd does not answer (" + err.Error() + ")", Fix: "sudo systemctl start dbus"}
	}
	return Witness{Available: true, Detail: "shows a kill that stopped " + c.setup.Unit + ", until it restarts"}
}

func journalWitness(c *cgroup, machine machine) Witness {
	if c.setup.Unit == "" {
		return noUnit
	}
	manager := "_PID=1"
	if inUserManager(c.setup) {
		manager = "USER_UNIT=" + c.setup.Unit
	}
	if !machine.journalShows(manager) {
		return Witness{Detail: "this user cannot read systemd's messages in the journal", Fix: joinJournalGroup}
	}
	return Witness{Available: true, Detail: "shows kills by the kernel and by systemd-oomd, across restarts"}
}

func kernelLogWitness(c *cgroup, machine machine) Witness {
	if c.setup.Path == "" {
		return Witness{Detail: "the cgroup's name in the kernel log is unknown from a plain folder or inside a container"}
	}
	if _, err := machine.ringBuffer(); err != nil && !machine.journalShows("_TRANSPORT=kernel") {
		return Witness{Detail: "this user can read neither the kernel's buffer nor its lines in the journal", Fix: joinJournalGroup}
	}
	return Witness{Available: true, Detail: "names the cgroup of each kill"}
}

func (m machine) journalShows(match string) bool {
	text, err := m.run("journalctl", "--quiet", "--no-pager", "--boot", "--lines=1", "--output=cat", match)
	return err == nil && len(text) > 0
}

func peakWitness(c *cgroup) Witness {
	if !c.mount.unified {
		return Witness{Detail: "needs a cgroup2 filesystem; the peak comes from samples"}
	}
	// The file is read-only before 6.12, even though root may open it for writing.
	file := filepath.Join(c.setup.Dir, c.names.peak)
	var stat unix.Stat_t
	if unix.Stat(file, &stat) != nil || stat.Mode&unix.S_IWUSR == 0 {
		return Witness{Detail: "needs Linux 6.12; the peak comes from samples"}
	}
	switch err := c.recent.reset(c.setup.Dir); {
	case errors.Is(err, fs.ErrPermission):
		return Witness{Detail: "this user may not write " + file + "; the peak comes from samples", Fix: "sudo chown $USER '" + file + "'"}
	case err != nil:
		return Witness{Detail: err.Error() + "; the peak comes from samples"}
	}
	return Witness{Available: true, Detail: "the peak of a sampled cell is exact"}
}
