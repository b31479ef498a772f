package site

import (
	"os/exec"
	"path/filepath"

	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

const policyPrefix = "yarn.scheduler.capacity."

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

// builtinPolicy is one queue that may use everything. It counts only memory
// where it can, so that a machine of few cores still runs several jobs.
func (s *Site) builtinPolicy() *conf.Config {
	c := conf.New()
	set := func(key, value string) { c.Set(policyPrefix+key, value) }
	set("root.queues", "default")
	set("root.default.capacity", "100")
	set("maximum-am-resource-percent", "0.5")
	if len(s.Types) > len(resource.Basic()) || len(s.Groups) > 0 {
		set("resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator")
	}
	for _, partition := range Partitions(s.Groups) {
		set("root.accessible-node-labels."+partition+".capacity", "100")
		set("root.default.accessible-node-labels."+partition+".capacity", "100")
	}
	return c
}

// Policy returns the properties of capacity-scheduler.xml, to be laid over
// Config. A site that describes no queues anywhere gets one, named default.
func (s *Site) Policy() (*conf.Config, conf.Problems) {
	if s.Builtin() {
		return s.builtinPolicy(), nil
	}
	file := conf.Property{Source: conf.Source{File: filepath.Join(s.ConfDir, PolicyFile)}}
	if exists(file.File) {
		return conf.Load(file.File)
	}
	if _, ok := s.Config.Lookup(policyPrefix + "root.queues"); ok {
		return conf.New(), nil
	}
	c := s.builtinPolicy()
	c.DeleteFunc(func(p conf.Property) bool {
		_, set := s.Config.Lookup(p.Key)
		return set
	})
	return c, conf.Problems{file.Warnf("there is no such file, so the cluster has one queue, root.default")}
}
