// Package fair converts the Fair Scheduler's allocation file into a policy,
// and lists whatever does not carry over exactly.
package fair

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// Options say what is known of the cluster.
type Options struct {
	// Site gives the resource types, and the yarn.scheduler.fair keys of yarn-site.xml.
	Site policy.Site
	// Total is the size of the cluster, if known. It decides whether a queue's
	// minimum or its weight becomes its capacity.
	Total resource.Vector
}

const sitePrefix = "yarn.scheduler.fair."

// Convert turns the allocation file of this name into a policy's document. The
// warnings say what is inexact, each with its line; with an error there is no document.
func Convert(name string, data []byte, options Options) (*conf.Config, conf.Problems) {
	if options.Site.Types == nil {
		options.Site.Types = resource.Basic()
	}
	c := &converter{Options: options, file: name, out: conf.New(), site: conf.NewReader(cmp.Or(options.Site.Config, conf.New()))}
	allocations, line, err := parse(data)
	if err != nil {
		c.fail(&element{line: line}, "%v", err)
		return nil, c.problems
	}
	c.convert(allocations)
	c.problems = append(c.problems, c.site.Problems()...)
	if !c.problems.HasErrors() {
		_, problems := policy.Load(c.out, options.Site)
		c.problems = append(c.problems, problems.Only(conf.Error)...)
	}
	if c.problems.HasErrors() {
		return nil, c.problems.Sorted()
	}
	return c.out, c.problems.Sorted()
}

type converter struct {
	Options
	file     string
	site     *conf.Reader
	out      *conf.Config
	problems conf.Problems

	top        *element
	queues     map[string]*queue // by path
	defaultMax *element
	ordering   policy.Ordering
	amShare    string
	creates    bool // some placement rule creates queues
	usesDRF    bool
}

func (c *converter) at(e *element) conf.Property {
	return conf.Property{Key: e.name, Source: conf.Source{File: c.file, Line: e.line}}
}

func (c *converter) fail(e *element, format string, args ...any) {
	c.problems = append(c.problems, c.at(e).Errorf(format, args...))
}

func (c *converter) inexact(e *element, format string, args ...any) {
	c.problems = append(c.problems, c.at(e).Warnf(format, args...))
}

// set writes a key of the scheduler, remembering the element that it came from.
func (c *converter) set(from *element, key, value string) {
	c.out.Put(conf.Property{Key: policy.Prefix + key, Value: value, Source: c.at(from).Source})
}

func (c *converter) convert(top *element) {
	c.top, c.queues = top, map[string]*queue{}
	// The Fair Scheduler enforces every resource, whichever it shares by.
	c.set(top, "resource-calculator", policy.DominantCalculator)
	c.set(top, "legacy-queue-mode.enabled", "true")
	c.defaults()
	c.users()
	c.preemption()
	root := c.readTree()
	rules := c.placement()
	c.convertQueue(root, unbounded(), c.Total)
	c.writeRules(rules)
	if !c.usesDRF {
		c.inexact(top, "queues are ordered by their dominant resource, not by memory alone, since that is the only way to enforce vcores")
	}
	c.reportUnread(top)
}

func (c *converter) defaults() {
	c.defaultMax = c.top.one("queueMaxResourcesDefault")
	c.ordering = c.schedulingPolicy(c.top.one("defaultQueueSchedulingPolicy", "defaultQueueSchedulingMode"), policy.Fair)
	c.amShare = cmp.Or(c.maxAMShare(c.top.one("queueMaxAMShareDefault")), "0.5")
	c.set(c.top, "maximum-am-resource-percent", c.amShare)
	// The Fair Scheduler limits neither users nor the applications that may wait.
	c.set(c.top, "user-limit-factor", "-1")
	c.set(c.top, "global-queue-max-application", mostApplications)
	c.count(c.top.one("queueMaxAppsDefault"), "max-parallel-apps")
}

// mostApplications is the default limit of a whole cluster.
const mostApplications = "10000"

func (c *converter) users() {
	c.count(c.top.one("userMaxAppsDefault"), "user.max-parallel-apps")
	for _, user := range c.top.all("user") {
		c.count(user.one("maxRunningApps"), "user."+user.attribute("name")+".max-parallel-apps")
	}
}

func (c *converter) count(e *element, key string) {
	if e == nil {
		return
	}
	if n, err := strconv.ParseInt(e.value(), 10, 32); err != nil {
		c.fail(e, "%q is not a whole number", e.value())
	} else {
		c.set(e, key, strconv.FormatInt(max(n, 0), 10))
	}
}

func (c *converter) float(e *element) float64 {
	f, err := strconv.ParseFloat(strings.TrimRight(e.value(), "fFdD"), 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		c.fail(e, "%q is not a number", e.value())
		return 0
	}
	return f
}

func (c *converter) maxAMShare(e *element) string {
	if e == nil {
		return ""
	}
	share := c.float(e)
	if share < 0 || share >= 1 {
		return "1"
	}
	c.inexact(e, "becomes a fraction of what the queue could reach now, and no longer of its fair share")
	return number(share)
}

func (c *converter) schedulingPolicy(e *element, fallback policy.Ordering) policy.Ordering {
	if e == nil {
		return fallback
	}
	name := strings.ToLower(e.value())
	switch name[strings.LastIndexByte(name, '.')+1:] {
	case "fifo", "fifopolicy":
		return policy.FIFO
	case "drf", "dominantresourcefairnesspolicy":
		if !c.usesDRF {
			c.inexact(e, "here and elsewhere, drf orders queues; within a leaf, applications are ordered by the memory that they hold")
		}
		c.usesDRF = true
	case "fair", "fairsharepolicy":
	default:
		c.inexact(e, "heddle cannot run the class %s, and uses fair", e.value())
	}
	return policy.Fair
}

func (c *converter) preemption() {
	if !c.site.Bool(sitePrefix+"preemption", false) {
		return
	}
	c.out.Set("yarn.resourcemanager.scheduler.monitor.enable", "true")
	if wait, ok := c.site.Lookup(sitePrefix + "waitTimeBeforeKill"); ok {
		c.out.Set("yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill", wait.Value)
	}
}

// reportUnread lists every element that did not carry over.
func (c *converter) reportUnread(e *element) {
	for _, child := range e.children {
		switch name := strings.ToLower(child.name); {
		case child.read:
			c.reportUnread(child)
		case name == "include":
			c.fail(child, "includes are not followed; paste the included elements in its place")
		case strings.Contains(name, "preemption") && !c.site.Bool(sitePrefix+"preemption", false):
			c.inexact(child, "is dropped, and preemption stays off, since yarn-site.xml does not set %spreemption", sitePrefix)
		case strings.Contains(name, "preemption"):
			c.inexact(child, "is dropped: heddle preempts for any queue below its guarantee, after one cluster-wide max_wait_before_kill")
		case strings.Contains(name, "reservation"):
			c.inexact(child, "is dropped: heddle has no reservation system")
		default:
			c.inexact(child, "is dropped: it is not an element that the Fair Scheduler reads here; check its spelling")
		}
	}
}
