package sched

import (
	"cmp"
	"slices"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// PartitionInfo is a partition's figures.
type PartitionInfo struct {
	Name      string
	Exclusive bool
	// Nodes and Total leave unusable nodes out.
	Nodes int
	Total resource.Vector
	// Stranded are the free GPUs, and other scarce types, whose nodes have no memory or vcores left for them.
	Stranded resource.Vector
	Usage
}

// QueueInfo is a queue's figures.
type QueueInfo struct {
	*policy.Queue
	// Apps counts all at or below the queue; ActiveApps those past the AM limits.
	// A stopped queue with Apps is draining.
	Apps, ActiveApps int
	// MaxApps and MaxAppsPerUser are set for a leaf.
	MaxApps, MaxAppsPerUser int
	// Partitions are those that the queue can use or does use, by name.
	Partitions []ShareInfo
}

// ShareInfo is a queue's figures in one partition.
type ShareInfo struct {
	Partition           string
	Guaranteed, Maximum resource.Vector
	Usage
	// The percentages are Hadoop's, taken through the resource calculator.
	CapacityPercent, MaxCapacityPercent, UsedPercent                         float64
	AbsoluteCapacityPercent, AbsoluteMaxCapacityPercent, AbsoluteUsedPercent float64
	// For a parent, AMLimit and AMUsed are sums over its leaves, the first up to its Maximum.
	AMLimit, AMUsed resource.Vector
	// NewUser are the limits that somebody would have who came to this leaf and asked now.
	NewUser UserLimits
	// Users is sorted by name.
	Users []UserInfo
}

// UserLimits bound one user in one leaf and partition.
type UserLimits struct {
	Limit, AMLimit resource.Vector
	// Hard is the hard limit that last lowered Limit, if any did.
	Hard *policy.HardLimit
}

func (u *UserLimits) holdTo(hard *policy.HardLimit, masters vector) {
	if !u.Limit.Fits(hard.Most) {
		u.Limit, u.Hard = u.Limit.Min(hard.Most), hard
	}
	u.AMLimit = u.AMLimit.Min(masters)
}

// UserInfo is one user's figures in one leaf and partition.
type UserInfo struct {
	Name   string
	Weight float64
	// Active is true while the user asks for more here.
	Active bool
	// The counts of applications cover all partitions.
	Apps, ActiveApps            int
	Allocated, Reserved, AMUsed resource.Vector
	UserLimits
}

// AppShare is an application's figures in one partition.
type AppShare struct {
	Partition string
	Usage
	// The percentages count used, in the application's own dominant type. In a
	// queue with no guarantee, QueuePercent is of its maximum.
	QueuePercent, ClusterPercent float64
}

// Partitions returns every partition, by name.
func (s *Scheduler) Partitions() []PartitionInfo {
	infos := make([]PartitionInfo, len(s.partitions))
	for i, p := range s.partitions {
		infos[i] = PartitionInfo{Name: p.name, Exclusive: p.exclusive, Nodes: p.usable, Total: p.total, Stranded: p.scarce.strandedNow(), Usage: p.root.Usage}
	}
	return infos
}

// Queues returns every queue, in the order of Policy().Queues.
func (s *Scheduler) Queues() []QueueInfo { return s.queueInfos(true) }

// QueueTotals is Queues without Users and NewUser, which are most of its cost.
func (s *Scheduler) QueueTotals() []QueueInfo { return s.queueInfos(false) }

func (s *Scheduler) queueInfos(withUsers bool) []QueueInfo {
	s.refreshAll()
	infos := make([]QueueInfo, len(s.policy.Queues))
	var shares []ShareInfo // room for many queues at a time
	for i, from := range s.policy.Queues {
		q := s.queueOrder[i]
		infos[i] = QueueInfo{Queue: from, Apps: q.apps, ActiveApps: q.active}
		if q.Leaf {
			perLeaf, perUser := s.maxApps(s.policy, from)
			infos[i].MaxApps, infos[i].MaxAppsPerUser = perLeaf.Value, perUser.Value
		}
		if cap(shares) < len(s.partitions) {
			shares = make([]ShareInfo, 0, 256+len(s.partitions))
		}
		for _, p := range s.partitions {
			if qp := q.find(p); q.CanAccess(p.name) || qp != nil && qp.AllocatedContainers+qp.PendingContainers > 0 {
				shares = append(shares, q.in(p).info(withUsers))
			}
		}
		infos[i].Partitions, shares = slices.Clip(shares), shares[len(shares):]
	}
	for i := len(infos) - 1; i > 0; i-- {
		infos[infos[i].Parent.Index].addAMLimits(&infos[i])
	}
	return infos
}

func (q *QueueInfo) addAMLimits(child *QueueInfo) {
	for i := range child.Partitions {
		from := &child.Partitions[i]
		for j := range q.Partitions {
			if to := &q.Partitions[j]; to.Partition == from.Partition {
				to.AMLimit = to.AMLimit.Add(from.AMLimit).Min(to.Maximum)
			}
		}
	}
}

func (qp *queuePartition) info(withUsers bool) ShareInfo {
	p := qp.partition
	capacity := &p.capacities[qp.queue.index]
	info := ShareInfo{
		Partition: p.name, Guaranteed: qp.guaranteed, Maximum: qp.maximum, Usage: qp.Usage, AMUsed: qp.amUsed,
		CapacityPercent: 100 * capacity.Capacity, MaxCapacityPercent: 100 * capacity.MaxCapacity,
		AbsoluteCapacityPercent: 100 * capacity.AbsCapacity, AbsoluteMaxCapacityPercent: 100 * capacity.AbsMaxCapacity,
	}
	info.UsedPercent, info.AbsoluteUsedPercent = qp.percents(&qp.used)
	if qp.queue.Leaf {
		amLimit := qp.amLimit()
		info.AMLimit = p.calc.Shown(amLimit)
		if withUsers {
			qp.addUsers(&info, &amLimit)
		}
	}
	return info
}

// percents gives part of what the queue uses as percentages of its guarantee,
// or its maximum if it has none, and of the partition. Each part is measured
// in its own dominant type, as in Hadoop.
func (qp *queuePartition) percents(part *vector) (ofQueue, ofPartition float64) {
	calc := &qp.partition.calc
	if calc.Present == 0 {
		return 0, 0
	}
	whole := &qp.basis
	switch withheld := &qp.partition.capacities[qp.queue.index].Withheld; {
	case qp.hasGuarantee():
	case !withheld.IsZero():
		whole = withheld
	case qp.maximum.IsZero():
		whole = &calc.Total // it can only borrow
	default:
		whole = &qp.maximum
	}
	return calc.Divide(part, whole).Percent(), calc.Dominant(part).Percent()
}

// addUsers gives each user the limits that hold while they ask. One who does not
// ask yet is therefore counted among those who do.
func (qp *queuePartition) addUsers(info *ShareInfo, amLimit *vector) {
	calc, most := &qp.partition.calc, qp.userCap(own)
	var activeUsed vector
	var activeWeight int64
	if wq := qp.waitQueues[own]; wq != nil {
		activeUsed, activeWeight = wq.activeUsed, wq.activeWeight
	}
	terms := qp.userTerms(&activeUsed, activeWeight)
	if activeWeight == 0 {
		// The limit of the first user to ask grows with what they get, as far as it can.
		terms.even = most.Min(qp.maximum)
	}
	base := terms.base(calc, &most)
	limit := func(used vector, weight int64, active bool) vector {
		if active || activeWeight == 0 {
			return calc.Shown(weighted(calc, &base, weight))
		}
		used.Grow(&activeUsed)
		joined := userTerms{even: evenShare(calc, &used, activeWeight+weight), least: terms.least}
		joinedBase := joined.base(calc, &most)
		return calc.Shown(weighted(calc, &joinedBase, weight))
	}
	info.NewUser = UserLimits{Limit: limit(vector{}, unitWeight, false), AMLimit: calc.Shown(qp.userAMLimit(amLimit, unitWeight, qp.contenders+1))}
	for q := qp.queue; q != nil; q = q.parent {
		// Nobody has the empty name, so this finds the limits that are written for everybody.
		for _, hard := range q.HardLimitsOf("", nil, qp.partition.name) {
			info.NewUser.holdTo(&hard, hard.Most)
		}
	}
	if len(qp.users) == 0 {
		return
	}
	members := slices.Clone(qp.users)
	slices.SortFunc(members, func(a, b *userPartition) int { return cmp.Compare(a.user.name, b.user.name) })
	info.Users = make([]UserInfo, len(members))
	for i, up := range members {
		u, active := up.user, up.waiting[own].asks > 0
		info.Users[i] = UserInfo{
			Name: u.name, Weight: float64(u.weight) / unitWeight, Active: active, Apps: u.apps, ActiveApps: u.active,
			Allocated: up.used.Sub(up.reserved), Reserved: up.reserved, AMUsed: up.amUsed,
			UserLimits: UserLimits{Limit: limit(up.used, u.weight, active), AMLimit: calc.Shown(qp.userAMLimit(amLimit, u.weight, qp.contenders))},
		}
		for _, l := range up.hardLimits {
			info.Users[i].holdTo(&l.HardLimit, l.amLimit(qp))
		}
	}
}

// AppShares returns the application's figures in each partition that it has used or asked in.
func (s *Scheduler) AppShares(a *App) []AppShare {
	s.refreshAll()
	shares := make([]AppShare, len(a.partitions))
	for i, ap := range a.partitions {
		used := ap.Used()
		shares[i] = AppShare{Partition: ap.leaf.partition.name, Usage: ap.Usage}
		shares[i].QueuePercent, shares[i].ClusterPercent = ap.leaf.percents(&used)
	}
	slices.SortFunc(shares, func(a, b AppShare) int { return cmp.Compare(a.Partition, b.Partition) })
	return shares
}

// Headroom is what the application could still get, over the partitions it has asked in.
func (s *Scheduler) Headroom(a *App) (sum resource.Vector) {
	if a.removed {
		return sum
	}
	a.in(a.masterPartition)
	for _, ap := range a.partitions {
		if ap.asked || ap.leaf.partition == a.masterPartition {
			sum = sum.Add(ap.userPart.roomUnderHardLimits(ap.headroom()))
		}
	}
	for _, l := range a.partitions[0].userPart.hardLimits {
		if l.Partition == "" {
			sum = l.cut(sum)
		}
	}
	return sum
}

func (ap *appPartition) headroom() vector {
	qp, up, p := ap.leaf, ap.userPart, ap.leaf.partition
	if p.stale && p.refreshAllowed() <= p.s.now {
		p.refresh()
	}
	room := up.waitingFor(own).limit().Beyond(up.used).Min(qp.reachable().Beyond(qp.used))
	p.calc.Down(&room)
	return p.calc.Shown(room.Min(p.total.Beyond(p.root.used)))
}
