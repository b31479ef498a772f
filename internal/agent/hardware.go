package agent

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"heddle/internal/agent/gpu"
	"heddle/internal/agent/node"
	"heddle/internal/agent/procs"
	"heddle/internal/resource"
	"heddle/internal/site"
)

// measureMachine fills in the parts of the node's size that the settings leave to the hardware.
func measureMachine(config *node.Config) error {
	size, rules, machine := &config.Settings.Size, config.Settings.Hardware, procs.ReadMachine()
	cpus := runtime.NumCPU()
	if !rules.CountThreads {
		cpus = min(cpus, cmp.Or(procs.Cores(), cpus))
	}
	config.CPUs = float64(cpus*rules.CPUPercent) / 100
	if size[resource.VCores] == 0 {
		size[resource.VCores] = max(1, int64(math.Round(config.CPUs*rules.VCoresPerCPU)))
	}
	if total := machine.Memory >> 20; size[resource.Memory] == 0 {
		if size[resource.Memory] = total * 4 / 5; rules.ReservedMB >= 0 {
			size[resource.Memory] = total - rules.ReservedMB
		}
		if size[resource.Memory] <= 0 {
			return fmt.Errorf("the machine's %d MiB leave nothing for containers; lower yarn.nodemanager.resource.system-reserved-memory-mb, or set yarn.nodemanager.resource.memory-mb", total)
		}
	}
	return nil
}

// findGPUs decides which devices the node offers. If it cannot tell, the node is
// unhealthy, so that it does not pass for one that has none.
func findGPUs(config *node.Config) error {
	settings := &config.Settings
	slot, typed := settings.Site.Types.Index(resource.GPUName)
	switch {
	case !typed:
	case settings.Simulated:
		for i := range int(min(settings.Size[slot], 1<<16)) {
			config.GPUs = append(config.GPUs, gpu.Device{Index: i, Minor: i})
		}
	case settings.GPUs.Enabled:
		listed, err := gpu.ParseList(settings.GPUs.Devices)
		if err != nil {
			return fmt.Errorf("%s: %w", site.GPUDevicesKey, err)
		}
		config.GPUs = slices.DeleteFunc(chooseGPUs(config, listed), func(d gpu.Device) bool {
			if d.MIG {
				config.Log.Warn(fmt.Sprintf("GPU %d is not offered, because it is in MIG mode; to use it, run nvidia-smi -i %s -mig 0 and restart the agent", d.Index, d.ID()))
			}
			return d.MIG
		})
		settings.Size[slot] = int64(len(config.GPUs))
	case settings.Size[slot] > 0:
		config.Log.Warn("the node's GPUs are only counted, and containers get no devices of their own; add " + resource.GPUName + " to yarn.nodemanager.resource-plugins")
	}
	return nil
}

func chooseGPUs(config *node.Config, listed []gpu.Device) []gpu.Device {
	rules := config.Settings.GPUs
	found, err := gpu.Discover(context.Background(), nvidiaSMI(rules.Discovery), rules.Timeout)
	switch {
	case len(listed) > 0:
		for i, device := range listed { // for their UUIDs
			if at := slices.IndexFunc(found, func(d gpu.Device) bool { return d.Minor == device.Minor }); at >= 0 {
				listed[i] = found[at]
				listed[i].Index = device.Index
			}
		}
		return listed
	case err != nil && config.Settings.Site.Builtin(): // nobody asked for GPUs
		config.Log.Warn("running without GPUs", "reason", err)
	case err != nil:
		config.Health.Fail("gpu", fmt.Sprintf("cannot find the GPUs: %v; fix that and restart the agent, or list them in %s", err, site.GPUDevicesKey))
	}
	return found
}

// nvidiaSMI finds the command, given nothing, its folder or its path.
func nvidiaSMI(given string) string {
	const name = "nvidia-smi"
	if info, err := os.Stat(given); err == nil && info.IsDir() {
		return filepath.Join(given, name)
	}
	if _, err := exec.LookPath(name); given == "" && err != nil {
		if path, err := exec.LookPath("/usr/local/nvidia/bin/" + name); err == nil {
			return path
		}
	}
	return cmp.Or(given, name)
}
