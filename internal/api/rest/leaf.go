package rest

import (
	"cmp"
	"maps"
	"slices"

	"heddle/internal/hadoop/jaxb"
	"heddle/internal/manager/view"
)

// leafInfo holds the fields that only a leaf has; p is its default partition.
func leafInfo(q *view.Queue, p *view.QueuePartition) object {
	containers := 0
	for i := range q.Partitions {
		containers += q.Partitions[i].AllocatedContainers + q.Partitions[i].ReservedContainers
	}
	return object{
		jaxb.Type: "capacitySchedulerLeafQueueInfo", "queueType": "leaf", "isAutoCreatedLeafQueue": q.CreatedBy == "v1",
		"numActiveApplications": q.ActiveApps, "numPendingApplications": q.InactiveApps, "numContainers": containers,
		"maxApplications": q.MaxApps, "maxApplicationsPerUser": q.MaxAppsPerUser, "defaultPriority": q.DefaultPriority,
		"maxApplicationLifetime":     cmp.Or(q.MaxLifetimeSeconds, -1),
		"defaultApplicationLifetime": cmp.Or(q.DefaultLifetimeSeconds, -1),

		"userLimit": float32(p.MinUserLimitPercent), "userLimitFactor": float32(p.UserLimitFactor), "users": users(q),
		"configuredMaxAMResourceLimit": float32(p.MaxAMRatio), "AMResourceLimit": resourceInfo(p.AMLimit),
		"usedAMResource": resourceInfo(p.AMUsed), "userAMResourceLimit": resourceInfo(p.NewUser.AMLimit),

		"preemptionDisabled": q.PreemptionDisabled, "intraQueuePreemptionDisabled": q.IntraQueuePreemptionDisabled,
	}
}

// A userIn is one user's figures in one partition.
type userIn struct {
	partition string
	*view.User
}

func users(q *view.Queue) object {
	byName := map[string][]userIn{}
	for i := range q.Partitions {
		p := &q.Partitions[i]
		for j := range p.Users {
			byName[p.Users[j].Name] = append(byName[p.Users[j].Name], userIn{p.Partition, &p.Users[j]})
		}
	}
	return object{"user": jaxb.Each(slices.Sorted(maps.Keys(byName)), func(name string) object {
		return userInfoOf(byName[name], q.In("").NewUser)
	})}
}

// userInfoOf describes a user, who in the default partition may so far be a newcomer.
func userInfoOf(partitions []userIn, newcomer view.UserLimits) object {
	first := partitions[0]
	limit, used, amUsed := newcomer.Limit, none(first.Allocated), none(first.Allocated)
	if first.partition == "" {
		limit, amUsed = first.Limit, first.AMUsed
	}
	for _, u := range partitions {
		used = used.Add(u.Allocated).Add(u.Reserved)
	}
	return object{
		"username": first.Name, "userWeight": float32(first.Weight),
		"isActive":              slices.ContainsFunc(partitions, func(u userIn) bool { return u.Active }),
		"numActiveApplications": first.ActiveApps, "numPendingApplications": first.InactiveApps,
		"resourcesUsed": resourceInfo(used), "AMResourceUsed": resourceInfo(amUsed), "userResourceLimit": resourceInfo(limit),
		"resources": object{"resourceUsagesByPartition": jaxb.Each(partitions, func(u userIn) object {
			return object{
				"partitionName": u.partition, "userLimit": resourceInfo(u.Limit),
				"used": resourceInfo(u.Allocated.Add(u.Reserved)), "reserved": resourceInfo(u.Reserved),
				"amUsed": resourceInfo(u.AMUsed), "amLimit": resourceInfo(u.AMLimit), "userAmLimit": resourceInfo(u.AMLimit),
			}
		})},
	}
}
