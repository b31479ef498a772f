package rpc

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// absent stands in for text that a report lacks. Java's getters turn an absent
// field into null, which few of their callers expect.
const absent = "N/A"

func (t *term) resource(v resource.Vector) *yarnpb.ResourceProto {
	return yarnpb.NewResource(t.Types, v)
}

// millis returns Unix milliseconds, and 0 for the zero time.
func millis(t time.Time) *int64 {
	if t.IsZero() {
		return new(int64(0))
	}
	return new(t.UnixMilli())
}

// enum returns the value of a protobuf enum by name; views use Hadoop's names.
func enum[E ~int32](values map[string]int32, name string) *E { return new(E(values[name])) }

// appReport describes an application. As in Hadoop, those who may not view it
// get its outline, with placeholders for the rest.
func (t *term) appReport(app *view.App) *yarnpb.ApplicationReportProto {
	report := &yarnpb.ApplicationReportProto{
		ApplicationId: yarnpb.NewAppID(app.ID), User: &app.User, Queue: &app.Queue, Name: &app.Name,
		ApplicationType: &app.Type, ApplicationTags: app.Tags, Priority: yarnpb.NewPriority(app.Priority),
		YarnApplicationState:   enum[yarnpb.YarnApplicationStateProto](yarnpb.YarnApplicationStateProto_value, string(app.State)),
		FinalApplicationStatus: enum[yarnpb.FinalApplicationStatusProto](yarnpb.FinalApplicationStatusProto_value, "APP_"+string(app.FinalStatus)),
		SubmitTime:             millis(app.Submitted), StartTime: millis(app.Submitted), LaunchTime: millis(app.Launched), FinishTime: millis(app.Finished),
		UnmanagedApplication: &app.Unmanaged, AppTimeouts: lifetimeReport(app),
		AppNodeLabelExpression: new(cmp.Or(app.Partition, "<Not set>")), AmNodeLabelExpression: new(cmp.Or(app.MasterPartition, "<DEFAULT_PARTITION>")),

		Host: new(absent), RpcPort: new(int32(-1)), TrackingUrl: new(absent), OriginalTrackingUrl: new(absent), Diagnostics: new(absent),
		CurrentApplicationAttemptId: yarnpb.NewAttemptID(app.ID.Attempt(-1)), Progress: new(float32(0)), AppResource_Usage: t.unknownUsage(),
	}
	if app.Outline {
		return report
	}
	report.Diagnostics, report.Progress, report.AppResource_Usage = &app.Diagnostics, &app.Progress, t.usageReport(app)
	report.LogAggregationStatus = enum[yarnpb.LogAggregationStatusProto](yarnpb.LogAggregationStatusProto_value, "LOG_"+string(app.LogAggregation))
	if attempt := app.Current(); attempt != nil {
		current := t.attemptReport(app, *attempt)
		report.CurrentApplicationAttemptId, report.Host, report.RpcPort = current.ApplicationAttemptId, current.Host, current.RpcPort
		report.TrackingUrl, report.OriginalTrackingUrl = current.TrackingUrl, current.OriginalTrackingUrl
	}
	return report
}

func lifetimeReport(app *view.App) []*yarnpb.AppTimeoutsMapProto {
	lifetime := yarnpb.ApplicationTimeoutTypeProto_APP_TIMEOUT_LIFETIME.Enum()
	timeout := &yarnpb.ApplicationTimeoutProto{ApplicationTimeoutType: lifetime, ExpireTime: new("UNLIMITED"), RemainingTime: new(int64(-1))}
	if !app.Deadline.IsZero() {
		timeout.ExpireTime, timeout.RemainingTime = new(app.Deadline.Format(expiryLayout)), new(int64(0))
		if !app.State.Final() {
			*timeout.RemainingTime = int64(max(time.Until(app.Deadline), 0) / time.Second)
		}
	}
	return []*yarnpb.AppTimeoutsMapProto{{ApplicationTimeoutType: lifetime, ApplicationTimeout: timeout}}
}

func (t *term) usageReport(app *view.App) *yarnpb.ApplicationResourceUsageReportProto {
	return &yarnpb.ApplicationResourceUsageReportProto{
		NumUsedContainers: new(int32(app.AllocatedContainers)), NumReservedContainers: new(int32(app.ReservedContainers)),
		UsedResources: t.resource(app.Allocated.Vector), ReservedResources: t.resource(app.Reserved.Vector), NeededResources: t.resource(app.Used().Vector),
		QueueUsagePercentage: new(float32(app.PercentOfQueue)), ClusterUsagePercentage: new(float32(app.PercentOfCluster)),
		MemorySeconds: new(app.ResourceSeconds.Memory()), VcoreSeconds: new(app.ResourceSeconds.VCores()),
		PreemptedMemorySeconds: new(app.PreemptedResourceSeconds.Memory()), PreemptedVcoreSeconds: new(app.PreemptedResourceSeconds.VCores()),
		ApplicationResourceUsageMap:          t.amounts(app.ResourceSeconds.Vector),
		ApplicationPreemptedResourceUsageMap: t.amounts(app.PreemptedResourceSeconds.Vector),
	}
}

func (t *term) unknownUsage() *yarnpb.ApplicationResourceUsageReportProto {
	unknown := t.resource(resource.Of(-1, -1))
	return &yarnpb.ApplicationResourceUsageReportProto{
		NumUsedContainers: new(int32(-1)), NumReservedContainers: new(int32(-1)),
		UsedResources: unknown, ReservedResources: unknown, NeededResources: unknown,
	}
}

func (t *term) amounts(v resource.Vector) []*yarnpb.StringLongMapProto {
	amounts := make([]*yarnpb.StringLongMapProto, len(t.Types))
	for i := range t.Types {
		amounts[i] = &yarnpb.StringLongMapProto{Key: &t.Types[i].Name, Value: &v[i]}
	}
	return amounts
}

func (t *term) attemptReport(app *view.App, attempt view.Attempt) *yarnpb.ApplicationAttemptReportProto {
	report := &yarnpb.ApplicationAttemptReportProto{
		ApplicationAttemptId: yarnpb.NewAttemptID(attempt.ID), Diagnostics: &attempt.Diagnostics,
		YarnApplicationAttemptState: enum[yarnpb.YarnApplicationAttemptStateProto](yarnpb.YarnApplicationAttemptStateProto_value, "APP_ATTEMPT_"+string(attempt.State)),
		Host:                        new(absent), RpcPort: new(int32(-1)), StartTime: millis(attempt.Started), FinishTime: millis(attempt.Finished),
		TrackingUrl: new(t.trackingURL(app, attempt)), OriginalTrackingUrl: new(cmp.Or(attempt.TrackingURL, absent)),
	}
	if attempt.Host != "" {
		report.Host, report.RpcPort = &attempt.Host, &attempt.RPCPort
	}
	if attempt.Node != "" {
		report.AmContainerId = yarnpb.NewContainerID(attempt.Master)
	}
	return report
}

func (t *term) trackingURL(app *view.App, attempt view.Attempt) string {
	switch {
	case attempt.State == view.AttemptFailed || attempt.State == view.AttemptKilled:
		return t.WebURL + "/cluster/app/" + app.ID.String()
	case app.Unmanaged:
		return cmp.Or(attempt.TrackingURL, absent)
	}
	return t.WebURL + "/proxy/" + app.ID.String() + "/"
}

const exitNotFinished = -1000

func (t *term) containerReport(c view.Container) *yarnpb.ContainerReportProto {
	scheme, _, _ := strings.Cut(t.WebURL, "://")
	nodeURL := scheme + "://" + c.NodeHTTPAddress
	return &yarnpb.ContainerReportProto{
		ContainerId: yarnpb.NewContainerID(c.ID), Resource: t.resource(c.Resources.Vector), NodeId: yarnpb.NewNodeID(c.Node),
		Priority: yarnpb.NewPriority(c.Priority), CreationTime: millis(c.Created), FinishTime: new(int64(0)),
		ContainerState: yarnpb.ContainerStateProto_C_RUNNING.Enum(), ContainerExitStatus: new(int32(exitNotFinished)),
		NodeHttpAddress: &nodeURL, LogUrl: new(fmt.Sprintf("%s/node/containerlogs/%s/%s", nodeURL, c.ID, url.PathEscape(c.User))),
	}
}

func (t *term) nodeReport(n *view.Node) *yarnpb.NodeReportProto {
	report := &yarnpb.NodeReportProto{
		NodeId: yarnpb.NewNodeID(n.ID), HttpAddress: &n.HTTPAddress, RackName: &n.Rack,
		NodeState:  enum[yarnpb.NodeStateProto](yarnpb.NodeStateProto_value, "NS_"+string(n.State)),
		Capability: t.resource(n.Total.Vector), Used: t.resource(n.Allocated.Vector), NumContainers: new(int32(n.Containers)),
		HealthReport: &n.HealthReport, LastHealthReportTime: millis(n.LastHealthUpdate),
		NodeUtilization: loadReport(n.Utilization.Node), ContainersUtilization: loadReport(n.Utilization.Containers),
	}
	if n.Partition != "" {
		report.NodeLabels = []string{n.Partition}
	}
	if !n.DecommissionBy.IsZero() {
		report.DecommissioningTimeout = new(uint32(max(time.Until(n.DecommissionBy), 0) / time.Second))
	}
	return report
}

func loadReport(load view.Load) *yarnpb.ResourceUtilizationProto {
	return &yarnpb.ResourceUtilizationProto{Pmem: &load.PhysicalMemoryMB, Vmem: &load.VirtualMemoryMB, Cpu: &load.VCores}
}
