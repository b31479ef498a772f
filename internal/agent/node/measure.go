package node

import (
	"context"
	"sync"
	"time"

	"heddle/internal/agent/cgroup"
	"heddle/internal/agent/launch"
	"heddle/internal/agent/launch/shim"
	"heddle/internal/agent/procs"
)

// Use is what containers are consuming.
type Use struct {
	Memory, Virtual int64   // bytes
	CPUs            float64 // averaged since the last measurement
	at              time.Time
}

// Use returns what all the containers together consumed when last measured.
func (n *Node) Use() Use {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.use
}

// sample is one measurement of a container.
type sample struct {
	cgroup.Usage
	virtual int64
	// A process that has just forked seems to hold its parent's memory again, so
	// these leave out the processes that are younger than one interval.
	settled, settledVirtual int64
}

// measure records what each container uses, and stops those that use too much.
func (n *Node) measure() {
	running := map[*container]*shim.Process{}
	n.mu.Lock()
	for _, c := range n.containers {
		if c.process != nil {
			running[c] = c.process
		}
	}
	n.mu.Unlock()

	var total Use
	table := sync.OnceValue(procs.Read)
	for c, process := range running {
		use := n.judge(c, n.sample(n.cgroupToMeasure(c), process, table))
		total = Use{Memory: total.Memory + use.Memory, Virtual: total.Virtual + use.Virtual, CPUs: total.CPUs + use.CPUs}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.use = total
}

// consumedAtEnd completes the measurements from the cgroup, which has counted since the last of them.
func (n *Node) consumedAtEnd(c *container, placed *placement, end End) *Consumed {
	var last cgroup.Usage
	if placed != nil && placed.Cgroup.Has(cgroup.Memory) {
		last = placed.Cgroup.Usage()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	used := Consumed{c.consumed.PeakMemory, max(c.consumed.CPU, last.CPU)}
	// The kernel's peak counts cached files, so it is the second choice.
	if used.PeakMemory == 0 || end.Status == OverPhysical {
		used.PeakMemory = max(used.PeakMemory, last.PeakMemory)
	}
	return &used
}

// followDocker looks for the cgroup of a container that Docker runs, until stop is called.
func (n *Node) followDocker(c *container) (stop func()) {
	engine, inImage := n.launcher(n.snapshot(c).Placed).(launch.Engine)
	if !inImage {
		return func() {}
	}
	ctx, cancel := context.WithCancel(n.ctx)
	go func() {
		group := engine.Cgroup(ctx, c.id.String())
		n.mu.Lock()
		defer n.mu.Unlock()
		if ctx.Err() == nil {
			c.inDocker = group
		}
	}()
	return cancel
}

func (n *Node) cgroupToMeasure(c *container) cgroup.Group {
	n.mu.Lock()
	defer n.mu.Unlock()
	if c.inDocker.Has(cgroup.Memory) {
		return c.inDocker
	}
	return c.Placed.Cgroup
}

// sample asks the cgroup, and walks the processes for what that cannot tell.
func (n *Node) sample(group cgroup.Group, process *shim.Process, table func() procs.Table) sample {
	measured := sample{Usage: group.Usage()}
	measured.settled = measured.Memory
	if group.Has(cgroup.Memory) && !n.Settings.Limits.Virtual {
		return measured
	}
	var walked sample
	if pid, known := process.PID(); known {
		for _, p := range table().Descendants(pid) {
			walked.Memory, walked.virtual, walked.CPU = walked.Memory+p.Resident, walked.virtual+p.Virtual, walked.CPU+p.CPU
			if p.Age > n.Settings.Limits.Interval {
				walked.settled, walked.settledVirtual = walked.settled+p.Resident, walked.settledVirtual+p.Virtual
			}
		}
	}
	if group.Has(cgroup.Memory) {
		walked.Usage, walked.settled = measured.Usage, measured.settled
	}
	return walked
}

func (n *Node) judge(c *container, s sample) Use {
	n.mu.Lock()
	defer n.mu.Unlock()
	if c.process == nil {
		return Use{}
	}
	use := Use{Memory: s.Memory, Virtual: s.virtual, at: time.Now()}
	if !c.use.at.IsZero() {
		use.CPUs = max(0, (s.CPU-c.cpuTime).Seconds()/use.at.Sub(c.use.at).Seconds())
	}
	// The sum over processes falls when one exits.
	c.consumed = Consumed{max(c.consumed.PeakMemory, s.Memory), c.consumed.CPU + max(0, s.CPU-c.cpuTime)}
	c.use, c.cpuTime = use, s.CPU

	limits, limit := n.Settings.Limits, c.Grant.memoryBytes()
	virtualLimit := int64(float64(limit) * limits.VirtualRatio)
	switch {
	case s.OOMKill != cgroup.NotKilled:
		n.stop(c, n.oomKilled(*c.Grant, s.Usage))
	case limits.Physical && (s.settled > limit || s.Memory > 2*limit):
		n.stop(c, End{OverPhysical, overLimit(*c.Grant, "physical", s.Memory, limit)})
	case limits.Virtual && (s.settledVirtual > virtualLimit || s.virtual > 2*virtualLimit):
		n.stop(c, End{OverVirtual, overLimit(*c.Grant, "virtual", s.virtual, virtualLimit)})
	}
	return use
}
