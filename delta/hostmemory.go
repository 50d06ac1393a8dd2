package delta

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// HostMemory is the observation of the host_memory metric. An unknown part is nil.
type HostMemory struct {
	CgroupCurrentBytes *int64 `json:"cgroup_current_bytes"` // the last sample
	CgroupPeakBytes    *int64 `json:"cgroup_peak_bytes"`    // within the cell
	CgroupLimitBytes   *int64 `json:"cgroup_limit_bytes"`   // the effective one; also nil when there is none
	HostAvailableBytes *int64 `json:"host_available_bytes"` // the lowest MemAvailable
	AnonymousBytes     *int64 `json:"anonymous_bytes"`
	PageCacheBytes     *int64 `json:"page_cache_bytes"`
	// SplitAtBytes is the cgroup's use when the two above were read: the closest look at the peak.
	SplitAtBytes *int64 `json:"split_at_bytes"`
	Accounting   string `json:"accounting"`
}

// memory describes the host memory of one engine, or of the whole cell for "".
func (f *hostFold) memory(engine string) Observed[HostMemory] {
	scope := f.scope(engine)
	if scope.remote {
		return Observed[HostMemory]{Basis: notCollected(scope.missing)}
	}
	memory := &HostMemory{HostAvailableBytes: f.available}
	basis, accounting := Basis{Status: Measured}, []string{}
	if usage := f.usage(scope); usage.samples > 0 {
		basis, accounting = f.describeCgroups(scope, usage, memory)
	}
	missing := scope.missing
	for _, cgroup := range scope.cgroups {
		missing = cmp.Or(missing, cgroup.unread())
	}
	switch {
	case f.available != nil:
		accounting = append(accounting, fmt.Sprintf("the lowest MemAvailable of %s, %s", plural(f.availableSamples, "sample"), cadence(f.setup.Interval)))
	case memory.CgroupPeakBytes == nil:
		return Observed[HostMemory]{Basis: notCollected(cmp.Or(missing, f.availableError))}
	default:
		missing = cmp.Or(missing, f.availableError, "MemAvailable was not read")
	}
	if missing != "" {
		basis = basis.weakened(Partial, missing)
	}
	memory.Accounting = strings.Join(accounting, "; ")
	return Observed[HostMemory]{Basis: basis, Observation: memory}
}

func (f *hostFold) usage(scope hostScope) usagePeak {
	switch len(scope.cgroups) {
	case 0:
		return usagePeak{}
	case 1:
		return scope.cgroups[0].usage
	}
	return f.total
}

// describeCgroups fills in the cgroup parts of memory, and returns what they rest on.
func (f *hostFold) describeCgroups(scope hostScope, usage usagePeak, memory *HostMemory) (Basis, []string) {
	first := scope.cgroups[0]
	basis, subject, method := peakBasis(usage.samples), fmt.Sprintf("cgroup v%d %s", first.setup.Version, first.setup.Dir), cadence(f.setup.Interval)
	if len(scope.cgroups) > 1 {
		subject = "the sum of " + plural(len(scope.cgroups), "cgroup")
	} else if first.peak.exact() && !first.lost() {
		basis, method = Basis{Status: Measured}, "with the kernel's exact peak"
	}
	accounting := []string{subject + ", page cache included, " + method}

	peak := usage.highest
	var limits [][]CgroupLimit
	for _, cgroup := range scope.cgroups {
		peak = max(peak, cgroup.peak.highest)
		if company := scope.company(cgroup); company != "" {
			accounting = append(accounting, "shared with "+company)
		}
		if cgroup.lost() {
			basis = basis.weakened(Estimated, "the cgroup "+cgroup.fate()+", so these figures are the last that were read")
		}
		if cgroup.limitKnown {
			limits = append(limits, cgroup.limits)
		}
	}
	memory.CgroupCurrentBytes, memory.CgroupPeakBytes = &usage.last, &peak
	if split := usage.split; split != nil {
		memory.AnonymousBytes, memory.PageCacheBytes, memory.SplitAtBytes = &split.anonymous, &split.pageCache, &split.of
	}
	if len(limits) < len(scope.cgroups) {
		basis = basis.weakened(Partial, "the cgroup's memory limit could not be read")
	} else if limit := jointLimit(limits); limit != unlimitedBytes {
		memory.CgroupLimitBytes = &limit
	}
	return basis, accounting
}

const unlimitedBytes = math.MaxInt64

// jointLimit is the most that some cgroups can hold together, given the limits
// above each, outermost first. A limit that several are under counts once.
func jointLimit(chains [][]CgroupLimit) int64 {
	under, own := map[string][][]CgroupLimit{}, map[string]int64{}
	for _, chain := range chains {
		if len(chain) == 0 {
			return unlimitedBytes
		}
		top := chain[0]
		under[top.Dir], own[top.Dir] = append(under[top.Dir], chain[1:]), top.Bytes
	}
	var total int64
	for dir, inner := range under {
		total += min(own[dir], jointLimit(inner), unlimitedBytes-total)
	}
	return total
}

// memorySplit is what a cgroup's memory was made of when it held `of` bytes.
type memorySplit struct{ anonymous, pageCache, of int64 }

func splitOf(r *CgroupReading) *memorySplit {
	if r.Detail == nil || r.Detail.Anonymous == nil || r.Detail.PageCache == nil {
		return nil
	}
	return &memorySplit{*r.Detail.Anonymous, *r.Detail.PageCache, r.Current}
}

func (s *memorySplit) plus(t *memorySplit) *memorySplit {
	if s == nil || t == nil {
		return nil
	}
	return &memorySplit{s.anonymous + t.anonymous, s.pageCache + t.pageCache, s.of + t.of}
}

// usagePeak follows samples of memory use.
type usagePeak struct {
	samples       int
	last, highest int64
	split         *memorySplit // the one nearest the peak
}

func (u *usagePeak) add(current int64, split *memorySplit) {
	u.samples++
	u.last, u.highest = current, max(u.highest, current)
	if split != nil && (u.split == nil || split.of >= u.split.of) {
		u.split = split
	}
}
