package main

import (
	"syscall"
	"time"
)

// Costs are compared on a clock that moves by pace for each container, so that
// timed work, such as a round of preemption, weighs the same however quick the machine is.
const pace = 20 * time.Microsecond

func scalingRow(b *bench) (lines []line) {
	base := contendedCluster(b)
	apps, users, shapes, queues := base, base, base, base
	apps.waiting, users.users, shapes.shapes, queues.leaves = 10, 10*base.users, 10*base.shapes, 10*base.leaves
	before, window := newPaced(b, base), size(b, 3*time.Second, 10*time.Millisecond)
	before.cost(window)
	for _, grown := range []struct {
		what string
		contended
	}{{"waiting applications", apps}, {"users", users}, {"shapes", shapes}, {"queues", queues}} {
		after, l := newPaced(b, grown.contended), line{measure: "Contended, with ten times the " + grown.what + ": growth in CPU for each container", bound: 2}
		after.cost(window)
		for range 3 { // in turns, so that a machine whose speed drifts slows both alike
			l.heddle = append(l.heddle, after.cost(window)/before.cost(window))
		}
		b.must(after.scheduler.Check())
		lines = append(lines, l)
	}
	return lines
}

func newPaced(b *bench, w contended) *contendedAlone {
	s := newContendedAlone(b, w)
	start, filled := time.Now(), s.granted
	s.now = func() time.Time { return start.Add(time.Duration(s.granted-filled)*pace + time.Duration(s.turns)) }
	return s
}

// cost plays for a time on the paced clock, and returns the ns of CPU for each container, the garbage collector's included.
func (s *contendedAlone) cost(window time.Duration) float64 {
	used := func() float64 {
		var usage syscall.Rusage
		s.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return float64(usage.Utime.Nano() + usage.Stime.Nano())
	}
	cpu, granted := used(), s.granted
	for end := s.now().Add(window); s.now().Before(end); {
		s.turn()
	}
	return (used() - cpu) / float64(s.granted-granted)
}
