package fair

import (
	"cmp"
	"strings"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// queue is a <queue> element, with the settings that bear on its siblings.
type queue struct {
	*element
	path     string
	children []*queue
	parent   bool

	weight           float64
	minimum, maximum amounts
	weightAt, minAt  *element
	maxAt            *element
	capacity         amounts
	share            resource.Vector // under full load; zero if the cluster's size is unknown
}

func (c *converter) readTree() *queue {
	top := c.top.all("queue", "pool")
	root := &element{name: "queue", line: c.top.line, children: top}
	for _, e := range top {
		if !strings.EqualFold(e.attribute("name"), policy.RootPath) {
			continue
		}
		if root = e; len(top) > 1 {
			c.fail(e, "root must be the only top-level queue; move the others inside it")
		}
	}
	return c.readQueue(root, policy.RootPath)
}

func (c *converter) readQueue(e *element, path string) *queue {
	q := &queue{element: e, path: path, weight: 1, weightAt: e.one("weight"), minAt: e.one("minResources")}
	c.queues[path] = q
	if q.weightAt != nil {
		q.weight = max(c.float(q.weightAt), 0)
	}
	q.maxAt = cmp.Or(e.one("maxResources"), c.defaultMax)
	q.minimum, q.maximum = c.amounts(q.minAt), c.amounts(q.maxAt)
	if q.minimum[resource.Memory].Kind == policy.OfPartition || q.minimum[resource.VCores].Kind == policy.OfPartition {
		c.inexact(q.minAt, "is dropped: the Fair Scheduler also ignores a minimum that is a percentage; use a weight")
		q.minimum = amounts{}
	}
	for r, least := range q.minimum {
		if most := &q.maximum[r]; most.Kind == policy.Absolute {
			most.Value = max(most.Value, least.Value) // as in the Fair Scheduler
		}
	}
	for _, child := range e.all("queue", "pool") {
		switch name := child.attribute("name"); {
		case name == "" || strings.ContainsAny(name, ".,"):
			c.fail(child, "%q cannot name a queue; give a name without dots or commas", name)
		case c.queues[path+"."+name] != nil:
			c.fail(child, "%s.%s is also defined at line %d; merge the two", path, name, c.queues[path+"."+name].line)
		default:
			q.children = append(q.children, c.readQueue(child, path+"."+name))
		}
	}
	q.parent = len(q.children) > 0 || strings.EqualFold(e.attribute("type"), "parent") || path == policy.RootPath
	return q
}

func (c *converter) amounts(e *element) amounts {
	if e == nil {
		return amounts{}
	}
	a, err := parseAmounts(e.value(), c.Site.Types)
	if err != nil {
		c.fail(e, "%v", err)
		return amounts{}
	}
	return a
}

// convertQueue writes a queue whose capacity is settled, and those below it.
func (c *converter) convertQueue(q *queue, above ceiling, share resource.Vector) {
	own := above
	if q.path == policy.RootPath {
		c.spreadRootMaximum(q)
	} else {
		c.setAmounts(cmp.Or(q.weightAt, q.element), q.path+".capacity", above.clamp(q.capacity))
		own = c.setMaximum(q.maxAt, q.path+".maximum-capacity", q.maximum, above)
	}
	c.convertSettings(q)
	if !q.parent {
		c.convertLeaf(q)
		return
	}
	var names []string
	for _, child := range q.children {
		names = append(names, child.attribute("name"))
	}
	if len(names) > 0 {
		c.set(q.element, q.path+".queues", strings.Join(names, ","))
	}
	c.convertCreation(q, own, c.divide(q, share))
	for _, child := range q.children {
		c.convertQueue(child, own, child.share)
	}
}

func (c *converter) setAmounts(from *element, key string, a amounts) {
	text, plain := a.format(c.Site.Types)
	if text == "" {
		return
	}
	if c.set(from, key, text); !plain {
		c.set(from, "legacy-queue-mode.enabled", "false")
	}
}

func (c *converter) convertSettings(q *queue) {
	c.count(q.one("maxRunningApps"), q.path+".max-parallel-apps")
	for _, acl := range [][2]string{{"aclSubmitApps", ".acl_submit_applications"}, {"aclAdministerApps", ".acl_administer_queue"}} {
		if e := q.one(acl[0]); e != nil {
			c.set(e, q.path+acl[1], cmp.Or(e.text, " "))
		}
	}
	if e := q.one("allowPreemptionFrom"); e != nil && !strings.EqualFold(e.value(), "true") {
		c.set(e, q.path+".disable_preemption", "true")
	}
	if e := q.one("maxContainerAllocation"); e != nil {
		var entries []string
		for r, a := range c.amounts(e) {
			if a.Kind == policy.Absolute {
				entries = append(entries, c.Site.Types[r].Name+"="+number(a.Value))
			} else if a.Kind != policy.Unset {
				c.fail(e, "cannot be a percentage; write amounts, such as memory-mb=8192, vcores=4")
			}
		}
		c.set(e, q.path+".maximum-allocation", strings.Join(entries, ","))
	}
}

func (c *converter) convertLeaf(q *queue) {
	c.setOrdering(q.element, q.path+".", c.schedulingPolicy(q.one("schedulingPolicy", "schedulingMode"), c.ordering))
	if e := q.one("maxAMShare"); e != nil {
		c.set(e, q.path+".maximum-am-resource-percent", c.maxAMShare(e))
	}
	if q.capacity[resource.Memory].Kind == policy.Absolute {
		c.set(q.element, q.path+".maximum-applications", mostApplications) // or it would follow the guarantee
	}
	if e := q.one("maxChildResources"); e != nil {
		c.inexact(e, `is dropped: %s is a leaf, so it has no children; give it type="parent"`, q.path)
	}
}

func (c *converter) setOrdering(from *element, prefix string, ordering policy.Ordering) {
	c.set(from, prefix+"ordering-policy", string(ordering))
	if ordering == policy.Fair && c.site.Bool(sitePrefix+"sizebasedweight", false) {
		c.set(from, prefix+"ordering-policy.fair.enable-size-based-weight", "true")
	}
}

// convertCreation lets a parent create queues as the Fair Scheduler would. unit
// is what became of a weight of 1.
func (c *converter) convertCreation(q *queue, own ceiling, unit float64) {
	c.schedulingPolicy(q.one("schedulingPolicy", "schedulingMode"), c.ordering)
	if e := q.one("maxAMShare"); e != nil {
		c.inexact(e, "is dropped: it has no effect on a parent queue in either scheduler")
	}
	maxChild := q.one("maxChildResources")
	if !c.creates && maxChild == nil && len(q.children) > 0 {
		return
	}
	const creation = ".auto-queue-creation-v2."
	c.set(q.element, q.path+creation+"enabled", "true")
	c.set(q.element, q.path+creation+"max-queues", number(policy.MaxQueues))
	if unit != 1 {
		c.set(q.element, q.path+creation+"template.capacity", number(unit)+"w")
	}
	maxAt := cmp.Or(maxChild, c.defaultMax)
	maximum := c.amounts(maxAt)
	if q.path == policy.RootPath {
		maximum, maxAt = tighter(maximum, q.maximum), cmp.Or(maxAt, q.maxAt)
	}
	c.setMaximum(maxAt, q.path+creation+"template.maximum-capacity", maximum, own)
	// The second prefix is for leaves whose parent is created too.
	for _, prefix := range []string{q.path + creation + "leaf-template.", q.path + ".*" + creation + "leaf-template."} {
		c.setOrdering(q.element, prefix, c.ordering)
		c.set(q.element, prefix+"maximum-am-resource-percent", c.amShare)
	}
	if c.defaultMax != nil {
		c.inexact(c.defaultMax, "does not reach a leaf whose parent is created on demand too; that parent's maximum bounds it")
	}
}
