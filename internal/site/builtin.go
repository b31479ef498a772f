package site

import (
	"cmp"
	"os/exec"
	"strconv"

	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

// unboundedMB is more memory than any node has.
const unboundedMB = 1 << 26

// builtinSettings suit one machine: all of its hardware, in small steps.
func builtinSettings(largestMB int64) *conf.Config {
	c := conf.FromMap(map[string]string{
		"yarn.nodemanager.resource.detect-hardware-capabilities":      "true",
		"yarn.nodemanager.resource.count-logical-processors-as-cores": "true",
		"yarn.scheduler.minimum-allocation-mb":                        "128",
		"yarn.scheduler.maximum-allocation-mb":                        strconv.FormatInt(max(cmp.Or(largestMB, unboundedMB), 128), 10),
		"yarn.scheduler.maximum-allocation-vcores":                    "4096",
	})
	if _, err := exec.LookPath("nvidia-smi"); err == nil {
		c.Set(typesKey, resource.GPUName)
		c.Set("yarn.nodemanager.resource-plugins", resource.GPUName)
	}
	return c
}
