package rest

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/api/proxy"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

// isoTime is how Hadoop writes the end of a lifetime.
const isoTime = "2006-01-02T15:04:05.000-0700"

var deSelectable = []string{"resourceRequests", "appNodeLabelExpression", "amNodeLabelExpression", "resourceInfo", "timeouts"}

func listApps(c *service.Call) error {
	leaveOut, err := choices(c, deSelectable, "deSelects")
	if err != nil {
		return err
	}
	apps, err := filterApps(c)
	if err != nil {
		return err
	}
	info := func(app *view.App) object { return appInfo(c, app, leaveOut) }
	return respond(c, jaxb.Wrapped, "apps", object{"app": jaxb.Each(apps, info)})
}

func getApp(c *service.Call) error {
	leaveOut, err := choices(c, deSelectable, "deSelects")
	if err != nil {
		return err
	}
	app, err := c.App()
	if err != nil {
		return err
	}
	return respond(c, jaxb.Wrapped, "app", appInfo(c, app, leaveOut))
}

func appInfo(c *service.Call, app *view.App, leaveOut []string) object {
	info := object{
		"id": app.ID.String(), "clusterId": c.Loop.ClusterID(), "user": app.User, "name": app.Name, "queue": app.Queue,
		"applicationType": app.Type, "applicationTags": strings.Join(app.Tags, ","), "priority": app.Priority,
		"state": string(app.State), "finalStatus": string(app.FinalStatus), "progress": app.Progress * 100,
		"diagnostics": app.Diagnostics, "unmanagedApplication": app.Unmanaged, "logAggregationStatus": string(app.LogAggregation),

		"startedTime": millis(app.Submitted), "launchTime": millis(app.Launched), "finishedTime": millis(app.Finished),
		"elapsedTime": elapsed(app.Submitted, app.Finished),
		"timeouts":    object{"timeout": []object{timeoutInfo(app)}},

		"memorySeconds": app.ResourceSeconds.Memory(), "vcoreSeconds": app.ResourceSeconds.VCores(),
		"resourceSecondsMap":  amounts(app.ResourceSeconds),
		"preemptedResourceMB": app.Preempted.Memory(), "preemptedResourceVCores": app.Preempted.VCores(),
		"numAMContainerPreempted": app.PreemptedMasters, "numNonAMContainerPreempted": app.PreemptedContainers,
		"preemptedMemorySeconds":      app.PreemptedResourceSeconds.Memory(),
		"preemptedVcoreSeconds":       app.PreemptedResourceSeconds.VCores(),
		"preemptedResourceSecondsMap": object{},

		"appNodeLabelExpression": app.Partition, "amNodeLabelExpression": app.MasterPartition,
	}
	if !app.Preempted.Vector.IsZero() {
		info["preemptedResourceSecondsMap"] = amounts(app.PreemptedResourceSeconds)
	}
	maps.Copy(info, appUsage(app))
	maps.Copy(info, appMaster(c, app))
	for _, name := range leaveOut {
		delete(info, name)
	}
	return info
}

func appUsage(app *view.App) object {
	if app.State.Final() {
		return object{
			"allocatedMB": -1, "allocatedVCores": -1, "reservedMB": -1, "reservedVCores": -1, "runningContainers": -1,
			"queueUsagePercentage": 0.0, "clusterUsagePercentage": 0.0,
		}
	}
	return object{
		"allocatedMB": app.Allocated.Memory(), "allocatedVCores": app.Allocated.VCores(),
		"reservedMB": app.Reserved.Memory(), "reservedVCores": app.Reserved.VCores(),
		"runningContainers":    app.AllocatedContainers,
		"queueUsagePercentage": float32(app.PercentOfQueue), "clusterUsagePercentage": float32(app.PercentOfCluster),
		"resourceInfo": object{"resourceUsagesByPartition": jaxb.Each(app.Partitions, func(p view.AppPartition) object {
			return object{
				"partitionName": p.Partition,
				"used":          resourceInfo(p.Allocated), "reserved": resourceInfo(p.Reserved), "pending": resourceInfo(p.Pending),
				"queueUsagePercentage": float32(p.PercentOfQueue), "clusterUsagePercentage": float32(p.PercentOfCluster),
			}
		})},
	}
}

func appMaster(c *service.Call, app *view.App) object {
	info := object{"trackingUI": "UNASSIGNED", "masterNodeId": ""}
	if app.State != view.AppAccepted {
		info["trackingUI"], info["trackingUrl"] = "ApplicationMaster", trackingURL(c, app)
	}
	if app.State.Final() {
		info["trackingUI"] = "History"
	}
	if attempt := app.Current(); attempt != nil {
		if attempt.Node != "" {
			info["masterNodeId"], info["amHostHttpAddress"] = attempt.Node, attempt.NodeHTTPAddress
			info["amContainerLogs"] = logsURL(c, attempt.NodeHTTPAddress, attempt.Master, app.User)
		}
		if attempt.Host != "" && attempt.RPCPort > 0 {
			info["amRPCAddress"] = net.JoinHostPort(attempt.Host, strconv.Itoa(int(attempt.RPCPort)))
		}
	}
	return info
}

func trackingURL(c *service.Call, app *view.App) string {
	if app.State == view.AppFailed || app.State == view.AppKilled {
		return c.URL(c.R.Host) + "/cluster/app/" + app.ID.String()
	}
	return c.URL(c.R.Host) + proxy.Path(app.ID)
}

func logsURL(c *service.Call, nodeHTTPAddress string, container yarnid.Container, user string) string {
	return c.URL(nodeHTTPAddress) + "/node/containerlogs/" + container.String() + "/" + user
}

func timeoutInfo(app *view.App) object {
	info := object{"type": "LIFETIME", "expiryTime": "UNLIMITED", "remainingTimeInSeconds": -1}
	if !app.Deadline.IsZero() {
		left := max(time.Until(app.Deadline), 0)
		if app.State.Final() {
			left = 0
		}
		info["expiryTime"], info["remainingTimeInSeconds"] = app.Deadline.Format(isoTime), int64(left.Seconds())
	}
	return info
}

func appStatistics(c *service.Call) error {
	states, err := choices(c, appStates, "states")
	if err != nil {
		return err
	}
	apps, err := c.Loop.Apps()
	if err != nil {
		return err
	}
	type cell struct{ state, kind string }
	counts := map[cell]int{}
	for _, app := range apps {
		counts[cell{string(app.State), strings.ToLower(app.Type)}]++
		counts[cell{string(app.State), "*"}]++
	}
	var items []object
	kinds := strings.ToLower(cmp.Or(strings.Join(c.List("applicationTypes"), ","), "*"))
	for kind := range strings.SplitSeq(kinds, ",") {
		for _, state := range appStates {
			if len(states) == 0 || slices.Contains(states, state) {
				items = append(items, object{"state": state, "type": kind, "count": counts[cell{state, kind}]})
			}
		}
	}
	return respond(c, jaxb.Wrapped, "appStatInfo", object{"statItem": items})
}
