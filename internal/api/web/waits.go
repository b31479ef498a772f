package web

import (
	"slices"
	"time"

	"heddle/internal/api/service"
	"heddle/internal/manager/view"
)

// A waiter is one wait of an application.
type waiter struct {
	*view.Wait
	App *view.App
	// Since is when the application began to wait.
	Since time.Time
	// Unlisted is set if the visitor may not be told which application it is.
	Unlisted bool
}

// readWaiters counts every application's waits, since a queue waits for whoever looks at it.
// The applications that it returns are those that may be listed, oldest first.
func readWaiters(c *service.Call) ([]waiter, []*view.App, error) {
	apps, err := c.Loop.AppsFor(c.Caller, false)
	unlisted := func(app *view.App) bool { return app.Outline && c.ListViewableOnly }
	waiters := waitersOf(apps, unlisted)
	return waiters, slices.DeleteFunc(apps, unlisted), err
}

// waitersOf returns the longest wait first.
func waitersOf(apps []*view.App, unlisted func(*view.App) bool) []waiter {
	var waiters []waiter
	for _, app := range apps {
		for i := range app.Waits {
			// A wait's own time begins anew when its reason changes.
			since := app.Waits[0].Since
			if app.State == view.AppAccepted && app.Launched.IsZero() {
				since = app.Submitted
			}
			waiters = append(waiters, waiter{&app.Waits[i], app, since, unlisted(app)})
		}
	}
	slices.SortStableFunc(waiters, func(a, b waiter) int { return a.Since.Compare(b.Since) })
	return waiters
}

// Why is the wait's sentence, as far as the visitor may read it.
func (w waiter) Why() string {
	if w.App.Outline {
		return reasonName(w.Reason) + ". Only those who may view the application are told more."
	}
	return w.Message
}

// denied reports whether the scheduler holds resources back, and not just for a moment.
func (w waiter) denied() bool {
	switch w.Reason {
	case "turn", "recovery", view.WaitStore, view.WaitMasterLaunch, view.WaitMasterLocalize, view.WaitMasterRegisters:
		return false
	}
	return w.Reason != "locality" || w.Setting.Key == "" // a key sets only the short delay
}

// heldOfGuarantee is the largest part of its guarantee that a queue has allocated,
// among the types that an ask wants. It is at least 1 if the ask has no claim.
func heldOfGuarantee(p *view.QueuePartition, size view.Resources) (held float64, r int) {
	guaranteed := p.Binding(p.Guaranteed)
	for i := range guaranteed.Types {
		if size.Vector[i] == 0 || !guaranteed.Counts(i) {
			continue
		}
		if guaranteed.Vector[i] == 0 {
			return 1, i
		}
		if part := float64(p.Allocated.Vector[i]) / float64(guaranteed.Vector[i]); part > held {
			held, r = part, i
		}
	}
	return held, r
}

type leafIn struct{ path, partition string }

// A queueWait stands for all that wait in one leaf and partition.
type queueWait struct {
	// waiter is the longest wait, or if Starved the longest that the guarantee covers.
	waiter
	// Starved is set if the leaf is below its guarantee in all that the ask wants.
	Starved bool
	figures *view.QueuePartition
	// held and scarcest are from heldOfGuarantee.
	held     float64
	scarcest int
}

func queueWaits(queues []*view.Queue, waiters []waiter) map[leafIn]*queueWait {
	byPath, waits := queuesByPath(queues), map[leafIn]*queueWait{}
	for _, w := range waiters {
		at, q := leafIn{w.App.Queue, w.Partition}, byPath[w.App.Queue]
		if !w.denied() || q == nil || q.In(w.Partition) == nil {
			continue
		}
		next := queueWait{waiter: w, figures: q.In(w.Partition)}
		next.held, next.scarcest = heldOfGuarantee(next.figures, w.Size)
		// A guarantee gives no claim to what a hard limit forbids.
		next.Starved = next.held < 1 && w.Reason != "user-maximum" && w.Reason != "group-maximum"
		if known := waits[at]; known == nil || next.Starved && !known.Starved {
			waits[at] = &next
		}
	}
	return waits
}

func queuesByPath(queues []*view.Queue) map[string]*view.Queue {
	byPath := make(map[string]*view.Queue, len(queues))
	for _, q := range queues {
		byPath[q.Path] = q
	}
	return byPath
}
