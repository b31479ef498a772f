package site

import (
	"path/filepath"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
)

// PolicySite returns what a policy needs from the rest of the site.
func (s *Site) PolicySite() policy.Site { return policy.Site{Config: s.Config, Types: s.Types} }

// Policy returns the document of capacity-scheduler.xml. A site that describes
// no queues anywhere gets one, named default.
func (s *Site) Policy() (*conf.Config, conf.Problems) {
	if s.Builtin() {
		return s.builtinPolicy(), nil
	}
	file := conf.Property{Source: conf.Source{File: filepath.Join(s.ConfDir, PolicyFile)}}
	if exists(file.File) {
		return policy.ReadFile(file.File, s.PolicySite())
	}
	if _, ok := s.Config.Lookup(policy.Prefix + "root.queues"); ok {
		return conf.New(), nil
	}
	return s.builtinPolicy(), conf.Problems{file.Warnf("there is no such file, so the cluster has one queue, root.default")}
}

// builtinPolicy yields to any key that the site sets.
func (s *Site) builtinPolicy() *conf.Config {
	document := policy.Builtin(s.Types, Partitions(s.Groups)...)
	if len(s.Groups) > 0 {
		// Whoever states the vcores of nodes means them to count.
		document.Set(policy.Prefix+"resource-calculator", policy.DominantCalculator)
	}
	document.DeleteFunc(func(p conf.Property) bool {
		_, set := s.Config.Lookup(p.Key)
		return set
	})
	return document
}
