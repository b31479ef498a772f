package rest

import (
	"cmp"
	"io"
	"maps"
	"slices"

	"heddle/internal/api/service"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/view"
)

// A tree holds the queues by path, for writing Hadoop's nested form.
type tree struct {
	queues    map[string]*view.Queue
	templates map[templateOf][]object
}

// rootFields are all that Hadoop's root has of a queue's fields.
var rootFields = []string{
	"queueName", "queuePath", "queues", "queueType", "queueAcls", "queuePriority", "orderingPolicyInfo",
	"capacity", "usedCapacity", "maxCapacity", "capacities", "weight", "normalizedWeight", "mode", "isAbsoluteResource",
	"maxParallelApps", "maximumAllocation", "defaultNodeLabelExpression", "creationMethod", "autoCreationEligibility",
	"autoQueueTemplateProperties", "autoQueueParentTemplateProperties", "autoQueueLeafTemplateProperties",
}

// scheduler has some 9 kB for each queue, and the same for every caller.
func (s *sharedBodies) scheduler(c *service.Call) error {
	media := jaxb.Negotiate(c.R)
	body, err := s.get(media, func(w io.Writer) error {
		document, err := schedulerDocument(c.Loop)
		if err != nil {
			return err
		}
		return document.Write(w, media)
	})
	if err != nil {
		return err
	}
	jaxb.SetMedia(c.W, media)
	_, _ = body.WriteTo(c.W) // It fails only if the caller has gone.
	return nil
}

func schedulerDocument(l *loop.Loop) (jaxb.Document, error) {
	queues, err := l.Queues()
	if err != nil {
		return jaxb.Document{}, err
	}
	p, _, err := l.Policy()
	if err != nil {
		return jaxb.Document{}, err
	}
	t := tree{make(map[string]*view.Queue, len(queues)), templates(p)}
	for _, q := range queues {
		t.queues[q.Path] = q
	}
	info := t.queueInfo(queues[0].Path)
	maps.DeleteFunc(info, func(name string, _ any) bool { return !slices.Contains(rootFields, name) })
	info[jaxb.Type], info["queueCapacityVectorInfo"] = "capacityScheduler", capacityVector(queues[0].In(""))
	return jaxb.Document{Root: "scheduler", Dialect: jaxb.Wrapped, Body: object{"schedulerInfo": info}}, nil
}

var (
	creationMethods = map[string]string{"": "static", "v1": "dynamicLegacy", "v2": "dynamicFlexible"}
	eligibilities   = map[string]string{"": "off", "v1": "legacy", "v2": "flexible"}
)

// queueInfo describes a queue. As in Hadoop, the figures outside the
// per-partition blocks are those of the default partition.
func (t tree) queueInfo(path string) object {
	q := t.queues[path]
	p := q.In("")
	info := object{
		"queueName": q.Name, "queuePath": q.Path, "state": string(q.State), "queueType": "parent",
		"queuePriority": q.Priority, "orderingPolicyInfo": q.Ordering, "queueAcls": queueACLs(q),
		"nodeLabels": q.Labels, "defaultNodeLabelExpression": jaxb.Optional(q.DefaultPartition),
		"creationMethod": creationMethods[q.CreatedBy], "autoCreationEligibility": eligibilities[q.Creates],
		"autoCreateChildQueueEnabled": q.Creates == "v1", "hideReservationQueues": false,

		"mode": p.Mode, "isAbsoluteResource": p.Mode == "absolute",
		"minEffectiveCapacity": resourceInfo(p.Guaranteed), "maxEffectiveCapacity": resourceInfo(p.Maximum),
		"maximumAllocation": resourceInfo(q.MaxAllocation), "maxParallelApps": q.MaxParallelApps,

		"numApplications": q.ActiveApps + q.InactiveApps, "resourcesUsed": resourceInfo(p.Used()),
		"allocatedContainers": p.AllocatedContainers, "reservedContainers": p.ReservedContainers,
		"pendingContainers": p.PendingContainers,

		"capacities": object{"queueCapacitiesByPartition": jaxb.Each(q.Partitions, func(p view.QueuePartition) object {
			return partitionCapacities(q, &p)
		})},
		"resources": object{"resourceUsagesByPartition": jaxb.Each(q.Partitions, func(p view.QueuePartition) object {
			return partitionUsage(q, &p)
		})},
	}
	maps.Copy(info, shares(p))
	for _, field := range templateFields {
		info[field] = object{"property": t.templates[templateOf{path, field}]}
	}
	if q.Leaf {
		maps.Copy(info, leafInfo(q, p))
	} else {
		info["queues"] = object{"queue": jaxb.Each(t.leavesFirst(q.Children), t.queueInfo)}
	}
	return info
}

// leavesFirst is Hadoop's order, which Java's readers of this body rely on.
func (t tree) leavesFirst(paths []string) []string {
	var leaves, parents []string
	for _, path := range paths {
		if t.queues[path].Leaf {
			leaves = append(leaves, path)
		} else {
			parents = append(parents, path)
		}
	}
	return append(leaves, parents...)
}

func queueACLs(q *view.Queue) object {
	return object{"queueAcl": []object{
		{"accessType": "ADMINISTER_QUEUE", "accessControlList": cmp.Or(q.AdminACL, " ")},
		{"accessType": "SUBMIT_APP", "accessControlList": cmp.Or(q.SubmitACL, " ")},
	}}
}

func shares(p *view.QueuePartition) object {
	normalized := 0.0
	if p.Weight >= 0 {
		normalized = p.CapacityPercent / 100
	}
	return object{
		"capacity": float32(p.CapacityPercent), "absoluteCapacity": float32(p.AbsoluteCapacityPercent),
		"maxCapacity": float32(p.MaxCapacityPercent), "absoluteMaxCapacity": float32(p.AbsoluteMaxCapacityPercent),
		"usedCapacity": float32(p.UsedPercent), "absoluteUsedCapacity": float32(min(p.AbsoluteUsedPercent, 100)),
		"weight": float32(p.Weight), "normalizedWeight": float32(normalized),
	}
}

func partitionCapacities(q *view.Queue, p *view.QueuePartition) object {
	info := object{
		"partitionName": p.Partition, "maxAMLimitPercentage": 0.0, "queueCapacityVectorInfo": capacityVector(p),
		"configuredMinResource": configured(p, p.Settings.Capacity), "configuredMaxResource": configured(p, p.Settings.Maximum),
		"effectiveMinResource": resourceInfo(p.Guaranteed), "effectiveMaxResource": resourceInfo(p.Maximum),
	}
	if q.Leaf {
		info["maxAMLimitPercentage"] = float32(100 * p.MaxAMRatio)
	}
	maps.Copy(info, shares(p))
	return info
}

func partitionUsage(q *view.Queue, p *view.QueuePartition) object {
	info := object{
		"partitionName": p.Partition,
		"used":          resourceInfo(p.Used()), "reserved": resourceInfo(p.Reserved), "pending": resourceInfo(p.Pending),
	}
	if q.Leaf {
		info["amUsed"], info["amLimit"] = resourceInfo(p.AMUsed), resourceInfo(p.AMLimit)
		info["userAmLimit"], info["newUserLimit"] = resourceInfo(p.NewUser.AMLimit), resourceInfo(p.NewUser.Limit)
	}
	return info
}
