package cgroup

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/opencontainers/cgroups"
	_ "github.com/opencontainers/cgroups/devices" // makes the managers apply device rules
	devices "github.com/opencontainers/cgroups/devices/config"
	"github.com/opencontainers/cgroups/fs"
	"github.com/opencontainers/cgroups/fs2"
	"github.com/opencontainers/cgroups/fscommon"
)

const (
	cpuPeriod     = 100_000 // microseconds
	minCPUQuota   = 1000
	sharesPerCore = 1024
	maxShares     = 262144
	weightPerCore = 100
	maxWeight     = 10000
)

// Child returns the group of that name below g, which may not exist yet.
func (g Group) Child(name string) Group {
	child := Group{V2: g.V2, Paths: map[string]string{}}
	for controller, path := range g.Paths {
		child.Paths[controller] = filepath.Join(path, name)
	}
	return child
}

// Children returns the names of the groups below g.
func (g Group) Children() []string {
	var names []string
	for _, folder := range g.Folders() {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if entry.IsDir() {
				names = append(names, entry.Name())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Folders returns the group's distinct folders.
func (g Group) Folders() []string { return slices.Compact(slices.Sorted(maps.Values(g.Paths))) }

// Create makes the group, with its limits, and denies it the given devices.
func (g Group) Create(limits Limits, denied []Device) error {
	for _, folder := range g.Folders() {
		if err := os.Mkdir(folder, 0o755); err != nil && !os.IsExist(err) {
			return fmt.Errorf("creating the container's cgroup: %w", err)
		}
	}
	r := g.resources(limits)
	if len(denied) > 0 && g.Has(Devices) {
		r.SkipDevices = false
		r.Devices = []*devices.Rule{{Type: devices.WildcardDevice, Major: devices.Wildcard, Minor: devices.Wildcard, Permissions: "rwm", Allow: true}}
		for _, d := range denied {
			r.Devices = append(r.Devices, &devices.Rule{Type: devices.CharDevice, Major: d.Major, Minor: d.Minor, Permissions: "rwm"})
		}
	}
	return g.apply(r)
}

// Set changes the group's limits, and leaves its device rules alone.
func (g Group) Set(limits Limits) error { return g.apply(g.resources(limits)) }

func (g Group) apply(r *cgroups.Resources) error {
	if len(g.Paths) == 0 {
		return nil
	}
	if err := g.manager().Set(r); err != nil {
		return fmt.Errorf("setting the limits of cgroup %s: %w", g.Folders()[0], err)
	}
	return nil
}

func (g Group) resources(limits Limits) *cgroups.Resources {
	r := &cgroups.Resources{SkipDevices: true}
	if g.Has(Memory) && limits.MemoryBytes > 0 {
		// Without a limit on swap, a hog would be paged out and not stopped.
		r.Memory = limits.MemoryBytes
		if g.V2 || cgroups.PathExists(filepath.Join(g.Paths[Memory], "memory.memsw.limit_in_bytes")) {
			r.MemorySwap = limits.MemoryBytes
		} else {
			r.MemorySwappiness = new(uint64)
		}
	}
	if !g.Has(CPU) {
		return r
	}
	if g.V2 {
		r.CpuWeight = uint64(min(limits.VCores*weightPerCore, maxWeight))
	} else {
		r.CpuShares = uint64(min(limits.VCores*sharesPerCore, maxShares))
	}
	if limits.CPUs > 0 {
		r.CpuPeriod, r.CpuQuota = cpuPeriod, max(int64(limits.CPUs*cpuPeriod), minCPUQuota)
	}
	return r
}

// manager cannot fail: the library's constructors do so only when they have to find the paths.
func (g Group) manager() cgroups.Manager {
	config := &cgroups.Cgroup{Resources: &cgroups.Resources{}}
	if g.V2 {
		m, _ := fs2.NewManager(config, g.Folders()[0])
		return m
	}
	m, _ := fs.NewManager(config, maps.Clone(g.Paths))
	return m
}

// Usage measures the group. What cannot be read is zero.
func (g Group) Usage() Usage {
	if len(g.Paths) == 0 {
		return Usage{}
	}
	var usage Usage
	m := g.manager()
	if stats, _ := m.Stats(&cgroups.StatsOptions{Controllers: cgroups.Memory | cgroups.CPU}); stats != nil {
		memory := stats.MemoryStats
		usage.Memory = int64(memory.Stats["total_rss"] + memory.Stats["total_shmem"]) // v1's names
		if g.V2 {
			usage.Memory = int64(memory.Stats["anon"] + memory.Stats["shmem"])
		}
		usage.PeakMemory = int64(max(memory.Usage.MaxUsage, memory.Usage.Usage))
		usage.CPU = time.Duration(stats.CpuStats.CpuUsage.TotalUsage)
	}
	usage.OOMKill = g.OOMKill()
	return usage
}

// OOMKill is the same field of Usage, at a fraction of the cost.
func (g Group) OOMKill() OOMKill {
	if !g.Has(Memory) {
		return NotKilled
	}
	if kills, _ := g.manager().OOMKillCount(); kills == 0 { // whoever's shortage it was
		return NotKilled
	}
	if g.reachedLimit() {
		return OwnLimit
	}
	return NodeShortage
}

func (g Group) reachedLimit() bool {
	folder := g.Paths[Memory]
	if g.V2 {
		times, err := fscommon.GetValueByKey(folder, "memory.events", "oom")
		return times > 0 || err != nil // Docker may just have removed it
	}
	// v1 has no such count. Its peak is the nearest thing, though cached files can raise that too.
	const slack = 4 << 20 // the charge that failed may have been a huge page
	peak, _ := fscommon.GetCgroupParamUint(folder, "memory.max_usage_in_bytes")
	withSwap, _ := fscommon.GetCgroupParamUint(folder, "memory.memsw.max_usage_in_bytes")
	limit, _ := fscommon.GetCgroupParamUint(folder, "memory.limit_in_bytes")
	return max(peak, withSwap)+slack >= limit
}

// Destroy kills the group's processes and removes it.
func (g Group) Destroy() error {
	var errs []error
	for _, folder := range g.Folders() {
		errs = append(errs, destroy(folder))
	}
	return errors.Join(errs...)
}

func destroy(folder string) error {
	err := syscall.Rmdir(folder)
	for pause := time.Millisecond; err != nil && !os.IsNotExist(err); pause *= 2 {
		if pause > 5*time.Second {
			return fmt.Errorf("cannot remove the cgroup %s: %w", folder, err)
		}
		pids, _ := cgroups.GetAllPids(folder)
		for _, pid := range pids {
			if pid > 0 { // a process in another namespace is listed as 0
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		time.Sleep(pause)
		err = cgroups.RemovePath(folder)
	}
	return nil
}

// RemoveIfEmpty removes the group unless it holds processes or other groups.
func (g Group) RemoveIfEmpty() {
	for _, folder := range g.Folders() {
		_ = syscall.Rmdir(folder)
	}
}
