package sched

import "slices"

// Waiting asks are grouped by shape, then by user, then by application. Each
// bucket ranks as its first item does, so the first ask of a shape is found at
// once. A bucket is counted in refs by those inside it, and removed with the last.

// shapeBucket holds a leaf's asks of one shape.
type shapeBucket struct {
	users     heap[userBucket]
	shape     *shape
	waitQueue *waitQueue
	// constrained asks cannot use every node, so they keep no room for themselves.
	constrained bool
	// passed is set while a search has already dealt with the bucket.
	passed bool
	// counted is true while it counts in shape.wanted.
	counted bool
	// These are set while it is in its shape's lists of sleepers.
	awaitsRoom, awaitsReservable bool
	refs                         int
}

// userBucket holds one user's asks in a shapeBucket.
type userBucket struct {
	slot[userBucket]
	apps        heap[appBucket]
	shapeBucket *shapeBucket
	user        *waitingUser
	// stoppedBy is the hard limit that one more container would pass.
	stoppedBy *hardLimit
	// asks counts the outstanding ones.
	asks, refs int
}

// appBucket holds one application's asks in a userBucket.
type appBucket struct {
	slot[appBucket]
	entries    heap[entry]
	userBucket *userBucket
	app        *App
	refs       int
}

// entry is one ask in one pool.
type entry struct {
	slot[entry]
	ask       *ask
	appBucket *appBucket
	user      *waitingUser
	// outstanding is true while it counts in userBucket.asks.
	outstanding bool
	// parkedIn is where it is parked, if it is.
	parkedIn []*parkedSet
}

func (sb *shapeBucket) head() *entry { return sb.users[0].item.apps[0].item.entries[0].item }

func (e *entry) shape() *shape { return e.appBucket.userBucket.shapeBucket.shape }

func (e *entry) stoppedBy() *hardLimit { return e.appBucket.userBucket.stoppedBy }

func (wq *waitQueue) bucket(sh *shape, constrained bool) *shapeBucket {
	for _, sb := range wq.buckets {
		if sb.shape == sh && sb.constrained == constrained {
			return sb
		}
	}
	sb := &shapeBucket{shape: sh, waitQueue: wq, constrained: constrained}
	sh.refs++
	wq.buckets = append(wq.buckets, sb)
	return sb
}

func (wu *waitingUser) bucket(sh *shape, constrained bool) *userBucket {
	sb := wu.waitQueue.bucket(sh, constrained)
	if i := slices.IndexFunc(wu.buckets, func(ub *userBucket) bool { return ub.shapeBucket == sb }); i >= 0 {
		return wu.buckets[i]
	}
	ub := &userBucket{shapeBucket: sb, user: wu}
	ub.item = ub
	sb.refs++
	wu.buckets = append(wu.buckets, ub)
	ub.review()
	return ub
}

func (ub *userBucket) countAsks(n int) {
	ub.asks += n
	if ub.stoppedBy == nil {
		ub.user.countAsks(n)
	}
}

func (a *App) bucket(ub *userBucket) *appBucket {
	if i := slices.IndexFunc(a.buckets, func(ab *appBucket) bool { return ab.userBucket == ub }); i >= 0 {
		return a.buckets[i]
	}
	ab := &appBucket{userBucket: ub, app: a}
	ab.item = ab
	ub.refs++
	a.buckets = append(a.buckets, ab)
	return ab
}

func newEntry(k *ask, wu *waitingUser, sh *shape) *entry {
	e := &entry{ask: k, user: wu, appBucket: k.app.bucket(wu.bucket(sh, k.constrained))}
	e.item = e
	e.appBucket.refs++
	return e
}

// sync puts the entry in its wait queue or takes it out, to suit its ask.
func (e *entry) sync() {
	k := e.ask
	if is := k.count > 0; is != e.outstanding {
		e.outstanding = is
		e.appBucket.userBucket.countAsks(sign(is))
	}
	// What is reserved in its own partition may still be borrowed elsewhere.
	unserved := k.count > len(k.reservations) || k.count > 0 && !e.user.waitQueue.pool.kind.reservable()
	unserved = unserved && !k.inGang()
	if !unserved {
		e.unpark()
	}
	e.setQueued(unserved && e.parkedIn == nil)
}

func (e *entry) setQueued(in bool) {
	if in == e.queued() {
		return
	}
	if in {
		e.appBucket.entries.put(&e.slot, &e.ask.rank)
	} else {
		e.appBucket.entries.remove(&e.slot)
	}
	wq := e.user.waitQueue
	wq.asks += sign(in)
	e.appBucket.sync()
	wq.wake()
}

func (ab *appBucket) sync() {
	if len(ab.entries) == 0 {
		ab.userBucket.apps.remove(&ab.slot)
	} else {
		r := ab.entries[0].rank
		copy(r[:], ab.app.order[:])
		ab.userBucket.apps.put(&ab.slot, &r)
	}
	ab.userBucket.sync()
}

func (ub *userBucket) sync() {
	apps := ub.apps
	if ub.user.blocked || ub.stoppedBy != nil {
		apps = nil
	}
	if follow(&ub.shapeBucket.users, &ub.slot, apps) {
		ub.shapeBucket.recount()
	}
}

// discard takes the entry out for good, and with it whatever only it referred to.
func (e *entry) discard() {
	e.unpark()
	e.setQueued(false)
	if e.outstanding {
		e.appBucket.userBucket.countAsks(-1)
	}
	ab, ub, sb := e.appBucket, e.appBucket.userBucket, e.appBucket.userBucket.shapeBucket
	ab.refs--
	if ab.refs > 0 {
		return
	}
	ab.app.buckets = without(ab.app.buckets, ab)
	ub.refs--
	if ub.refs > 0 {
		return
	}
	ub.user.buckets = without(ub.user.buckets, ub)
	sb.refs--
	if sb.refs > 0 {
		return
	}
	sb.waitQueue.buckets = without(sb.waitQueue.buckets, sb)
	sb.shape.release(sb)
}

// recount keeps the pool's list of wanted shapes.
func (sb *shapeBucket) recount() {
	if is := sb.waitQueue.awake && len(sb.users) > 0; is != sb.counted {
		sb.counted = is
		sb.shape.countWanted(sign(is))
	}
}
