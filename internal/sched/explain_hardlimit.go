package sched

import (
	"fmt"

	"heddle/internal/resource"
)

func (x *explanation) hardLimit() string {
	if x.ask == nil {
		return x.masterUnderHardLimit(x.app.masterStoppedBy())
	}
	l := x.ask.entries[0].stoppedBy()
	if l.exceeds(&vector{}, &x.Size) != 0 {
		return x.largerThanHardLimit(l)
	}
	r := l.exceeds(&l.used, &x.Size).First()
	where, advice := x.useHardLimit(l, l.used, r)
	held := x.mostHeld(r)
	if ownMaster := x.app.mastersUnder(l); l.exceeds(&ownMaster, &x.Size) != 0 {
		held = " Its own ApplicationMaster leaves too little, so it can never start under this limit."
	} else if l.exceeds(&l.masters, &x.Size) != 0 {
		held = " ApplicationMasters alone leave too little, so one of those applications must end first."
	}
	return fmt.Sprintf("%s holds %s against a hard limit of %s in %s, and %s would pass it.%s %s",
		l.HardLimitScope, x.amount(l.used, r), x.amount(l.Most, r), where, x.subject(), held, advice)
}

func (a *App) mastersUnder(l *hardLimit) (held vector) {
	for _, ap := range a.partitions {
		if l.Covers(ap.leaf.partition.name) {
			held = held.Add(ap.masters)
		}
	}
	return held
}

func (x *explanation) largerThanHardLimit(l *hardLimit) string {
	r := l.exceeds(&vector{}, &x.Size).First()
	where, advice := x.useHardLimit(l, l.used, r)
	return fmt.Sprintf("%s is larger than the hard limit of %s in %s, which is %s. %s", x.subject(), l.HardLimitScope, where, x.amount(l.Most, r), advice)
}

func (x *explanation) masterUnderHardLimit(l *hardLimit) string {
	if l.exceeds(&vector{}, &x.Size) != 0 {
		return x.largerThanHardLimit(l)
	}
	limit := l.amLimit(x.queuePart)
	r := x.calc.Exceeds(&l.amUsed, &x.Size, &limit).First()
	where, advice := x.useHardLimit(l, l.amUsed, r)
	x.Limit[r] = limit[r]
	return fmt.Sprintf("the ApplicationMasters of %s hold %s, and may hold %s of its hard limit of %s in %s; %s. It starts when enough of them end. %s",
		l.HardLimitScope, x.amount(l.amUsed, r), x.amount(limit, r), x.amount(l.Most, r), where, x.masterOver(r, &limit), advice)
}

// useHardLimit records the limit's figures. It returns where the limit holds, and the advice to raise it.
func (x *explanation) useHardLimit(l *hardLimit, used vector, r int) (where, advice string) {
	x.Queue, x.Used = l.queue.Path, used
	x.Limit = l.shown()
	x.listHolders(holderScope{hardLimit: l, r: r})
	where = l.queue.Path
	if l.Partition != "" {
		where = fmt.Sprintf("%s (partition %s)", where, l.Partition)
	}
	return where, x.raise(l.Source, l.Text)
}

// shown is the limit, with all that the nodes have in the types that it leaves unlimited.
func (l *hardLimit) shown() (limit vector) {
	for _, p := range l.queue.s.partitions {
		if l.Covers(p.name) {
			limit = limit.Add(p.total)
		}
	}
	for r, most := range l.Most {
		if most != resource.Unlimited {
			limit[r] = most
		}
	}
	return limit
}

// holders are a group's users, or a user's applications.
func (l *hardLimit) holders() (holders []Holder) {
	held := map[string]vector{}
	for _, up := range l.users {
		if l.Group {
			held[up.user.name] = held[up.user.name].Add(up.used)
			continue
		}
		for _, a := range up.user.queue.leafApps {
			if used := (holderScope{queuePart: up.leaf, user: up.user}).heldBy(a); !used.IsZero() {
				held[a.ID.String()] = held[a.ID.String()].Add(used)
			}
		}
	}
	for name, used := range held {
		holders = append(holders, Holder{name, used})
	}
	return holders
}
