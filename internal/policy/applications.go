package policy

// MaxApplicationsIn returns how many unfinished applications a leaf accepts, in
// all and from one user. share is its largest Share.AbsCapacity in any partition.
func (p *Policy) MaxApplicationsIn(q *Queue, share float64, emptyCluster bool) (queue, user Setting[int]) {
	if q.Auto == CreationV1 && q.maxApplications.Value < 0 {
		unlimited := Setting[int]{Unlimited, q.maxApplications.Source}
		return unlimited, unlimited
	}
	queue = q.maxApplications
	if queue.Value < 0 {
		queue.Value = p.derivedApplications(q, share, emptyCluster)
	}
	user = queue
	if l := q.In(""); l.UserLimitFactor.Value != NoUserLimitFactor {
		if n := floor(float64(queue.Value) * l.MinUserLimitPercent.Value / 100 * l.UserLimitFactor.Value); n < float64(queue.Value) {
			user = Setting[int]{int(n), l.UserLimitFactor.Source}
		}
	}
	return queue, user
}

func (p *Policy) derivedApplications(q *Queue, share float64, emptyCluster bool) int {
	base, each := p.MaxApplications.Value, p.queueMaxApplications.Value
	if each > 0 {
		base = min(base, each)
	}
	absolute := q.In("").Capacity.Value.Kind == Absolute
	if each > 0 && !absolute || emptyCluster && (absolute || !p.Legacy.Value) {
		return base
	}
	return int(floor(float64(base) * share))
}
