package sched

import (
	"cmp"
	"slices"

	"heddle/internal/resource"
)

// How the naive scheduler chooses nodes. Its worlds have one scarce type, with few units on a node.
const gpu = 2

func unallocatedOn(n *Node) (room, masters vector) {
	room = n.Total
	for _, c := range n.containers {
		if room = room.Sub(c.Size); c.Master {
			masters = masters.Add(c.Size)
		}
	}
	return room, masters
}

func freeOn(n *Node) (free, masters vector) {
	free, masters = unallocatedOn(n)
	for r, held := range n.held() {
		free[r] -= min(held, max(free[r], 0))
	}
	return free, masters
}

// class is -1 for a node without GPUs, and otherwise how many it has free.
func class(n *Node) int64 {
	free, _ := freeOn(n)
	return pick(n.Total[gpu] > 0, max(free[gpu], 0), -1)
}

// openNodes lists the nodes that are not reserved, in the order of the index.
func (nv *naive) openNodes() []*Node {
	key := func(n *Node) []int64 {
		free, _ := freeOn(n)
		direction := pick[int64](nv.pack || class(n) >= 0, 1, -1)
		return []int64{class(n), direction * free[resource.Memory], pick(nv.policy.Dominant.Value, direction*free[resource.VCores], 0), n.serial}
	}
	nodes := slices.DeleteFunc(slices.Clone(nv.nodes), func(n *Node) bool { return n.reservation != nil })
	slices.SortFunc(nodes, func(a, b *Node) int { return slices.Compare(key(a), key(b)) })
	return nodes
}

// perGPU is how much memory, and how many vcores, to leave for each free GPU.
func (nv *naive) perGPU() (each [2]float64) {
	var sum vector
	for _, a := range nv.apps {
		for _, c := range a.Containers() {
			sum = sum.Add(pick(c.Size[gpu] > 0 && c.Node.Partition == nv.name, c.Size, vector{}))
		}
		for _, open := range a.open {
			k := open.item
			sum = sum.Add(pick(k.size[gpu] > 0 && k.partition.name == nv.name, k.size.Times(int64(k.count)), vector{}))
		}
	}
	for r := range each {
		each[r] = pick(sum[gpu] > 0, float64(max(sum[r], 1))/float64(sum[gpu]), float64(nv.total[r])/float64(max(nv.total[gpu], 1)))
	}
	return each
}

func stranded(free vector, each [2]float64) float64 {
	if free[gpu] <= 0 {
		return 0
	}
	return max(float64(free[gpu])-min(float64(free[0])/each[0], float64(free[1])/each[1]), 0)
}

func (nv *naive) place(k *ask) *Node {
	nearest, nodes := k.locality, nv.openNodes()
	nodes = slices.DeleteFunc(nodes, func(n *Node) bool {
		free, _ := freeOn(n)
		return !nv.fits(k.size, free)
	})
	for _, n := range nodes {
		nearest = min(nearest, distance(k, n))
	}
	nodes = slices.DeleteFunc(nodes, func(n *Node) bool { return distance(k, n) > nearest })
	if len(nodes) == 0 {
		return nil
	}
	each := nv.perGPU()
	if nearest == offSwitch {
		nodes = candidatesAmong(nodes, k.size, each)
	}
	cost := func(n *Node) float64 {
		free, _ := freeOn(n)
		return stranded(free.Sub(k.size), each) - stranded(free, each)
	}
	return slices.MinFunc(nodes, func(a, b *Node) int { return cmp.Compare(cost(a), cost(b)) })
}

// candidatesAmong keeps, of each class, the first and last node, and the first on which nothing is stranded.
func candidatesAmong(nodes []*Node, size vector, each [2]float64) (kept []*Node) {
	hasAmple := map[int64]bool{}
	for i, n := range nodes {
		free, _ := freeOn(n)
		left := free.Sub(size)
		ample := resource.Ceil(float64(left[gpu])*each[0]) <= left[0] && resource.Ceil(float64(left[gpu])*each[1]) <= left[1]
		if i == 0 || i == len(nodes)-1 || class(nodes[i-1]) != class(n) || class(nodes[i+1]) != class(n) || ample && !hasAmple[class(n)] {
			kept = append(kept, n)
		}
		hasAmple[class(n)] = hasAmple[class(n)] || ample
	}
	return kept
}

func (nv *naive) nodeToReserve(k *ask) *Node {
	inLeaf := 0
	for _, r := range nv.reserved {
		inLeaf += pick(r.ask.app.Queue == k.app.Queue, 1, 0)
	}
	for _, h := range nv.heldForGang {
		inLeaf += pick(h.ask.app.Queue == k.app.Queue, h.count, 0)
	}
	if k.grows != nil || k.delay.at != 0 || inLeaf >= max(1, len(nv.nodes)/4) || len(nv.reserved) >= max(1, len(nv.nodes)/2) {
		return nil
	}
	nodes := nv.openNodes()
	split := len(slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return class(n) >= 0 }))
	slices.Reverse(nodes[split:])
	if nv.pack {
		slices.Reverse(nodes[:split])
	}
	for _, n := range nodes {
		free, masters := freeOn(n)
		if distance(k, n) <= k.locality && (n.emptying || class(n) < 0) && nv.fits(nv.policy.MinAllocation, free) && nv.over(masters, k.size, n.Total) == nil {
			return n
		}
	}
	return nil
}

// distance is the least locality at which an ask takes a node, or more than any.
func distance(k *ask, n *Node) locality {
	if k.grows != nil {
		return pick(k.grows.Node == n, nodeLocal, offSwitch+1)
	}
	if listed := k.app.blacklist; listed != nil {
		for name := range listed.names {
			if name == n.Host || name == n.Rack {
				return offSwitch + 1
			}
		}
	}
	switch rack := k.racks[n.Rack]; {
	case rack.count > 0 && k.hosts[n.Host].count > 0:
		return nodeLocal
	case rack.count > 0 && !rack.strict:
		return rackLocal
	}
	return offSwitch
}

func (nv *naive) fill() placement {
	for _, r := range nv.reserved {
		if free, _ := freeOn(r.node); nv.fits(r.ask.size, free) {
			return placement{ask: r.ask, node: r.node, kind: fill, from: r}
		}
	}
	for _, r := range nv.reserved {
		if n := nv.place(r.ask); n != nil && nv.policy.LookAllNodes.Value {
			return placement{ask: r.ask, node: n, kind: fill, from: r}
		}
	}
	return placement{}
}

// overtaking returns the grant of a node's winner that goes ahead of a fill, if there is one.
func (nv *naive) overtaking(pl placement) placement {
	loser := nv.policy.Queue(pl.ask.app.Queue)
	if pl.node.wonBy == nil || pl.node.wonBy.orphaned() || pl.node.wonBy.queue.Path == loser.Path || !nv.beyond(loser, pl.ask.size) {
		return pl
	}
	q := nv.policy.Queue(pl.node.wonBy.queue.Path)
	free, _ := freeOn(pl.node)
	owed := func(k *ask) bool {
		allocated, _ := (&naive{name: nv.name, apps: nv.apps}).held(func(a *App) bool { return a.Queue == q.Path })
		return k.app.Queue == q.Path && nv.fits(k.size, free) && nv.over(allocated, k.size, nv.protected(q)) == nil
	}
	for _, r := range nv.reserved {
		if q != nil && owed(r.ask) && distance(r.ask, pl.node) <= r.ask.locality {
			return placement{ask: r.ask, node: pl.node, kind: overtake, from: r}
		}
	}
	for i := 0; q != nil && i < len(nv.asksIn(q, false)); i++ {
		k := nv.asksIn(q, false)[i]
		if takesAnyNode(k) && !k.inGang() && k.count > len(k.reservations) && owed(k) && !nv.overUserLimit(q, k.app.User, false) && !nv.overAnyMaximum(q, k.size) {
			return placement{ask: k, node: pl.node, kind: overtake}
		}
	}
	return pl
}

func takesAnyNode(k *ask) bool {
	return k.locality == offSwitch && k.app.blacklist == nil && k.grows == nil
}
