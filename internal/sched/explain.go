package sched

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// The most asks and holders that an explanation names.
const (
	maxWaits   = 20
	maxHolders = 5
)

// Explain says why each of the application's asks waits, most urgent first.
// Asks of one size and partition that wait for one reason share a Wait. It
// goes by the limits in force, and changes no decision.
func (s *Scheduler) Explain(a *App) (waits []Wait) {
	switch {
	case !a.running:
		return nil
	case !a.active:
		x := a.newExplanation(a.diagnose(), a.queue.in(a.masterPartition), &a.masterSize, 1)
		return []Wait{x.finish()}
	}
	for _, k := range a.allAsks() {
		if k.count == 0 {
			continue
		}
		reason, at := k.diagnose()
		i := slices.IndexFunc(waits, func(w Wait) bool {
			return w.Reason == reason && (reason == Gang || w.Size == k.size && w.Partition == k.partition.name)
		})
		if i >= 0 {
			waits[i].Containers += k.count
		} else if len(waits) < maxWaits {
			x := a.newExplanation(reason, at, &k.size, k.count)
			x.ask = k
			waits = append(waits, x.finish())
		}
	}
	return waits
}

// explanation turns a reason into numbers and a sentence.
type explanation struct {
	Wait
	app *App
	ask *ask // nil while the application is not active
	// queuePart is the one whose limit binds.
	queuePart *queuePartition
	p         *partition
	calc      *resource.Calculator
}

func (a *App) newExplanation(reason Reason, at *queuePartition, size *vector, count int) *explanation {
	since := a.s.now
	if a.reason == reason {
		since = a.since
	}
	return &explanation{
		Wait: Wait{Reason: reason, Since: a.s.timeOf(since), Queue: at.queue.Path, Partition: at.partition.name, Containers: count, Size: *size},
		app:  a, queuePart: at, p: at.partition, calc: &at.partition.calc,
	}
}

var sentences = [NumReasons]func(*explanation) string{
	Paused: (*explanation).paused, ParallelApps: (*explanation).parallelApps, NoNodes: (*explanation).noNodes,
	TooLarge: (*explanation).tooLarge, AMLimit: (*explanation).amLimit, UserAMLimit: (*explanation).userAMLimit,
	Reserved: (*explanation).reserved, NoRoom: (*explanation).noRoom, QueueMaximum: (*explanation).queueMaximum,
	UserLimit: (*explanation).userLimit, Locality: (*explanation).locality, Blacklist: (*explanation).blacklist,
	UserMaximum: (*explanation).hardLimit, GroupMaximum: (*explanation).hardLimit,
	Behind: (*explanation).behind, Gang: (*explanation).gang, Turn: (*explanation).turn,
}

func (x *explanation) finish() Wait {
	x.Message = "Waiting: " + sentences[x.Reason](x)
	return x.Wait
}

func (x *explanation) amount(v vector, r int) string { return x.app.s.types()[r].Format(v[r]) }

// subject names what waits.
func (x *explanation) subject() string {
	size := x.app.s.types().Format(x.Size)
	switch {
	case x.ask == nil || x.ask.master:
		return "the ApplicationMaster (" + size + ")"
	case x.ask.grows != nil:
		return fmt.Sprintf("the increase of %s (by %s)", x.ask.grows.ID, size)
	}
	return "a container (" + size + ")"
}

// where names a queue, and its partition unless that is the default one.
func (x *explanation) where() string {
	if x.Partition == "" {
		return x.Queue
	}
	return fmt.Sprintf("%s (partition %s)", x.Queue, x.Partition)
}

func (p *partition) String() string {
	if p.name == "" {
		return "the default partition"
	}
	return "partition " + p.name
}

// raise records the key that sets the limit, and returns the advice to raise it.
func (x *explanation) raise(source policy.Source, value any) string {
	x.Source, x.Value = source, fmt.Sprint(value)
	return fmt.Sprintf("To allow more, raise %s (now %s).", source.ShortKey(), x.Value)
}

func (x *explanation) paused() string {
	s := x.app.s
	return fmt.Sprintf("the manager has restarted, and gives nodes %s more to report what they run.",
		time.Duration(s.pausedUntil-s.now).Round(100*time.Millisecond))
}

func (x *explanation) turn() string { return "no limit stops it now; it is about to be scheduled." }

func (x *explanation) parallelApps() string {
	a := x.app
	q, limit, _ := a.parallelLimit()
	who, running := "user "+a.User, a.s.runnable[a.User]
	if q != nil {
		who, running, x.Queue = q.Path, q.runnable, q.Path
	}
	return fmt.Sprintf("%s already runs %s, against a limit of %d at once. %s",
		who, plural(running, "application"), limit.Value, x.raise(limit.Source, limit.Value))
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func (x *explanation) noNodes() string {
	if n := len(x.p.nodes); n > 0 {
		return fmt.Sprintf("%s has %s, and none is usable. Fix one, or add another.", x.p, plural(n, "node"))
	}
	return fmt.Sprintf("%s has no nodes in service. Add one, fix one that heddle nodes shows as unhealthy or lost, or ask for another partition.", x.p)
}

func (x *explanation) tooLarge() string {
	x.Limit = x.p.nodeSizes.largest()
	lack := "none has all of that"
	if short := x.calc.Short(&x.Size, &x.Limit); short != 0 {
		lack = "the largest has " + x.amount(x.Limit, short.First())
	}
	return fmt.Sprintf("no node of %s could hold %s even when empty: %s. %s",
		x.p, x.subject(), lack, x.elsewhereOr("Ask for less, or add a larger node."))
}

// elsewhereOr advises another partition, if the queue may run the container in one.
func (x *explanation) elsewhereOr(advice string) string {
	q := x.app.s.policy.Queue(x.app.Queue)
	for _, p := range x.app.s.partitions {
		if q.CanAccess(p.name) && p.couldHold(&x.Size) && p.calc.Fits(&x.Size, &p.currentCapacities()[q.Index].Maximum) {
			return fmt.Sprintf("Ask for %s, which has such nodes.", p)
		}
	}
	return advice
}

func (x *explanation) reserved() string {
	n := x.ask.reservations[0].node
	x.Used, x.Limit = n.Usage().Allocated, n.Total
	r := x.calc.Short(&x.Size, &n.free).FirstOrMemory()
	x.listHolders(holderScope{node: n, r: r})
	return fmt.Sprintf("node %s is reserved for %s, and has %s free so far.%s It starts when containers end there, or another node has room.%s",
		n.ID, x.subject(), x.amount(n.free.Beyond(vector{}), r), x.mostHeld(r), x.preemption())
}

func (x *explanation) noRoom() string {
	if x.ask.grows != nil {
		n := x.ask.grows.Node
		x.Used, x.Limit = n.Usage().Allocated, n.Total
		r := x.calc.Short(&x.Size, &n.free).FirstOrMemory()
		x.listHolders(holderScope{node: n, r: r})
		return fmt.Sprintf("node %s has no room for %s, or is held for others.%s It grows when containers end there.", n.ID, x.subject(), x.mostHeld(r))
	}
	most := x.p.free.most()
	x.Used, x.Limit = x.p.root.Allocated, x.p.total
	short := x.calc.Short(&x.Size, &most)
	r := short.FirstOrMemory()
	x.listHolders(holderScope{queuePart: x.p.root, r: r})
	if len(x.Holders) == 1 && x.Holders[0].Name == x.Queue {
		x.listHolders(holderScope{queuePart: x.queuePart, r: r})
	}
	detail := "none has all of that free"
	if short != 0 {
		detail = "the most that one has free is " + x.amount(most, r)
	}
	if n := len(x.p.reservations); n > 0 {
		detail += ", leaving out " + plural(n, "reserved node")
	}
	if g := x.p.holder; g != nil {
		detail += fmt.Sprintf(", leaving out what is kept for the gang of %s", g.app.ID)
	}
	return fmt.Sprintf("no node of %s has room for %s: %s.%s It starts when containers end or nodes are added.%s",
		x.p, x.subject(), detail, x.mostHeld(r), x.preemption())
}

func (x *explanation) locality() string {
	k := x.ask
	places, _ := k.filter().places()
	slices.Sort(places)
	if len(places) == 0 {
		places = slices.Sorted(maps.Keys(k.racks))
	}
	if !k.delay.queued() {
		return fmt.Sprintf("%s may run only on %s, where no node has room for it. To use other nodes, ask with relaxLocality.", x.subject(), some(places))
	}
	s := x.app.s
	delay := s.policy.Locality.NodeDelay
	x.Source, x.Value = delay.Source, fmt.Sprint(delay.Value)
	return fmt.Sprintf("%s prefers %s, where no node has room for it. It looks further in %s; to shorten that, lower %s (now %d).",
		x.subject(), some(places), time.Duration(max(k.delay.rank[0]-s.now, 0)).Round(time.Millisecond), delay.Source.ShortKey(), delay.Value)
}

// some lists the first few names.
func some(names []string) string {
	switch {
	case len(names) == 0:
		return "the hosts and racks that it names (none)"
	case len(names) > maxHolders:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxHolders], ", "), len(names)-maxHolders)
	}
	return strings.Join(names, ", ")
}

func (x *explanation) blacklist() string {
	return fmt.Sprintf("the only nodes with room for %s are on the application's blacklist (%s). It starts when another has room, or one comes off the list.",
		x.subject(), some(x.app.blacklist.sorted()))
}
