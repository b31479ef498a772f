package sched

import "math"

// unitWeight is a weight of 1. Weights are whole numbers, so that sums of them do not drift.
const unitWeight = 1_000_000

func weightOf(q *queue, name string) int64 { return int64(math.Round(q.UserWeight(name) * unitWeight)) }

// user is one user in one leaf, for as long as they have applications there.
type user struct {
	name         string
	groups       []string
	queue        *queue
	serial       int64
	weight       int64
	apps, active int
	partitions   []*userPartition
}

// userPartition is one user in one leaf and partition.
type userPartition struct {
	user     *user
	leaf     *queuePartition
	dominant int // the type of which it holds the largest share
	used     vector
	waiting  [2]waitingUser
	at       int // its index in leaf.users

	reserved, amUsed, masters vector
	outlook                   outlook
	pendingCount              int
	contends                  bool
	hardLimits                []*hardLimit
}

// waitingUser is one user in one wait queue.
type waitingUser struct {
	userPart  *userPartition
	waitQueue *waitQueue
	// asks counts the outstanding asks of active applications that no hard
	// limit stops. While there are any, the user is active.
	asks    int
	buckets []*userBucket
	// blocked is set once the user is found over their limit. Their buckets are
	// then out of the wait queue, until unblock finds them within it.
	blocked bool
	// share is its place in waitQueue.byShare.
	share slot[waitingUser]
}

func (q *queue) user(name string) *user {
	u := q.users[name]
	if u == nil {
		u = &user{name: name, queue: q, serial: q.s.nextSerial(), weight: weightOf(q, name)}
		if q.users == nil {
			q.users = map[string]*user{}
		}
		q.users[name] = u
	}
	return u
}

// leave forgets a user who has no applications left in the leaf.
func (u *user) leave() {
	delete(u.queue.users, u.name)
	for _, up := range u.partitions {
		up.leaveHardLimits()
		users := up.leaf.users
		last := users[len(users)-1]
		users[up.at], last.at = last, up.at
		up.leaf.users = emptiedFrom(users, len(users)-1)
		up.leaf.partition.userCount--
	}
}

func (u *user) find(p *partition) *userPartition {
	for _, up := range u.partitions {
		if up.leaf.partition == p {
			return up
		}
	}
	return nil
}

func (u *user) in(p *partition) *userPartition {
	if up := u.find(p); up != nil {
		return up
	}
	qp := u.queue.in(p)
	up := &userPartition{user: u, leaf: qp, at: len(qp.users)}
	u.partitions, qp.users = append(u.partitions, up), append(qp.users, up)
	p.userCount++
	up.joinHardLimits()
	return up
}

func (up *userPartition) waitingFor(kind capacityKind) *waitingUser {
	wu := &up.waiting[kind]
	if wu.waitQueue == nil {
		wu.userPart, wu.waitQueue = up, up.leaf.waitQueue(kind)
	}
	return wu
}

func (up *userPartition) use(delta change) {
	for kind := range up.waiting {
		if wu := &up.waiting[kind]; wu.blocked {
			wu.waitQueue.unlistBlocked(wu)
		}
	}
	up.leaf.dominantSum[up.dominant] -= up.used[up.dominant]
	delta.addTo(&up.used)
	up.addDominant()
	for kind := range up.waiting {
		wu := &up.waiting[kind]
		if wu.asks > 0 {
			delta.addTo(&wu.waitQueue.activeUsed)
		}
		if wu.share.queued() {
			wu.rankByShare()
		}
		if wu.blocked {
			wu.waitQueue.listBlocked(wu)
		}
	}
}

func (up *userPartition) addDominant() {
	if calc := &up.leaf.partition.calc; calc.Present != 0 {
		up.dominant = calc.Largest(&up.used, calc.Present)
	}
	up.leaf.dominantSum[up.dominant] += up.used[up.dominant]
}

// countAsks adds n to the user's outstanding asks.
func (wu *waitingUser) countAsks(n int) {
	wq, up := wu.waitQueue, wu.userPart
	was := wu.asks > 0
	wu.asks += n
	switch is := wu.asks > 0; {
	case is == was:
		return
	case is:
		wq.activeUsed.Grow(&up.used)
		wq.activeWeight += up.user.weight
		if len(wq.byShare) > 0 {
			wu.rankByShare()
		}
	default:
		wq.activeUsed.Shrink(&up.used)
		wq.activeWeight -= up.user.weight
		wq.byShare.remove(&wu.share)
		if wu.blocked {
			wq.restore(wu)
		}
	}
	up.reviewContention()
	wq.wake()
}
