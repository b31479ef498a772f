package site

import (
	"os/exec"

	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

// builtinSettings suit one machine: all of its hardware, in small steps.
func builtinSettings() *conf.Config {
	c := conf.FromMap(map[string]string{
		"yarn.nodemanager.resource.detect-hardware-capabilities":      "true",
		"yarn.nodemanager.resource.count-logical-processors-as-cores": "true",
		"yarn.scheduler.minimum-allocation-mb":                        "128",
		// So high that the largest node is the bound.
		"yarn.scheduler.maximum-allocation-mb":     "67108864",
		"yarn.scheduler.maximum-allocation-vcores": "4096",
	})
	if _, err := exec.LookPath("nvidia-smi"); err == nil {
		c.Set(typesKey, resource.GPUName)
		c.Set("yarn.nodemanager.resource-plugins", resource.GPUName)
	}
	return c
}
