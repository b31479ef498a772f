package agent

import (
	"runtime"
	"time"

	"heddle/internal/agent/api"
	"heddle/internal/agent/node"
	"heddle/internal/agent/procs"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
	"heddle/internal/version"
)

// registration lists every container that has not been forgotten, since a manager
// that has restarted learns of them in no other way.
func (t *tracker) registration(statuses []node.Status) *yarnpb.RegisterNodeManagerRequestProto {
	types, status := t.node.Types(), t.nodeStatus(nil)
	status.ResponseId = new(int32(0))
	request := &yarnpb.RegisterNodeManagerRequestProto{
		NodeId: status.NodeId, HttpPort: new(int32(t.node.HTTPPort)), NmVersion: new(version.Hadoop), NodeStatus: status,
		Resource:         yarnpb.NewResource(types, t.node.Settings.Size),
		PhysicalResource: yarnpb.NewResource(types, resource.Of(t.meter.machine.Memory>>20, int64(runtime.NumCPU()))),
		NodeLabels:       t.partition.message(true),
	}
	for _, s := range statuses {
		brief := api.NewStatus(types, s)
		request.ContainerStatuses = append(request.ContainerStatuses, &yarnpb.NMContainerStatusProto{
			ContainerId: brief.ContainerId, ContainerState: brief.State, Resource: brief.Capability, Diagnostics: brief.Diagnostics,
			ContainerExitStatus: brief.ExitStatus, ExecutionType: brief.ExecutionType, Priority: yarnpb.NewPriority(s.Priority),
			CreationTime: &s.Created, NodeLabelExpression: &s.Partition, Version: &s.Version, AllocationRequestId: &s.RequestID, AllocationTags: s.Tags,
		})
	}
	for _, app := range t.node.Apps() {
		if app.Finished == 0 {
			request.RunningApplications = append(request.RunningApplications, yarnpb.NewAppID(app.ID))
		}
	}
	return request
}

func (t *tracker) heartbeat(statuses []node.Status) *yarnpb.NodeHeartbeatRequestProto {
	request := &yarnpb.NodeHeartbeatRequestProto{NodeStatus: t.nodeStatus(statuses), NodeLabels: t.partition.message(false), TokenSequenceNo: new(t.tokenSequence)}
	request.LastKnownContainerTokenMasterKey, request.LastKnownNmTokenMasterKey = t.keys.Newest()
	t.aggregated = append(t.aggregated, t.node.TakeAggregated()...)
	for _, app := range t.aggregated {
		status := aggregationStatus(app.Aggregation)
		request.LogAggregationReportsForApps = append(request.LogAggregationReportsForApps,
			&yarnpb.LogAggregationReportProto{ApplicationId: yarnpb.NewAppID(app.ID), LogAggregationStatus: &status, Diagnostics: &app.Aggregation.Error})
	}
	return request
}

func aggregationStatus(a node.Aggregation) yarnpb.LogAggregationStatusProto {
	switch {
	case a.Done && a.Error == "":
		return yarnpb.LogAggregationStatusProto_LOG_SUCCEEDED
	case a.Done:
		return yarnpb.LogAggregationStatusProto_LOG_FAILED
	case a.Error == "":
		return yarnpb.LogAggregationStatusProto_LOG_RUNNING
	}
	return yarnpb.LogAggregationStatusProto_LOG_RUNNING_WITH_FAILURE
}

func (t *tracker) nodeStatus(statuses []node.Status) *yarnpb.NodeStatusProto {
	types, health := t.node.Types(), t.node.Health.Report()
	message := &yarnpb.NodeStatusProto{
		NodeId: yarnpb.NewNodeID(t.node.ID()), ResponseId: new(t.responseID),
		NodeHealthStatus: &yarnpb.NodeHealthStatusProto{
			IsNodeHealthy: &health.Healthy, HealthReport: &health.Text, LastHealthReportTime: new(health.Checked.UnixMilli()),
		},
		ContainersUtilization: utilization(t.node.Use()), NodeUtilization: utilization(t.meter.read()),
	}
	for _, s := range statuses {
		if s.Reported {
			continue
		}
		status, realUse := api.NewStatus(types, s), ""
		if s.Used != nil {
			realUse = yarnpb.FormatRealUse(s.Used.PeakMemory, s.Used.CPU)
		}
		status.ContainerAttributes = append(status.ContainerAttributes, &yarnpb.StringStringMapProto{Key: new(yarnpb.RealUseKey), Value: &realUse})
		message.ContainersStatuses = append(message.ContainersStatuses, status)
		if s.Grown && s.End == nil {
			message.IncreasedContainers = append(message.IncreasedContainers, &yarnpb.ContainerProto{
				Id: status.ContainerId, NodeId: message.NodeId, Resource: status.Capability, Priority: yarnpb.NewPriority(s.Priority), Version: &s.Version,
			})
		}
	}
	return message
}

func utilization(use node.Use) *yarnpb.ResourceUtilizationProto {
	return &yarnpb.ResourceUtilizationProto{Pmem: new(int32(use.Memory >> 20)), Vmem: new(int32(use.Virtual >> 20)), Cpu: new(float32(use.CPUs))}
}

// meter measures the whole machine, at most once a second.
type meter struct {
	machine procs.Machine
	at      time.Time
	use     node.Use
}

func (m *meter) read() node.Use {
	if elapsed := time.Since(m.at); elapsed >= time.Second {
		now := procs.ReadMachine()
		m.use = node.Use{Memory: now.Used, Virtual: now.Used, CPUs: (now.CPU - m.machine.CPU).Seconds() / elapsed.Seconds()}
		m.machine, m.at = now, time.Now()
	}
	return m.use
}
