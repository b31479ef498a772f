package rpc

import (
	"errors"
	"strings"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
)

func (t *term) queue(c *ipc.Conn, r *yarnpb.GetQueueInfoRequestProto) (*yarnpb.GetQueueInfoResponseProto, error) {
	queue, err := t.loop.Queue(r.GetQueueName())
	if errors.Is(err, manager.ErrNotFound) {
		return nil, nil // Hadoop's clients expect an empty answer
	}
	if err != nil {
		return nil, err
	}
	report := t.queueReport(queue)
	if r.GetIncludeChildQueues() {
		if err := t.addChildren(report, r.GetRecursive()); err != nil {
			return nil, err
		}
	}
	if r.GetIncludeApplications() {
		report.Applications, err = t.appsBelow(c, queue.Path)
	}
	return &yarnpb.GetQueueInfoResponseProto{QueueInfo: report}, err
}

func (t *term) addChildren(top *yarnpb.QueueInfoProto, recursive bool) error {
	queues, err := t.loop.Queues()
	parents := map[string]*yarnpb.QueueInfoProto{top.GetQueuePath(): top}
	for _, queue := range queues {
		if parent := parents[queue.Parent]; parent != nil {
			report := t.queueReport(queue)
			parent.ChildQueues = append(parent.ChildQueues, report)
			if recursive {
				parents[queue.Path] = report
			}
		}
	}
	return err
}

// appsBelow reports the unfinished applications of a queue and its descendants.
func (t *term) appsBelow(c *ipc.Conn, path string) ([]*yarnpb.ApplicationReportProto, error) {
	apps, err := t.loop.AppsFor(caller(c), true)
	var reports []*yarnpb.ApplicationReportProto
	for _, app := range apps {
		if !app.State.Final() && strings.HasPrefix(app.Queue+".", path+".") {
			reports = append(reports, t.appReport(app))
		}
	}
	return reports, err
}

func fraction(percent float64) *float32 { return new(float32(percent / 100)) }

func (t *term) queueReport(q *view.Queue) *yarnpb.QueueInfoProto {
	p := q.In("") // every queue can use the default partition
	report := &yarnpb.QueueInfoProto{
		QueueName: &q.Name, QueuePath: &q.Path, SchedulerType: new("CapacityScheduler"),
		State:    enum[yarnpb.QueueStateProto](yarnpb.QueueStateProto_value, "Q_"+string(q.State)),
		Capacity: fraction(p.CapacityPercent), MaximumCapacity: fraction(p.MaxCapacityPercent), CurrentCapacity: fraction(p.UsedPercent),
		Weight: new(float32(p.Weight)), MaxParallelApps: new(int32(q.MaxParallelApps)), AccessibleNodeLabels: q.Labels,
		PreemptionDisabled: &q.PreemptionDisabled, IntraQueuePreemptionDisabled: &q.IntraQueuePreemptionDisabled,
		QueueStatistics: queueStatistics(q, p),
	}
	if q.DefaultPartition != "" {
		report.DefaultNodeLabelExpression = &q.DefaultPartition
	}
	for i := range q.Partitions {
		p := &q.Partitions[i]
		report.QueueConfigurationsMap = append(report.QueueConfigurationsMap, &yarnpb.QueueConfigurationsMapProto{
			PartitionName: &p.Partition,
			QueueConfigurations: &yarnpb.QueueConfigurationsProto{
				Capacity: fraction(p.CapacityPercent), AbsoluteCapacity: fraction(p.AbsoluteCapacityPercent),
				MaxCapacity: fraction(p.MaxCapacityPercent), AbsoluteMaxCapacity: fraction(p.AbsoluteMaxCapacityPercent),
				MaxAMPercentage:      new(float32(p.MaxAMRatio)),
				EffectiveMinCapacity: t.resource(p.Guaranteed.Vector), EffectiveMaxCapacity: t.resource(p.Maximum.Vector),
			},
		})
	}
	return report
}

func queueStatistics(q *view.Queue, p *view.QueuePartition) *yarnpb.QueueStatisticsProto {
	var activeUsers int64
	for _, user := range p.Users {
		if user.Active {
			activeUsers++
		}
	}
	available := view.Resources{Vector: p.Guaranteed.Vector.Beyond(p.Used().Vector)}
	return &yarnpb.QueueStatisticsProto{
		NumAppsSubmitted: &q.AppsSubmitted, NumAppsRunning: new(int64(q.AppsRunning)), NumAppsPending: new(int64(q.AppsPending)),
		NumAppsCompleted: &q.AppsCompleted, NumAppsKilled: &q.AppsKilled, NumAppsFailed: &q.AppsFailed, NumActiveUsers: &activeUsers,
		AvailableMemoryMB: new(available.Memory()), AvailableVCores: new(available.VCores()),
		AllocatedMemoryMB: new(p.Allocated.Memory()), AllocatedVCores: new(p.Allocated.VCores()), AllocatedContainers: new(int64(p.AllocatedContainers)),
		PendingMemoryMB: new(p.Pending.Memory()), PendingVCores: new(p.Pending.VCores()), PendingContainers: new(int64(p.PendingContainers)),
		ReservedMemoryMB: new(p.Reserved.Memory()), ReservedVCores: new(p.Reserved.VCores()), ReservedContainers: new(int64(p.ReservedContainers)),
	}
}

func (t *term) queueACLs(c *ipc.Conn, _ *yarnpb.GetQueueUserAclsInfoRequestProto) (*yarnpb.GetQueueUserAclsInfoResponseProto, error) {
	access, err := t.loop.Access(caller(c))
	if err != nil {
		return nil, err
	}
	queues, err := t.loop.Queues()
	return &yarnpb.GetQueueUserAclsInfoResponseProto{QueueUserAcls: each(queues, func(q *view.Queue) *yarnpb.QueueUserACLInfoProto {
		info := &yarnpb.QueueUserACLInfoProto{QueueName: &q.Path}
		if access.MaySubmit(q.Path) {
			info.UserAcls = append(info.UserAcls, yarnpb.QueueACLProto_QACL_SUBMIT_APPLICATIONS)
		}
		if access.MayAdminister(q.Path) {
			info.UserAcls = append(info.UserAcls, yarnpb.QueueACLProto_QACL_ADMINISTER_QUEUE)
		}
		return info
	})}, err
}
