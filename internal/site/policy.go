package site

import (
	"path/filepath"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// PolicySite returns what a policy needs from the rest of the site.
func (s *Site) PolicySite() policy.Site {
	settings := s.Config
	if _, converted := s.AllocationFile(); converted {
		settings, _ = s.fairSettings() // Policy reports the problems
	}
	return policy.Site{Config: settings, Types: s.Types}
}

// Policy returns the document of capacity-scheduler.xml, or of the Fair Scheduler's file.
// A site that describes no queues anywhere gets one, named default.
func (s *Site) Policy() (*conf.Config, conf.Problems) {
	if s.Builtin() {
		return s.builtinPolicy(), nil
	}
	if path, converted := s.AllocationFile(); converted {
		return s.fairPolicy(path)
	}
	file := conf.Property{Source: conf.Source{File: filepath.Join(s.ConfDir, PolicyFile)}}
	if exists(file.File) {
		document, problems := policy.ReadFile(file.File, s.PolicySite())
		if path, _ := s.AllocationFile(); path != "" {
			problems = append(problems, conf.Property{Key: schedulerKey}.Warnf("there is no %s, so the queues are those of %s; remove this key if that is meant", path, PolicyFile))
		}
		return document, problems
	}
	if _, ok := s.Config.Lookup(policy.Prefix + "root.queues"); ok {
		return conf.New(), nil
	}
	return s.builtinPolicy(), conf.Problems{file.Warnf("there is no such file, so the cluster has one queue, root.default")}
}

// builtinPolicy is one queue that may use everything. It counts only memory
// where it can, so that a machine of few cores still runs several jobs.
func (s *Site) builtinPolicy() *conf.Config {
	document := conf.New()
	set := func(key, value string) {
		if _, own := s.Config.Lookup(policy.Prefix + key); !own {
			document.Set(policy.Prefix+key, value)
		}
	}
	set("root.queues", "default")
	set("root.default.capacity", "100")
	set("maximum-am-resource-percent", "0.5")
	if len(s.Types) > len(resource.Basic()) || len(s.Groups) > 0 {
		set("resource-calculator", policy.DominantCalculator)
	}
	for _, partition := range Partitions(s.Groups) {
		set("root.accessible-node-labels."+partition+".capacity", "100")
		set("root.default.accessible-node-labels."+partition+".capacity", "100")
	}
	return document
}
