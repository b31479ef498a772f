package sched

import (
	"fmt"
	"slices"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// hardLimit is a user-maximum or a group-maximum in force for one user or group.
// Its totals are the sums of those of its users.
//
// It spans leaves and partitions, so no search in one leaf could learn when it
// has room again. Each change of its use therefore stops and resumes the buckets at once.
type hardLimit struct {
	policy.HardLimit
	queue *queue
	users []*userPartition

	used, reserved, masters, amUsed vector
	outlook                         outlook
	// largest is at least the size of each bucket, and near is set while that would not fit.
	largest vector
	near    bool
}

func (l *hardLimit) reason() Reason {
	if l.Group {
		return GroupMaximum
	}
	return UserMaximum
}

// exceeds returns the types in which size would pass the limit beside used.
func (l *hardLimit) exceeds(used, size *vector) resource.TypeSet {
	return l.queue.s.partitions[0].calc.Exceeds(used, size, &l.Most)
}

// joinHardLimits counts the user in under every limit at or above their leaf.
func (up *userPartition) joinHardLimits() {
	u := up.user
	for q := u.queue; q != nil; q = q.parent {
		for _, written := range q.HardLimitsOf(u.name, u.groups, up.leaf.partition.name) {
			l := q.hardLimits[written.HardLimitScope]
			if l == nil {
				if q.hardLimits == nil {
					q.hardLimits = map[policy.HardLimitScope]*hardLimit{}
				}
				l = &hardLimit{HardLimit: written, queue: q}
				q.hardLimits[l.HardLimitScope] = l
			}
			l.users, up.hardLimits = append(l.users, up), append(up.hardLimits, l)
			l.count(up, +1)
		}
	}
	up.reviewBuckets()
}

func (up *userPartition) leaveHardLimits() {
	limits := up.hardLimits
	up.hardLimits = nil
	for _, l := range limits {
		l.users = without(l.users, up)
		l.count(up, -1)
		if len(l.users) == 0 {
			delete(l.queue.hardLimits, l.HardLimitScope)
		}
	}
}

func (l *hardLimit) count(up *userPartition, sign int) {
	add := func(sum, part *vector) { l.queue.s.change(part, sign).addTo(sum) }
	add(&l.used, &up.used)
	add(&l.reserved, &up.reserved)
	add(&l.masters, &up.masters)
	add(&l.amUsed, &up.amUsed)
	add(&l.outlook.claimed, &up.outlook.claimed)
	if !up.used.IsZero() {
		l.review()
	}
}

// renewHardLimits takes on those of a new policy, while no ask is attached.
func (s *Scheduler) renewHardLimits() {
	for _, q := range s.queues {
		q.hardLimits = nil
	}
	for _, p := range s.partitions {
		for _, qp := range p.queues {
			for _, up := range qp.users {
				up.hardLimits = nil
				up.joinHardLimits()
			}
		}
	}
}

// SetGroups says which groups the application's user is in now.
func (s *Scheduler) SetGroups(a *App, groups []string) {
	a.Groups = groups
	if !a.removed {
		a.user.setGroups(groups)
	}
}

func (u *user) setGroups(groups []string) {
	if slices.Equal(u.groups, groups) {
		return
	}
	u.groups = groups
	for _, up := range u.partitions {
		up.leaveHardLimits()
		up.joinHardLimits()
		up.dropReservationsOverHardLimits()
		for _, g := range up.leaf.partition.gangs {
			g.markChanged()
		}
	}
	u.queue.s.markDirty()
}

// review follows a change of what is used.
func (l *hardLimit) review() {
	wasNear := l.near
	l.near = l.exceeds(&l.used, &l.largest) != 0
	if l.near || wasNear {
		for _, up := range l.users {
			up.reviewBuckets()
		}
	}
}

func (up *userPartition) reviewBuckets() {
	for kind := range up.waiting {
		for _, ub := range up.waiting[kind].buckets {
			ub.review()
		}
	}
}

// review stops the bucket or resumes it. A stopped bucket is out of the search, and its asks do
// not make the user active: they would hold the others to an even share that the user cannot take.
func (ub *userBucket) review() {
	wu, sh, was := ub.user, ub.shapeBucket.shape, ub.stoppedBy
	ub.stoppedBy = nil
	for _, l := range wu.userPart.hardLimits {
		l.largest = l.largest.Max(sh.size)
		l.near = l.near || l.exceeds(&l.used, &sh.size) != 0
		// A gang that masters keep out has its turn, to deal with them; see gang.mastersOverLimits.
		if ub.stoppedBy == nil && l.exceeds(&l.used, &sh.size) != 0 && (sh.gang == nil || l.exceeds(&l.masters, &sh.size) == 0) {
			ub.stoppedBy = l
		}
		if sh.gang != nil && sh.gang.holds() {
			sh.pool.offerToGangs()
		}
	}
	if stopped := ub.stoppedBy != nil; stopped != (was != nil) {
		wu.countAsks(-sign(stopped) * ub.asks)
		ub.sync()
		wu.waitQueue.wake()
	}
}

// dropReservationsOverHardLimits is for after a container has come without the
// usual test. Filling a reservation makes none either.
func (up *userPartition) dropReservationsOverHardLimits() {
	if slices.ContainsFunc(up.hardLimits, func(l *hardLimit) bool { return !l.reserved.IsZero() && !l.used.Fits(l.Most) }) {
		for _, p := range up.leaf.partition.s.partitions {
			p.dropStrayReservations()
		}
	}
}

// leastAMShare is the part of a hard limit that masters may always hold.
const leastAMShare = 0.5

// amLimit is what masters may hold under the limit. If they could take all its
// memory or vcores, none of their applications would ever get a container.
func (l *hardLimit) amLimit(leaf *queuePartition) vector {
	limit, share := l.Most, min(max(leaf.limits.MaxAMPercent.Value, leastAMShare), 1)
	for r := 0; r < firstScarce && !l.amUsed.IsZero(); r++ {
		limit[r] = resource.Floor(float64(limit[r]) * share)
	}
	return limit
}

// masterStoppedBy returns the hard limit that keeps a pending application out, or nil.
func (a *App) masterStoppedBy() *hardLimit {
	up := a.user.in(a.masterPartition)
	for _, l := range up.hardLimits {
		if limit := l.amLimit(up.leaf); len(a.Master) > 0 && a.masterPartition.calc.Exceeds(&l.amUsed, &a.masterSize, &limit) != 0 {
			return l
		}
	}
	return nil
}

// roomUnderHardLimits cuts room to what the limits leave the user.
func (up *userPartition) roomUnderHardLimits(room vector) vector {
	for _, l := range up.hardLimits {
		room = l.cut(room)
	}
	return room
}

func (l *hardLimit) cut(room vector) vector {
	for r := range l.queue.s.dims {
		room[r] = min(room[r], max(l.Most[r]-l.used[r], 0))
	}
	return room
}

// checkHardLimitsAt says why the application cannot take its containers to another leaf.
func (a *App) checkHardLimitsAt(leaf *policy.Queue) error {
	s := a.s
	for q := leaf; q != nil && !a.queue.below(q.Path); q = q.Parent {
		brought := map[policy.HardLimitScope]vector{}
		for _, ap := range a.partitions {
			for _, limit := range q.HardLimitsOf(a.User, a.Groups, ap.leaf.partition.name) {
				scope := limit.HardLimitScope
				brought[scope] = brought[scope].Add(ap.Allocated)
				var used vector
				if there := s.queues[q.Path]; there != nil && there.hardLimits[scope] != nil {
					used = there.hardLimits[scope].used
				}
				more := brought[scope]
				if over := ap.leaf.partition.calc.Exceeds(&used, &more, &limit.Most); over != 0 {
					r := over.First()
					return fmt.Errorf("%s would hold %s in %s, against a hard limit of %s; wait until it holds less, or raise %s",
						scope, s.types()[r].Format(used[r]+more[r]), q.Path, s.types()[r].Format(limit.Most[r]), limit.Source.ShortKey())
				}
			}
		}
	}
	return nil
}
