package sched

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// naive is the scheduler as docs/scheduling.md tells it, for one partition. It
// keeps nothing between decisions, scans everything, and computes in exact
// rationals. Of the real scheduler it reads only facts (nodes, containers,
// reservations, asks and the policy), and calls none of its orders or limits.
type naive struct {
	policy      *policy.Policy
	pack        bool
	name        string
	lends       bool
	counted     []int // the resource types
	total       vector
	nodes       []*Node
	apps        []*App
	capacities  []policy.Share
	reserved    []*reservation
	heldForGang []heldPlace
	keepsAll    map[string]*ask
	now         instant
}

func newNaive(s *Scheduler, p *partition) *naive {
	nv := &naive{policy: s.policy, pack: s.opts.Pack, name: p.name, lends: !p.exclusive, reserved: p.reservations, now: s.now}
	for r := range s.policy.Types {
		if r == resource.Memory || s.policy.Dominant.Value {
			nv.counted = append(nv.counted, r)
		}
	}
	for _, n := range s.nodes {
		if n.Partition == p.name && !n.Unusable {
			nv.nodes, nv.total = append(nv.nodes, n), nv.total.Add(n.Total)
		}
	}
	for _, a := range s.apps {
		nv.apps = append(nv.apps, a)
		if a.gang != nil {
			nv.heldForGang = append(nv.heldForGang, slices.DeleteFunc(slices.Clone(a.gang.held), func(h heldPlace) bool { return h.node.Partition != p.name })...)
		}
	}
	nv.keepsAll = map[string]*ask{}
	for _, qp := range p.queues {
		if wq := qp.waitQueues[own]; wq != nil && wq.full {
			nv.keepsAll[qp.queue.Path] = wq.keptFor
		}
	}
	nv.capacities = s.policy.Shares(p.name, nv.total, s.busySince)
	return nv
}

// naivePlacement is the decision that the real scheduler must make next.
func naivePlacement(s *Scheduler) placement {
	var all []*naive
	for _, p := range s.partitions {
		all = append(all, newNaive(s, p))
	}
	for _, nv := range all {
		if pl := nv.fill(); pl.node != nil {
			return nv.overtaking(pl)
		}
		if pl := nv.walk(nv.policy.Root, false, map[*policy.Queue][]int{}); pl.ask != nil {
			return pl
		}
	}
	for _, nv := range all {
		if nv.lends {
			if pl := nv.walk(nv.policy.Root, true, nil); pl.node != nil {
				return pl
			}
		}
	}
	return placement{}
}

func under(path string, q *policy.Queue) bool { return strings.HasPrefix(path+".", q.Path+".") }

// held sums the containers of the applications that keep accepts, and their reservations.
func (nv *naive) held(keep func(*App) bool) (used, masters vector) {
	for _, a := range nv.apps {
		if !keep(a) {
			continue
		}
		for c := a.newest; c != nil; c = c.older {
			if c.Node.Partition == nv.name {
				if used = used.Add(c.Size); c.Master {
					masters = masters.Add(c.Size)
				}
			}
		}
	}
	for _, r := range nv.reserved {
		if keep(r.ask.app) {
			used = used.Add(r.ask.size)
		}
	}
	for _, h := range nv.heldForGang {
		used = used.Add(h.ask.size.Times(int64(pick(keep(h.ask.app), h.count, 0))))
	}
	return used, masters
}

func (nv *naive) usedIn(q *policy.Queue) vector {
	used, _ := nv.held(func(a *App) bool { return under(a.Queue, q) })
	return used
}

func (nv *naive) usedBy(q *policy.Queue, user string) vector {
	used, _ := nv.held(func(a *App) bool { return a.Queue == q.Path && a.User == user })
	return used
}

// shares lists v's shares of the partition, largest first.
func (nv *naive) shares(v vector) (shares []*big.Rat) {
	for _, r := range nv.counted {
		if nv.total[r] > 0 {
			shares = append(shares, big.NewRat(v[r], nv.total[r]))
		}
	}
	slices.SortFunc(shares, func(a, b *big.Rat) int { return b.Cmp(a) })
	return shares
}

func (nv *naive) dominant(v vector) *big.Rat { return append(nv.shares(v), new(big.Rat))[0] }

func (nv *naive) order(a, b vector) int {
	if nv.total.IsZero() {
		return cmp.Compare(a[resource.Memory], b[resource.Memory])
	}
	return slices.CompareFunc(nv.shares(a), nv.shares(b), (*big.Rat).Cmp)
}

func (nv *naive) greater(a, b vector) vector { return pick(nv.order(a, b) >= 0, a, b) }
func (nv *naive) lesser(a, b vector) vector  { return pick(nv.order(a, b) <= 0, a, b) }

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// over lists the types that need wants, and in which used plus need passes limit.
func (nv *naive) over(used, need, limit vector) (types []int) {
	for _, r := range nv.counted {
		if need[r] > 0 && used[r]+need[r] > limit[r] {
			types = append(types, r)
		}
	}
	return types
}

func (nv *naive) fits(need, room vector) bool {
	return !slices.ContainsFunc(nv.counted, func(r int) bool { return need[r] > room[r] })
}

func decimal(f float64) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'f', -1, 64))
	return r
}

func product(factors ...*big.Rat) *big.Rat {
	p := big.NewRat(1, 1)
	for _, f := range factors {
		p.Mul(p, f)
	}
	return p
}

type rounding int

const (
	roundDown rounding = iota
	roundHalf
	roundUp
)

func (nv *naive) times(v vector, f *big.Rat, how rounding) (result vector) {
	for _, r := range nv.counted {
		x := product(big.NewRat(v[r], 1), f)
		if how == roundHalf {
			x.Add(x, big.NewRat(1, 2))
		}
		if result[r] = new(big.Int).Quo(x.Num(), x.Denom()).Int64(); how == roundUp && !x.IsInt() {
			result[r]++
		}
	}
	return result
}

func (nv *naive) stepped(v vector, how rounding) vector {
	for _, r := range nv.counted {
		if step := nv.policy.MinAllocation[r]; step > 0 && v[r]%step != 0 {
			v[r] += pick(how == roundUp, step, 0) - v[r]%step
		}
	}
	return v
}

func (nv *naive) mulUp(v vector, f *big.Rat) vector {
	return nv.stepped(nv.times(v, f, pick(nv.policy.Dominant.Value, roundUp, roundHalf)), roundUp)
}

func (nv *naive) guaranteed(q *policy.Queue) bool {
	return !nv.fits(nv.capacities[q.Index].Guaranteed, vector{})
}

func (nv *naive) basis(q *policy.Queue) vector {
	return nv.greater(nv.capacities[q.Index].Guaranteed, nv.policy.MinAllocation)
}

// asksIn lists a leaf's outstanding asks that may be served here, in the order of service.
func (nv *naive) asksIn(q *policy.Queue, borrowing bool) (asks []*ask) {
	for _, a := range nv.apps {
		for _, open := range a.open {
			k := open.item
			here := pick(borrowing, k.partition.name == "" && !k.master && k.grows == nil, k.partition.name == nv.name)
			if a.Queue == q.Path && a.active && here && !nv.stopped(k) {
				asks = append(asks, k)
			}
		}
	}
	return inOrder(q, asks)
}

func inOrder(q *policy.Queue, asks []*ask) []*ask {
	slices.SortFunc(asks, func(a, b *ask) int {
		return cmp.Or(cmp.Compare(standing(q, a.app), standing(q, b.app)), a.app.ID.Compare(b.app.ID),
			cmp.Compare(pick(a.master, 0, 1), pick(b.master, 0, 1)), cmp.Compare(a.key.priority, b.key.priority),
			cmp.Compare(a.key.requestID, b.key.requestID), cmp.Compare(a.serial, b.serial))
	})
	return asks
}

func standing(q *policy.Queue, a *App) float64 {
	if q.Ordering.Value != policy.Fair {
		return -float64(a.Priority)
	}
	var used, pending float64
	for _, c := range a.Containers() {
		used += float64(c.Size[resource.Memory])
	}
	for _, open := range a.open {
		used += float64(open.item.size[resource.Memory]) * float64(len(open.item.reservations))
		pending += float64(open.item.size[resource.Memory]) * float64(open.item.count)
	}
	for i := 0; a.gang != nil && i < len(a.gang.held); i++ {
		used += float64(a.gang.held[i].ask.size[resource.Memory]) * float64(a.gang.held[i].count)
	}
	if q.SizeBasedWeight && used > 0 {
		return math.Floor(1024 * used / math.Log2(1+used+pending))
	}
	return used
}

func (nv *naive) userLimit(q *policy.Queue, user string, borrowing bool) vector {
	limits, step := q.In(nv.name), nv.policy.MinAllocation
	ratios, weights, activeUsed := new(big.Rat), new(big.Rat), vector{}
	asks, seen := nv.asksIn(q, borrowing), map[string]bool{}
	for _, a := range nv.apps {
		if a.Queue != q.Path || seen[a.User] {
			continue
		}
		seen[a.User] = true
		used := nv.usedBy(q, a.User)
		ratios.Add(ratios, nv.dominant(used))
		if slices.ContainsFunc(asks, func(k *ask) bool { return k.app.User == a.User }) {
			weights.Add(weights, decimal(q.UserWeight(a.User)))
			activeUsed = activeUsed.Add(used)
		}
	}
	current := nv.basis(q)
	if consumed := nv.mulUp(nv.total, ratios); nv.order(consumed, current) >= 0 {
		current = consumed.Add(step)
	}
	var share vector
	if weights.Sign() > 0 {
		share = nv.times(activeUsed.Add(step), weights.Inv(weights), roundUp)
	}
	least := nv.times(current, product(decimal(limits.MinUserLimitPercent.Value), big.NewRat(1, 100)), roundUp)
	return nv.weighted(q, user, nv.lesser(nv.greater(share, least), nv.userCap(q, borrowing)))
}

func (nv *naive) userCap(q *policy.Queue, borrowing bool) vector {
	limits := q.In(nv.name)
	most := nv.times(nv.basis(q), decimal(limits.UserLimitFactor.Value), roundDown)
	if borrowing {
		most = nv.total
	} else if limits.UserLimitFactor.Value == -1 || !nv.guaranteed(q) {
		most = nv.stepped(nv.capacities[q.Index].Maximum, roundDown)
	}
	return most
}

func (nv *naive) weighted(q *policy.Queue, user string, base vector) vector {
	return nv.stepped(nv.times(nv.stepped(base, roundUp), decimal(q.UserWeight(user)), roundDown), roundDown)
}

func (nv *naive) overUserLimit(q *policy.Queue, user string, borrowing bool) bool {
	used := nv.usedBy(q, user)
	if nv.order(used, nv.userLimit(q, user, borrowing)) <= 0 {
		return false
	}
	share := func(name string) *big.Rat {
		return new(big.Rat).Quo(nv.dominant(nv.usedBy(q, name)), decimal(q.UserWeight(name)))
	}
	holdsLess := func(k *ask) bool { return share(k.app.User).Cmp(share(user)) < 0 }
	active := slices.ContainsFunc(nv.asksIn(q, borrowing), func(k *ask) bool { return k.app.User == user })
	return !nv.policy.Dominant.Value || !active || slices.ContainsFunc(nv.asksIn(q, borrowing), holdsLess) || nv.order(used, nv.weighted(q, user, nv.userCap(q, borrowing))) > 0
}

func (nv *naive) compareQueues(a, b *policy.Queue) int {
	usage := func(q *policy.Queue) *big.Rat {
		used := nv.dominant(nv.usedIn(q))
		if nv.guaranteed(q) {
			used.Quo(used, nv.dominant(nv.basis(q)))
		}
		return used
	}
	if nv.guaranteed(a) != nv.guaranteed(b) {
		return pick(nv.guaranteed(a), -1, 1)
	}
	usageA, usageB := usage(a), usage(b)
	if a.Parent.Ordering.Value == policy.PriorityUtilization && a.Priority.Value != b.Priority.Value {
		if full := big.NewRat(1, 1); (usageA.Cmp(full) < 0) == (usageB.Cmp(full) < 0) {
			return cmp.Compare(b.Priority.Value, a.Priority.Value)
		}
	}
	return cmp.Or(usageA.Cmp(usageB), nv.order(nv.capacities[b.Index].Guaranteed, nv.capacities[a.Index].Guaranteed), cmp.Compare(a.Name, b.Name))
}

// walk returns the first placement at or below q. kept holds, for each queue, the
// types that an earlier ask keeps for itself.
func (nv *naive) walk(q *policy.Queue, borrowing bool, kept map[*policy.Queue][]int) placement {
	// The ask that keeps a parent's room does so until something changes below that parent.
	if k := nv.keepsAll[q.Path]; k != nil && !borrowing && k.count > 0 && under(k.app.Queue, q) && nv.over(nv.usedIn(q), k.size, nv.capacities[q.Index].Maximum) != nil {
		return placement{}
	}
	for _, child := range slices.SortedFunc(slices.Values(q.Children), nv.compareQueues) {
		if pl := nv.walk(child, borrowing, kept); pl.ask != nil {
			return pl
		}
	}
	behindGang := map[string]bool{}
	for _, k := range nv.waitingIn(q, borrowing) {
		if behindGang[k.app.User] || nv.overUserLimit(q, k.app.User, borrowing) || isKept(kept[q], k) {
			continue
		}
		var pl placement
		if k.gang != nil {
			pl, behindGang[k.app.User] = nv.tryGang(q, k, kept)
		} else {
			pl = nv.try(q, k, borrowing, kept)
		}
		for above := q.Parent; pl.ask != nil && !borrowing && above.Parent != nil; above = above.Parent {
			pl = pick(nv.passes(above, k, kept), pl, placement{})
		}
		if pl.ask != nil {
			return pl
		}
	}
	return placement{}
}

func (nv *naive) try(q *policy.Queue, k *ask, borrowing bool, kept map[*policy.Queue][]int) placement {
	if !borrowing && k.count == len(k.reservations) || !nv.couldHold(k.size) || !borrowing && !nv.passes(q, k, kept) {
		return placement{}
	}
	pl := placement{ask: k, node: nv.place(k), kind: pick(borrowing, borrow, grant)}
	if pl.node == nil && !borrowing {
		pl.node, pl.kind = nv.nodeToReserve(k), reserve
	}
	return pick(pl.node != nil, pl, placement{})
}

func isKept(types []int, k *ask) bool {
	return slices.ContainsFunc(types, func(r int) bool { return r <= resource.VCores || k.size[r] > 0 })
}

func (nv *naive) overAnyMaximum(q *policy.Queue, size vector) bool {
	return q.Parent != nil && (nv.over(nv.usedIn(q), size, nv.capacities[q.Index].Maximum) != nil || nv.overAnyMaximum(q.Parent, size))
}

func (nv *naive) couldHold(size vector) bool {
	return slices.ContainsFunc(nv.nodes, func(n *Node) bool { return nv.fits(size, n.Total) })
}

func (nv *naive) passes(q *policy.Queue, k *ask, kept map[*policy.Queue][]int) bool {
	if isKept(kept[q], k) {
		return false
	}
	used, masters := nv.held(func(a *App) bool { return under(a.Queue, q) })
	maximum := pick(k.gang != nil, nv.maximumForGangs(q), nv.capacities[q.Index].Maximum)
	short := nv.over(used, k.size, maximum)
	if nv.over(masters, k.size, maximum) != nil {
		return k.gang != nil && k.gang.mayHold()
	}
	if k.gang != nil || takesAnyNode(k) {
		kept[q] = append(kept[q], short...)
	}
	return short == nil
}

func (nv *naive) amLimit(q *policy.Queue) vector {
	var path []*policy.Queue
	for at := q; at.Parent != nil; at = at.Parent {
		path = append(path, at)
	}
	handed := nv.stepped(nv.total, roundDown)
	for _, at := range slices.Backward(path) {
		left := handed.Sub(nv.usedIn(at.Parent)).Add(nv.usedIn(at)).Max(vector{})
		handed = nv.stepped(left.Min(nv.capacities[at.Index].Maximum), roundDown)
	}
	base := nv.capacities[q.Index].Guaranteed
	if nv.name == "" && nv.fits(base, handed) {
		base = handed
	}
	return nv.mulUp(base, decimal(q.In(nv.name).MaxAMPercent.Value))
}

// amReason says which AM limit keeps a out, if those in let are active too.
// Only the masters that counts accepts, unless it is nil, are in its way.
func (nv *naive) amReason(a *App, let []*App, counts func(*App) bool) Reason {
	q := nv.policy.Queue(a.Queue)
	var inQueue, ofUser vector
	asking, gated, running := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, b := range nv.apps {
		if b.Queue != a.Queue {
			continue
		}
		active, here := b.active || slices.Contains(let, b), b.masterPartition.name == nv.name
		if active && here && (counts == nil || counts(b)) {
			inQueue, ofUser = inQueue.Add(b.masterSize), ofUser.Add(pick(b.User == a.User, b.masterSize, vector{}))
		}
		asks := slices.ContainsFunc(b.open, func(k *slot[ask]) bool { return k.item.partition.name == nv.name && !nv.stopped(k.item) })
		asking[b.User] = asking[b.User] || active && asks
		gated[b.User] = gated[b.User] || here && b.running && b.runnable && !active
		running[b.User] = running[b.User] || active
	}
	users := int64(0)
	for name := range asking {
		users += pick[int64](asking[name] || gated[name] && !running[name], 1, 0)
	}
	limits := q.In(nv.name)
	part := decimal(limits.MaxAMPercent.Value)
	if limits.UserLimitFactor.Value != -1 {
		each := slices.MaxFunc([]*big.Rat{product(decimal(limits.MinUserLimitPercent.Value), big.NewRat(1, 100)), big.NewRat(1, max(users, 1))}, (*big.Rat).Cmp)
		each = slices.MinFunc([]*big.Rat{product(each, decimal(q.UserWeight(a.User))), big.NewRat(1, 1)}, (*big.Rat).Cmp)
		part = product(part, each, decimal(limits.UserLimitFactor.Value))
	}
	switch limit := nv.amLimit(q); {
	case inQueue.IsZero():
	case nv.over(inQueue, a.masterSize, limit) != nil:
		return AMLimit
	case nv.over(ofUser, a.masterSize, nv.lesser(limit, nv.mulUp(nv.capacities[q.Index].Guaranteed, part))) != nil:
		return UserAMLimit
	}
	return NotWaiting
}

// activations returns the applications that a review of one leaf's pending applications lets in.
func (nv *naive) activations(q *policy.Queue) (let []*App) {
	gated := slices.DeleteFunc(slices.Clone(nv.apps), func(a *App) bool {
		return a.Queue != q.Path || a.masterPartition.name != nv.name || !a.running || !a.runnable || a.active
	})
	slices.SortFunc(gated, func(a, b *App) int {
		return cmp.Or(cmp.Compare(pick(a.Recovered, 0, 1), pick(b.Recovered, 0, 1)), cmp.Compare(b.Priority, a.Priority), a.ID.Compare(b.ID))
	})
	stopped := map[*App]bool{}
	for i, a := range gated {
		before := slices.DeleteFunc(slices.Clone(gated[:i]), func(first *App) bool { return stopped[first] })
		if stopped[a] = nv.masterStopped(a, let); !stopped[a] && nv.amReason(a, let, nil) == NotWaiting && !slices.ContainsFunc(before, func(first *App) bool { return nv.keepsRoomFrom(first, a, let) }) {
			let = append(let, a)
		}
	}
	return let
}

// keepsRoomFrom reports whether an application that was skipped holds back a later one.
func (nv *naive) keepsRoomFrom(first, later *App, let []*App) bool {
	waited := nv.now - first.phaseAt
	longRunning := func(b *App) bool { return b.active && nv.now-b.phaseAt >= waited/2 }
	return !slices.Contains(let, first) && waited >= int64(time.Minute) &&
		(nv.amReason(first, let, nil) == AMLimit || first.User == later.User) && nv.amReason(first, let, longRunning) == NotWaiting
}
