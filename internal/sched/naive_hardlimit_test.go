package sched

import (
	"slices"
	"strings"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// naiveLimit is a hard limit of a queue.
type naiveLimit struct {
	policy.HardLimit
	queue *policy.Queue
}

func (nv *naive) hardLimits(a *App) (limits []naiveLimit) {
	for q := nv.policy.Queue(a.Queue); q != nil; q = q.Parent {
		for _, l := range q.HardLimitsOf(a.User, a.user.groups, nv.name) {
			limits = append(limits, naiveLimit{l, q})
		}
	}
	return limits
}

func (l naiveLimit) holds(a *App, partition string) bool {
	return under(a.Queue, l.queue) && l.Covers(partition) && pick(l.Group, slices.Contains(a.user.groups, l.Name), a.User == l.Name)
}

// heldUnder leaves out the room that one application's gang holds, unless that is nil.
func (nv *naive) heldUnder(l naiveLimit, butGangOf *App) (used, allocated, masters vector) {
	for _, a := range nv.apps {
		for _, c := range a.Containers() {
			size := pick(l.holds(a, c.Node.Partition), c.Size, vector{})
			allocated, masters = allocated.Add(size), masters.Add(pick(c.Master, size, vector{}))
		}
		for _, open := range a.open {
			k := open.item
			used = used.Add(k.size.Times(int64(pick(l.holds(a, k.partition.name), len(k.reservations), 0))))
		}
		for i := 0; a.gang != nil && a != butGangOf && i < len(a.gang.held); i++ {
			h := a.gang.held[i]
			used = used.Add(h.ask.size.Times(int64(pick(l.holds(a, h.node.Partition), h.count, 0))))
		}
	}
	return used.Add(allocated), allocated, masters
}

// stopped reports whether a hard limit keeps the ask from this partition.
func (nv *naive) stopped(k *ask) bool {
	return slices.ContainsFunc(nv.hardLimits(k.app), func(l naiveLimit) bool {
		used, _, masters := nv.heldUnder(l, nil)
		return nv.over(used, k.size, l.Most) != nil && (k.gang == nil || nv.over(masters, k.size, l.Most) == nil)
	})
}

// masterStopped reports whether a hard limit keeps a out, if those in let are active too.
func (nv *naive) masterStopped(a *App, let []*App) bool {
	share := min(max(nv.policy.Queue(a.Queue).In(nv.name).MaxAMPercent.Value, 0.5), 1)
	return len(a.Master) > 0 && slices.ContainsFunc(nv.hardLimits(a), func(l naiveLimit) bool {
		var masters vector
		for _, b := range nv.apps {
			masters = masters.Add(pick((b.active || slices.Contains(let, b)) && l.holds(b, b.masterPartition.name), b.masterSize, vector{}))
		}
		most := l.Most
		for r := 0; r <= resource.VCores && !masters.IsZero(); r++ {
			most[r] = int64(float64(most[r]) * share)
		}
		return nv.over(masters, a.masterSize, most) != nil
	})
}

func (nv *naive) gangOverHardLimit(a *App, gang []*ask) bool {
	here := slices.ContainsFunc(gang, func(k *ask) bool { return k.partition.name == nv.name })
	return here && slices.ContainsFunc(nv.hardLimits(a), func(l naiveLimit) bool {
		var total vector
		for _, k := range gang {
			total = total.Add(pick(l.Covers(k.partition.name), k.size, vector{}))
		}
		used, _, _ := nv.heldUnder(l, a)
		return nv.over(used, total, l.Most) != nil
	})
}

// checkHardLimits checks that nothing that a call of Schedule started or grew, by whatever path, passed one.
func (r *run) checkHardLimits() {
	for _, c := range slices.Concat(r.s.decisions.Granted, r.s.decisions.Grown) {
		nv := newNaive(r.s, c.Node.partition)
		for _, l := range nv.hardLimits(c.App) {
			_, allocated, _ := nv.heldUnder(l, nil)
			// An increase is judged only in the types that it adds to.
			if grown := slices.Contains(r.s.decisions.Grown, c); !grown && c.appPart != nil && nv.over(allocated.Sub(c.Size), c.Size, l.Most) != nil {
				r.fatalf("%s takes %s past %s", c.ID, l.HardLimitScope, l.Source.Key)
			}
		}
	}
}

func (w *world) hardLimitKeys(keys map[string]string) {
	for range 6 {
		key := []string{oneOf(w, "root", "root.p", "root.a", "root.b", "root.p.c", "root.auto"), oneOf(w, "", "", "accessible-node-labels.gpu."),
			oneOf(w, "user-maximum.*", "user-maximum.ann", "group-maximum.*", "group-maximum.interns")}
		keys[key[0]+"."+strings.Join(key[1:], "")] = oneOf(w, "[memory=3Gi]", "[memory=8Gi]", "[memory=20Gi,vcores=6]", pick(w.gpus, "[yarn.io/gpu=1]", "[memory=12Gi]"))
	}
}

func (w *world) groups() []string {
	return oneOf(w, nil, []string{"interns"}, []string{"staff", "interns"}, []string{"staff"})
}

func (w *world) regroup() {
	w.withApp("regroup", func(a *App) { w.s.SetGroups(a, w.groups()) })
}
