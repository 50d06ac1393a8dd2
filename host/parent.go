package host

import (
	"path/filepath"
	"slices"

	"cellmeter/delta"
)

// parent reads the kill count of a v2 cgroup's parent, which keeps the kills of removed children.
type parent struct {
	files   *folder
	watched string

	listedKills int64
	listedDirs  []string
}

func newParent(watched string, kernel bool) *parent {
	return &parent{files: newFolder(filepath.Dir(watched), kernel), watched: watched}
}

// read returns nil when there is no parent with a count, as under the root cgroup.
func (p *parent) read(depth Depth) *delta.ParentReading {
	if p == nil || p.files.attach() != nil {
		return nil
	}
	kills := p.files.kills("memory.events")
	if kills == nil {
		p.files.close()
		return nil
	}
	r := &delta.ParentReading{Inode: p.files.id.Inode, Kills: *kills}
	if changed := *kills != p.listedKills; changed || depth >= Detail {
		dirs := slices.DeleteFunc(children(p.files.dir), func(dir string) bool { return dir == p.watched })
		if changed || depth == Snapshot || !slices.Equal(dirs, p.listedDirs) {
			r.Siblings, p.listedKills, p.listedDirs = p.siblings(dirs), *kills, dirs
		}
	}
	return r
}

// reread brings a reading up to date, keeping its list of siblings if that still holds.
func (p *parent) reread(earlier *delta.ParentReading) *delta.ParentReading {
	r := p.read(Memory)
	if r != nil && r.Siblings == nil && earlier != nil {
		r.Siblings = earlier.Siblings
	}
	return r
}

func (p *parent) siblings(dirs []string) *delta.Siblings {
	listing := &delta.Siblings{}
	if kills := p.files.kills("memory.events.local"); kills != nil {
		listing.ParentKills = *kills
	}
	for _, dir := range dirs {
		sibling := newFolder(dir, p.files.kept != nil)
		if sibling.attach() == nil {
			if kills := sibling.kills("memory.events"); kills != nil {
				listing.Cgroups = append(listing.Cgroups, delta.Sibling{CgroupID: sibling.id, Kills: *kills})
			}
		}
		sibling.close()
	}
	return listing
}
