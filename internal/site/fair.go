package site

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/policy/fair"
)

const (
	schedulerKey      = managerPrefix + "scheduler.class"
	allocationFileKey = "yarn.scheduler.fair.allocation.file"
)

// AllocationFile returns the Fair Scheduler's file if the policy is converted from it.
// A site that names that scheduler, but has only a capacity-scheduler.xml, runs on the latter.
func (s *Site) AllocationFile() (path string, converted bool) {
	r := conf.NewReader(s.Config)
	if !strings.HasSuffix(r.String(schedulerKey, ""), ".FairScheduler") {
		return "", false
	}
	path = cmp.Or(r.String(allocationFileKey, ""), "fair-scheduler.xml")
	switch u, err := url.Parse(path); {
	case err == nil && u.Scheme == "file":
		path = u.Path
	case err == nil && u.Scheme != "":
		return path, true
	case !filepath.IsAbs(path):
		path = filepath.Join(s.ConfDir, path)
	}
	return path, exists(path) || r.Has(allocationFileKey) || !exists(filepath.Join(s.ConfDir, PolicyFile))
}

// fairSettings are the site's settings as they bear on a converted policy.
func (s *Site) fairSettings() (*conf.Config, conf.Problems) {
	settings, r := s.Config.Clone(), conf.NewReader(s.Config)
	settings.DeleteFunc(func(p conf.Property) bool { return strings.HasPrefix(p.Key, policy.Prefix) })
	// The Fair Scheduler rounds a size up to an increment, and lets the minimum be 0. heddle rounds to the minimum.
	for _, size := range []struct {
		suffix, resource string
		fallback         int64
	}{{"mb", "memory-mb", 1024}, {"vcores", "vcores", 1}} {
		key := "yarn.scheduler.minimum-allocation-" + size.suffix
		increment := r.Int64(typesKey+"."+size.resource+".increment-allocation", r.Int64("yarn.scheduler.increment-allocation-"+size.suffix, size.fallback))
		switch minimum := r.Int64(key, size.fallback); {
		case minimum == 0:
			settings.Put(conf.Property{Key: key, Value: strconv.FormatInt(increment, 10), Source: r.Source(key)})
		case minimum != increment:
			r.Warnf(key, "sizes are rounded up to a multiple of this, %d, and no longer of the Fair Scheduler's increment, %d; make the two equal to keep containers' sizes", minimum, increment)
		}
	}
	return settings, r.Problems().Only(conf.Warning) // the policy reports a bad minimum
}

// fairPolicy converts the allocation file.
func (s *Site) fairPolicy(path string) (*conf.Config, conf.Problems) {
	settings, problems := s.fairSettings()
	r := conf.NewReader(s.Config)
	named := r.String(allocationFileKey, "")
	data, err := os.ReadFile(path)
	switch {
	case err == nil:
		r.Warnf(schedulerKey, "the queues are converted from %s, at the start and at each refresh; `heddle convert` shows the result", path)
	case exists(path) || filepath.IsAbs(named) || strings.Contains(named, ":"):
		r.Errorf(allocationFileKey, "the Fair Scheduler's queues cannot be read: %v; put the file on this machine, and give its path here", err)
		return nil, r.Problems()
	default: // Hadoop starts without it too
		data = []byte("<allocations/>")
		r.Warnf(schedulerKey, "there is no %s, so there are no quotas and no queue ACLs, and each user gets a queue; copy the ResourceManager's allocation file there", path)
	}
	if unused := filepath.Join(s.ConfDir, PolicyFile); exists(unused) {
		r.Warnf(schedulerKey, "%s is not read under the Fair Scheduler; to use it, remove this key", unused)
	}
	document, inexact := fair.Convert(path, data, fair.Options{Site: policy.Site{Config: settings, Types: s.Types}})
	if err != nil {
		inexact = inexact.Only(conf.Error) // the rest would be about a file that nobody wrote
	}
	return document, append(append(r.Problems(), inexact...), problems...)
}
