package sched

import (
	"cmp"
	"math/big"
	"slices"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// naiveVictims chooses the victims for an ask whose leaf is below its guarantee.
// It goes by what would be allocated once the standing claims are carried out.
type naiveVictims struct {
	*naive
	ask      *ask
	leaf     *policy.Queue
	starting []placement
	gone     map[*Container]bool
	masters  bool
}

func (nv *naive) protected(q *policy.Queue) vector {
	g := nv.capacities[q.Index].Guaranteed
	if g[resource.Memory] > 0 {
		g[resource.VCores] = max(g[resource.VCores], nv.policy.MinAllocation[resource.VCores])
	}
	return g
}

// beyond reports whether q uses more than its guarantee of memory, vcores, or another type of size.
func (nv *naive) beyond(q *policy.Queue, size vector) bool {
	return slices.ContainsFunc(nv.counted, func(r int) bool { return (r < gpu || size[r] > 0) && nv.usedIn(q)[r] > nv.protected(q)[r] })
}

func (v *naiveVictims) allocated(keep func(*App, *Node) bool, taken []*Container) (sum vector) {
	for _, a := range v.apps {
		for _, c := range a.Containers() {
			sum = sum.Add(pick(c.Node.Partition == v.name && keep(a, c.Node) && !v.gone[c] && !slices.Contains(taken, c), c.Size, vector{}))
		}
	}
	for _, pl := range v.starting {
		sum = sum.Add(pick(pl.node.Partition == v.name && keep(pl.ask.app, pl.node), pl.ask.size, vector{}))
	}
	return sum
}

func (v *naiveVictims) heldIn(q *policy.Queue, taken []*Container) vector {
	return v.allocated(func(a *App, _ *Node) bool { return under(a.Queue, q) }, taken)
}

func (v *naiveVictims) lacking(n *Node, taken []*Container) []int {
	return v.over(v.allocated(func(_ *App, on *Node) bool { return on == n }, taken), v.ask.size, n.Total)
}

// owed reports whether the guarantee covers the ask in type r, and whether only as the leaf's first container.
func (v *naiveVictims) owed(r int) (owed, passing bool) {
	held, protected := v.heldIn(v.leaf, nil)[r], v.protected(v.leaf)[r]
	_, masters := v.held(func(a *App) bool { return a.Queue == v.leaf.Path })
	within := held+v.ask.size[r] <= protected
	passing = !within && held < protected && held <= masters[r]
	return v.ask.size[r] > 0 && (within || passing), passing
}

func (v *naiveVictims) mayTake(c *Container, r int, taken []*Container) bool {
	q := v.policy.Queue(c.App.Queue)
	if c.Master && !v.mayTakeMaster(q, taken) {
		return false
	}
	if c.borrowed {
		return true
	}
	now, _ := (&naive{name: v.name, apps: v.apps}).held(func(a *App) bool { return a.Queue == q.Path })
	owed, passing := v.owed(r)
	may := owed && q != v.leaf && now[r] > v.protected(q)[r] && (!passing || v.heldIn(q, taken)[r]-c.Size[r] >= v.protected(q)[r])
	for ; may && !under(v.leaf.Path, q); q = q.Parent {
		may = v.heldIn(q, taken)[r] > v.protected(q)[r]
	}
	return may
}

func (v *naiveVictims) mayTakeMaster(q *policy.Queue, taken []*Container) bool {
	_, masters := v.held(func(a *App) bool { return a.Queue == q.Path })
	for _, c := range taken {
		masters = masters.Sub(pick(c.Master && c.App.Queue == q.Path, c.Size, vector{}))
	}
	return v.masters && v.order(masters, v.times(v.capacities[q.Index].Guaranteed, decimal(q.In(v.name).MaxAMPercent.Value), roundDown)) > 0
}

func (v *naiveVictims) compare(a, b *Container) int {
	x, y := v.policy.Queue(a.App.Queue), v.policy.Queue(b.App.Queue)
	usage := func(q *policy.Queue) *big.Rat {
		return new(big.Rat).Quo(v.dominant(v.heldIn(q, nil)), v.dominant(v.basis(q)))
	}
	return cmp.Or(cmp.Compare(one(a.Master), one(b.Master)), cmp.Compare(one(b.borrowed), one(a.borrowed)), usage(y).Cmp(usage(x)), cmp.Compare(x.Path, y.Path),
		cmp.Compare(one(a.Size[gpu] > 0), one(b.Size[gpu] > 0)), cmp.Compare(standing(y, b.App), standing(x, a.App)), b.App.ID.Compare(a.App.ID),
		cmp.Compare(b.Priority, a.Priority), b.ID.Compare(a.ID))
}

// on returns the victims on one node, or false if the ask cannot start there.
func (v *naiveVictims) on(n *Node) (taken []*Container, ok bool) {
	lacking := v.lacking(n, nil)
	if slices.Contains(lacking, gpu) {
		lacking = []int{gpu}
	}
	if slices.ContainsFunc(lacking, func(r int) bool { owed, _ := v.owed(r); return !owed }) {
		return nil, false
	}
	for _, c := range slices.SortedFunc(slices.Values(n.containers), v.compare) {
		if !v.gone[c] && slices.ContainsFunc(v.lacking(n, taken), func(r int) bool { return c.Size[r] > 0 && v.mayTake(c, r, taken) }) {
			taken = append(taken, c)
		}
	}
	for i := len(taken) - 2; i >= 0; i-- {
		if fewer := slices.Delete(slices.Clone(taken), i, i+1); v.lacking(n, fewer) == nil {
			taken = fewer
		}
	}
	return taken, v.lacking(n, taken) == nil
}

func lost(victims []*Container) []int64 {
	cost := []int64{0, 0}
	for _, c := range victims {
		cost[0], cost[1] = cost[0]+int64(one(c.Master)), cost[1]+pick(c.borrowed, 0, c.Size[resource.Memory])
	}
	return cost
}

// claiming checks the victims that were chosen for a guarantee: they are the
// naive scheduler's for that node, and no open node costs less.
func (r *run) claiming(vs *victimSearch, got option) {
	k := vs.ask
	r.seen[causeNames[vs.cause]]++
	v := &naiveVictims{naive: newNaive(r.s, k.partition), ask: k, leaf: r.s.policy.Queue(k.app.Queue), gone: map[*Container]bool{}, masters: vs.widened}
	for _, standing := range r.s.preemptor.claims.heap {
		v.starting = append(v.starting, standing.item.starts...)
		for _, c := range standing.item.victims {
			v.gone[c] = true
		}
	}
	limited := vs.cause != forGuarantee || got.node.hold != nil || r.s.policy.Preemption.ByPriority.Enabled.Value
	for q := v.leaf; q.Parent != nil; q = q.Parent {
		limited = limited || v.over(v.heldIn(q, nil), k.size, v.capacities[q.Index].Maximum) != nil
	}
	if limited {
		return // scenarios cover those
	}
	r.seen["victims compared"]++
	if want, ok := v.on(got.node); !ok || !slices.Equal(want, got.victims) {
		r.fatalf("for %v on %s the victims are %v, and the naive scheduler's %v", k.size[:3], got.node.ID, containerIDs(got.victims), containerIDs(want))
	}
	for _, n := range v.nodes {
		if len(k.reservations) > 0 || vs.widened || n.reservation != nil || n.hold != nil || distance(k, n) > k.widest() {
			continue
		}
		if other, ok := v.on(n); ok && len(other) > 0 && slices.Compare(lost(other), lost(got.victims)) < 0 {
			r.fatalf("%v on %s cost less than %v on %s", containerIDs(other), n.ID, containerIDs(got.victims), got.node.ID)
		}
	}
}

var causeNames = []string{forGuarantee: "for a guarantee", forPriority: "by priority", forLent: "of lent capacity", forBalance: "for balance", withinLeaf: "within a leaf"}

func containerIDs(containers []*Container) (ids []string) {
	for _, c := range containers {
		ids = append(ids, c.ID.String())
	}
	return ids
}
