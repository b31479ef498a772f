package rest

import (
	"net/http"
	"os/user"
	"strings"

	"heddle/internal/api/service"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/manager/view"
	"heddle/internal/version"
)

func (a *API) info(c *service.Call) error {
	id, state := a.Started.UnixMilli(), "STANDBY"
	if c.Loop != nil {
		id, state = c.Loop.ClusterID(), "ACTIVE"
	}
	// Tools choose their behaviour by Hadoop's version number.
	build := version.Hadoop + " from heddle " + version.String()
	return respond(c, jaxb.Wrapped, "clusterInfo", object{
		"id": id, "startedOn": id, "state": "STARTED", "haState": state,
		"rmStateStoreName":            "heddle",
		"resourceManagerVersion":      version.Hadoop,
		"resourceManagerBuildVersion": build,
		"hadoopVersion":               version.Hadoop,
		"hadoopBuildVersion":          build,
		"heddleVersion":               version.String(),
	})
}

func userInfo(c *service.Call) error {
	info := object{"requestedUser": c.Caller.User}
	if self, err := user.Current(); err == nil {
		info["rmLoginUser"] = self.Username
	}
	return respond(c, jaxb.Mapped, "clusterUserInfo", info)
}

func clusterMetrics(c *service.Call) error {
	cluster, err := c.Loop.Cluster()
	if err != nil {
		return err
	}
	nodes, err := c.Loop.Nodes()
	if err != nil {
		return err
	}
	total, usage := cluster.Totals()
	free := view.Resources{Vector: total.Vector.Beyond(usage.Used().Vector)}
	load := view.NodeLoad(nodes)
	return respond(c, jaxb.Wrapped, "clusterMetrics", object{
		"appsSubmitted": cluster.AppsSubmitted, "appsPending": cluster.AppsPending, "appsRunning": cluster.AppsRunning,
		"appsCompleted": cluster.AppsCompleted, "appsFailed": cluster.AppsFailed, "appsKilled": cluster.AppsKilled,

		"totalMB": total.Memory(), "totalVirtualCores": total.VCores(),
		"availableMB": free.Memory(), "availableVirtualCores": free.VCores(),
		"allocatedMB": usage.Allocated.Memory(), "allocatedVirtualCores": usage.Allocated.VCores(),
		"reservedMB": usage.Reserved.Memory(), "reservedVirtualCores": usage.Reserved.VCores(),
		"pendingMB": usage.Pending.Memory(), "pendingVirtualCores": usage.Pending.VCores(),
		"utilizedMB": load.MemoryMB, "utilizedVirtualCores": load.VCores,
		"utilizedMBPercent":           int(percent(float64(load.MemoryMB), float64(total.Memory()))),
		"utilizedVirtualCoresPercent": int(percent(float64(load.VCores), float64(total.VCores()))),

		"containersAllocated": usage.AllocatedContainers,
		"containersReserved":  usage.ReservedContainers,
		"containersPending":   usage.PendingContainers,

		"totalNodes": len(nodes), "activeNodes": cluster.Nodes[view.NodeRunning], "rebootedNodes": 0,
		"lostNodes": cluster.Nodes[view.NodeLost], "shutdownNodes": cluster.Nodes[view.NodeShutdown],
		"unhealthyNodes":       cluster.Nodes[view.NodeUnhealthy],
		"decommissioningNodes": cluster.Nodes[view.NodeDecommissioning],
		"decommissionedNodes":  cluster.Nodes[view.NodeDecommissioned],

		"crossPartitionMetricsAvailable":          true,
		"totalClusterResourcesAcrossPartition":    resourceInfo(total),
		"totalUsedResourcesAcrossPartition":       resourceInfo(usage.Used()),
		"totalReservedResourcesAcrossPartition":   resourceInfo(usage.Reserved),
		"totalAllocatedContainersAcrossPartition": usage.AllocatedContainers,
	})
}

func schedulerOverview(c *service.Call) error {
	cluster, err := c.Loop.Cluster()
	if err != nil {
		return err
	}
	names := cluster.Types.Names()
	for i, t := range cluster.Types {
		if t.Unit != "" {
			names[i] += " (unit=" + string(t.Unit) + ")"
		}
	}
	return respond(c, jaxb.Mapped, "scheduler", object{
		"schedulerType":          "Capacity Scheduler",
		"schedulingResourceType": strings.Join(names, ","),
		"minimumAllocation":      resourceInfo(cluster.MinAllocation),
		"maximumAllocation":      resourceInfo(cluster.MaxAllocation),
		"applicationPriority":    cluster.MaxPriority,
	})
}

func respond(c *service.Call, dialect jaxb.Dialect, root string, body object) error {
	jaxb.Document{Root: root, Dialect: dialect, Body: body}.Respond(c.W, c.R, http.StatusOK)
	return nil
}
