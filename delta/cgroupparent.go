package delta

import "time"

// An engine does not start and die again within this time. So between two
// readings this close that both found no cgroup, it had nothing to be killed.
const shortestEngineLife = time.Second

// parentKills sorts the kills under a cgroup's parent into those that were
// provably someone else's and those that may have gone down with the cgroup.
type parentKills struct {
	started bool
	broken  bool // the parent was missing at the start, or was replaced
	current bool // the latest reading had the parent
	inode   uint64
	all     cgroupCounter
	local   cgroupCounter

	siblings    map[CgroupID]int64
	hadSiblings bool
	others      int64 // kills that were not the engine's

	suspects  int64 // kills that nobody accounts for, from when the cgroup was out of sight
	contested bool  // a sibling vanished along with them
	unwatched bool  // a sibling had the time to come and go unseen

	previous, lastSeen time.Duration
	wasSeen            bool
}

// add takes the parent's part of a reading. own is the gain of the cgroup's
// own counter so far, and seen says whether that counter was read just now.
func (p *parentKills) add(at time.Duration, r *ParentReading, own int64, seen, renewed bool) {
	first := !p.started
	p.started, p.current = true, r != nil
	if r == nil {
		p.broken = p.broken || first
		return
	}
	p.broken = p.broken || !first && (r.Inode != p.inode || r.Kills < p.all.last)
	p.inode = r.Inode
	p.all.add(&r.Kills)
	vanished := r.Siblings != nil && p.addSiblings(r.Siblings, first)

	longGap := at-p.previous > shortestEngineLife
	justLeft := p.wasSeen && p.previous-p.lastSeen < shortestEngineLife
	inSight := seen && !renewed
	// The counters are not read at one instant, so this can be negative until the next reading.
	if unexplained := p.all.gain - own - p.others - p.suspects; unexplained > 0 {
		if inSight || !justLeft && !longGap {
			p.others += unexplained
		} else {
			p.suspects += unexplained
			p.contested = p.contested || vanished || r.Siblings == nil
			p.unwatched = p.unwatched || longGap && p.hadSiblings
		}
	}
	if p.previous = at; seen {
		p.lastSeen, p.wasSeen = at, true
	}
}

// addSiblings credits the siblings with their kills, and reports whether one of them is gone.
func (p *parentKills) addSiblings(listing *Siblings, first bool) (vanished bool) {
	p.others += p.local.add(&listing.ParentKills)
	now, survivors := make(map[CgroupID]int64, len(listing.Cgroups)), 0
	for _, sibling := range listing.Cgroups {
		before, known := p.siblings[sibling.CgroupID]
		if known {
			survivors++
		}
		if !first {
			p.others += max(sibling.Kills-before, 0)
		}
		now[sibling.CgroupID] = sibling.Kills
	}
	vanished = survivors < len(p.siblings)
	p.siblings, p.hadSiblings = now, p.hadSiblings || len(now) > 0
	return vanished
}

func (p *parentKills) usable() bool { return p.current && !p.broken }
