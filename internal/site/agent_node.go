package site

import (
	"cmp"
	"errors"
	"os/exec"
	"strings"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

// Hardware says how a node's size follows from the machine's.
type Hardware struct {
	ReservedMB   int64 // below 0, a fifth of the memory is kept back
	CountThreads bool  // count logical processors and not cores
	VCoresPerCPU float64
	CPUPercent   int // the share of the CPUs that containers may use
}

// GPUs says which of the machine's devices containers may use.
type GPUs struct {
	Enabled   bool
	Devices   string // "INDEX:MINOR,..."; empty for all that nvidia-smi finds
	Discovery string // nvidia-smi or its folder; empty to look for it
	Timeout   time.Duration
}

// Disks says when a folder, and so a node, is unhealthy.
type Disks struct {
	Check        bool
	Interval     time.Duration
	MinHealthy   float64 // the fraction of folders that must be good
	FullPercent  float64
	AgainPercent float64 // a full disk is good again below this
	MinFreeMB    int64
}

// Script is an operator's program that the agent runs now and then.
type Script struct {
	Path              string
	Args              []string
	Interval, Timeout time.Duration
	BeforeStart       bool // the node waits for its first run
}

func (a *Agent) readSize(r *conf.Reader) {
	const key = agentPrefix + "resource."
	a.Hardware = Hardware{
		ReservedMB:   r.Int64In(key+"system-reserved-memory-mb", -1, -1, resource.MaxAmount),
		CountThreads: r.Bool(key+"count-logical-processors-as-cores", false),
		VCoresPerCPU: r.Float(key+"pcores-vcores-multiplier", 1),
		CPUPercent:   r.IntIn(key+"percentage-physical-cpu-limit", 100, 1, 100),
	}
	if a.Hardware.VCoresPerCPU <= 0 {
		r.Errorf(key+"pcores-vcores-multiplier", "must be above 0")
	}
	if !r.Bool(key+"detect-hardware-capabilities", false) {
		a.Size[resource.Memory], a.Size[resource.VCores] = 8192, 8
	}
	for i, name := range map[int]string{resource.Memory: key + "memory-mb", resource.VCores: key + "cpu-vcores"} {
		switch amount := r.Int64In(name, -1, -1, 1<<31-1); {
		case amount == 0:
			r.Errorf(name, "must be above 0, or -1 for the default")
		case amount > 0:
			a.Size[i] = amount
		}
	}
	a.readResourceTypes(r)
	a.readGPUs(r)
}

// readResourceTypes reads the keys of node-resources.xml, which win over yarn-site.xml's.
func (a *Agent) readResourceTypes(r *conf.Reader) {
	const prefix = agentPrefix + "resource-type."
	for _, key := range r.Keys(prefix) {
		name := strings.TrimPrefix(key, prefix)
		i, known := a.Site.Types.Index(name)
		if !known {
			r.MarkRead(key)
			r.Errorf(key, "%s is not one of the cluster's resource types (%s); add it to %s in resource-types.xml",
				name, strings.Join(a.Site.Types.Names(), ", "), typesKey)
			continue
		}
		a.Size[i] = cmp.Or(conf.Get(r, key, 0, a.Site.Types[i].ParseAmount), a.Size[i])
	}
}

func (a *Agent) readGPUs(r *conf.Reader) {
	const key = agentPrefix + "resource-plugins"
	a.GPUs = GPUs{
		Devices:   r.String(GPUDevicesKey, "auto"),
		Discovery: r.String(key+".gpu.path-to-discovery-executables", ""),
		Timeout:   r.Interval("heddle.agent.gpu-discovery-timeout", 30*time.Second, time.Millisecond),
	}
	if strings.EqualFold(a.GPUs.Devices, "auto") {
		a.GPUs.Devices = ""
	}
	plugins := r.Strings(key)
	if _, known := a.Site.Types.Index(resource.GPUName); known && a.GPUs.Devices != "" {
		plugins = append(plugins, resource.GPUName) // a list of devices can mean nothing else
	}
	for _, plugin := range plugins {
		if plugin != resource.GPUName {
			r.Warnf(key, "heddle's agent has no plugin for %s; give its count in node-resources.xml", plugin)
			continue
		}
		if _, a.GPUs.Enabled = a.Site.Types.Index(plugin); !a.GPUs.Enabled {
			r.Errorf(key, "lists %s, which is not one of the cluster's resource types; add it to %s in resource-types.xml", plugin, typesKey)
		}
	}
}

func readDisks(r *conf.Reader, oneMachine bool) Disks {
	const key = agentPrefix + "disk-health-checker."
	full, free := 90.0, int64(0)
	if oneMachine { // a laptop has no other node to turn to, and is often fuller than that
		full, free = 100, 64
	}
	d := Disks{
		Check:       r.Bool(key+"enable", true),
		Interval:    r.Interval(key+"interval-ms", 2*time.Minute, time.Millisecond),
		MinHealthy:  r.Float(key+"min-healthy-disks", 0.25),
		FullPercent: r.Float(key+"max-disk-utilization-per-disk-percentage", full),
		MinFreeMB:   r.Int64In(key+"min-free-space-per-disk-mb", free, 0, resource.MaxAmount),
	}
	d.AgainPercent = min(d.FullPercent, r.Float(key+"disk-utilization-watermark-low-per-disk-percentage", d.FullPercent))
	return d
}

func readHealthScripts(r *conf.Reader) (scripts []Script) {
	const key = agentPrefix + "health-checker."
	interval := r.Interval(key+"interval-ms", 10*time.Minute, time.Millisecond)
	timeout := r.Interval(key+"timeout-ms", 20*time.Minute, time.Millisecond)
	beforeStart := r.Bool(key+"run-before-startup", false)
	for _, name := range r.Strings(key+"scripts", "script") {
		script := Script{
			Path:        r.String(key+name+".path", ""),
			Args:        r.Strings(key + name + ".opts"),
			Interval:    r.Interval(key+name+".interval-ms", interval, time.Millisecond),
			Timeout:     r.Interval(key+name+".timeout-ms", timeout, time.Millisecond),
			BeforeStart: beforeStart,
		}
		switch _, err := exec.LookPath(script.Path); {
		case err == nil:
			scripts = append(scripts, script)
		case script.Path != "":
			r.Warnf(key+name+".path", "is left out, as in Hadoop, since it cannot be run: %v; install it and restart the agent, or remove this key", errors.Unwrap(err))
		case name != "script": // which is listed by default
			r.Warnf(key+"scripts", "lists %s, but %s%s.path is not set", name, key, name)
		}
	}
	return scripts
}
