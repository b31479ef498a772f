package sched

import (
	"errors"
	"fmt"
	"slices"
)

// Check recomputes every total from the containers, reservations and asks, and
// reports what differs. It takes time in proportion to the whole state.
func (s *Scheduler) Check() error {
	a := audit{totals: map[any]*totals{}}
	for _, app := range s.sortedApps() {
		a.countApp(app)
	}
	for _, p := range s.partitions {
		a.checkPartition(p)
	}
	for _, q := range s.queues {
		t := a.of(q)
		a.equal(q.Path, "applications", [3]int{q.apps, q.runnable, q.active}, t.apps)
		for _, l := range q.hardLimits {
			a.checkHardLimit(l)
		}
		for _, u := range q.users {
			t := a.of(u)
			a.equal(q.Path+" user "+u.name, "applications", [2]int{u.apps, u.active}, [2]int{t.apps[0], t.apps[2]})
		}
	}
	return errors.Join(a.problems...)
}

// audit holds the recomputed totals of each application, user, queue and node.
type audit struct {
	totals   map[any]*totals
	problems []error
}

type totals struct {
	Usage
	masters, amUsed, expected vector
	pendingApps               int
	apps                      [3]int // all, runnable and active
	asks                      [2]int
}

func (a *audit) of(owner any) *totals {
	if a.totals[owner] == nil {
		a.totals[owner] = &totals{}
	}
	return a.totals[owner]
}

func (a *audit) equal(who any, what string, have, want any) {
	const mostProblems = 10
	if have != want && len(a.problems) < mostProblems {
		a.problems = append(a.problems, fmt.Errorf("%v: %s is %v, and should be %v", who, what, have, want))
	}
}

// each visits the totals that something of app in p counts in.
func (a *audit) each(app *App, p *partition, visit func(*totals)) {
	visit(a.of([2]any{app, p}))
	visit(a.of([2]any{app.user, p}))
	for q := app.queue; q != nil; q = q.parent {
		visit(a.of([2]any{q, p}))
	}
}

func (a *audit) countApp(app *App) {
	count := func(t *totals) {
		t.apps = [3]int{t.apps[0] + 1, t.apps[1] + one(app.runnable), t.apps[2] + one(app.active)}
	}
	count(a.of(app.user))
	for q := app.queue; q != nil; q = q.parent {
		count(a.of(q))
	}
	a.each(app, app.masterPartition, func(t *totals) {
		t.amUsed = t.amUsed.Add(app.masterSize.Times(int64(one(app.active))))
		t.pendingApps += one(app.running && app.runnable && !app.active)
	})
	for _, c := range app.Containers() {
		a.countContainer(c)
	}
	for _, k := range app.allAsks() {
		a.countAsk(k)
	}
	if g := app.gang; g != nil {
		a.countGang(g)
	}
	for _, ap := range app.partitions {
		a.equal(app.ID, "usage", ap.Usage, a.of([2]any{app, ap.leaf.partition}).Usage)
	}
}

func (a *audit) countContainer(c *Container) {
	count := func(t *totals) {
		t.Allocated.Grow(&c.Size)
		t.AllocatedContainers++
		if c.Master {
			t.masters.Grow(&c.Size)
		}
		if c.claim != nil {
			t.expected.Shrink(&c.Size)
		}
	}
	a.each(c.App, c.Node.partition, count)
	count(a.of(c.Node))
	a.equal(c.ID, "being on a registered node", !c.Node.removed && c.Node.containers[c.at] == c, true)
}

func (a *audit) countAsk(k *ask) {
	if k.count == 0 {
		a.equal(k.app.ID, "what a spent ask holds", len(k.reservations)+len(k.claims), 0)
		return
	}
	a.equal(k.app.ID, "having no more reservations or claims than containers wanted", max(len(k.reservations), len(k.claims)) <= k.count, true)
	a.equal(k.app.ID, "an ask being in a wait queue", len(k.entries) > 0, k.app.active)
	a.each(k.app, k.partition, func(t *totals) {
		t.Pending = t.Pending.Add(k.size.Times(int64(k.count)))
		t.PendingContainers += k.count
		t.Reserved = t.Reserved.Add(k.size.Times(int64(len(k.reservations))))
		t.ReservedContainers += len(k.reservations)
	})
	for _, e := range k.entries {
		o, stopped := e.user.waitQueue.pool, func(l *hardLimit) bool { return l.exceeds(&l.used, &k.size) != 0 }
		a.equal(k.app.ID, "a hard limit stopping an ask", e.stoppedBy() != nil, slices.ContainsFunc(e.user.userPart.hardLimits, stopped))
		a.of([2]any{k.app.user, o.partition}).asks[o.kind] += one(e.stoppedBy() == nil)
	}
	for _, r := range k.reservations {
		t := a.of(r.node)
		t.Reserved.Grow(&k.size)
		t.ReservedContainers++
	}
	a.countClaims(k)
}

func (a *audit) countClaims(k *ask) {
	for _, cl := range k.claims {
		for _, pl := range cl.starts {
			a.of(pl.node).expected.Grow(&pl.ask.size)
			a.each(k.app, pl.ask.partition, func(t *totals) { t.expected.Grow(&pl.ask.size) })
		}
	}
}

func (a *audit) countGang(g *gang) {
	if g.ask != nil {
		a.countClaims(g.ask)
	}
	held := 0
	for _, h := range g.held {
		count := func(t *totals) {
			t.Reserved = t.Reserved.Add(h.ask.size.Times(int64(h.count)))
			t.ReservedContainers += h.count
		}
		a.each(g.app, h.ask.partition, count)
		count(a.of(h.node))
		held += h.count
		a.equal(g.app.ID, "being the one gang that holds room", h.node.partition.holder, g)
	}
	a.equal(g.app.ID, "the number of containers that its gang holds room for", held, g.app.Gang*one(held > 0))
}

func (a *audit) checkHardLimit(l *hardLimit) {
	var sums [5]vector
	for _, up := range l.users {
		t := a.of([2]any{up.user, up.leaf.partition})
		for i, part := range [5]vector{t.Used(), t.Reserved, t.masters, t.amUsed, t.expected} {
			sums[i].Grow(&part)
		}
	}
	a.equal(l.Source.Key, "what "+l.Name+" holds", [5]vector{l.used, l.reserved, l.masters, l.amUsed, l.outlook.claimed}, sums)
}

func (a *audit) checkPartition(p *partition) {
	var total vector
	for _, n := range p.nodes {
		t := a.of(n)
		a.equal(n.ID, "usage", n.Usage(), t.Usage)
		a.equal(n.ID, "masters and claims", [2]vector{n.masters, n.outlook.claimed}, [2]vector{t.masters, t.expected})
		a.equal(n.ID, "what an open trial has changed", n.outlook.tried, vector{})
		a.equal(n.ID, "being in the index", n.isOpen(), !n.Unusable && n.reservation == nil)
		a.equal(n.ID, "its free memory in the index", !n.isOpen() || n.vertex.amounts[0].free == n.free[0], true)
		if !n.Unusable {
			total.Grow(&n.Total)
		}
	}
	a.equal("partition "+p.name, "total", p.total, total)
	a.checkVertex(&p.free, p.free.root)
	a.checkVertex(&p.emptying, p.emptying.root)
	for _, qp := range p.queues {
		a.checkQueue(qp)
	}
}

func (a *audit) checkVertex(ix *nodeIndex, v *vertex) {
	if v == nil {
		return
	}
	for side, child := range v.child {
		if child != nil {
			a.checkVertex(ix, child)
			a.equal(child.node.ID, "its place in the index", child.parent == v && ix.before(child, v) == (side == 0), true)
		}
	}
	recounted := *v
	a.equal(v.node.ID, "a stale maximum in the index", ix.sum(&recounted), false)
}

func (a *audit) checkQueue(qp *queuePartition) {
	name := fmt.Sprintf("%s in partition %q", qp.queue.Path, qp.partition.name)
	t := a.of([2]any{qp.queue, qp.partition})
	a.equal(name, "usage", qp.Usage, t.Usage)
	a.equal(name, "used, masters, AM use and claims",
		[4]vector{qp.used, qp.masters, qp.amUsed, qp.outlook.claimed}, [4]vector{t.Used(), t.masters, t.amUsed, t.expected})
	a.equal(name, "pending applications", qp.pendingCount, t.pendingApps)
	var dominantSum vector
	contenders := 0
	for _, up := range qp.users {
		who, t := name+", user "+up.user.name, a.of([2]any{up.user, qp.partition})
		a.equal(who, "used, reserved, AM use and claims",
			[4]vector{up.used, up.reserved, up.amUsed, up.outlook.claimed}, [4]vector{t.Used(), t.Reserved, t.amUsed, t.expected})
		a.equal(who, "asks", [2]int{up.waiting[own].asks, up.waiting[lent].asks}, t.asks)
		dominantSum[up.dominant] += up.used[up.dominant]
		contenders += one(t.asks[own] > 0 || t.pendingApps > 0 && up.user.active == 0)
	}
	a.equal(name, "the sum of dominant shares", qp.dominantSum, dominantSum)
	a.equal(name, "users contending for the AM limit", qp.contenders, contenders)
	for _, wq := range qp.waitQueues {
		if wq != nil {
			a.checkWaitQueue(name, wq)
		}
	}
}

func (a *audit) checkWaitQueue(name string, wq *waitQueue) {
	var used vector
	var weight int64
	for _, up := range wq.queuePart.users {
		if up.waiting[wq.pool.kind].asks > 0 {
			used, weight = used.Add(up.used), weight+up.user.weight
		}
	}
	a.equal(name, "what active users hold", wq.activeUsed, used)
	a.equal(name, "the weight of active users", wq.activeWeight, weight)
	a.equal(name, "its children being in order", slices.IsSortedFunc(wq.ready, (*waitQueue).compare), true)
	if wq.parent != nil {
		a.equal(name, "being awake", wq.awake, slices.Contains(wq.parent.ready, wq))
	}
}
