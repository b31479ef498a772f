package sched

import "slices"

// trial is several starts and ends of containers that are tried as one. Until
// it is committed or undone they show only in outlooks, so trying moves no
// order and wakes nothing. One trial is open at a time.
type trial struct {
	ends   []*Container
	starts []placement
}

// outlook is how what a queue, a user or a node has allocated is about to change.
type outlook struct {
	// claimed comes from the claims that stand, and tried from the open trial.
	claimed, tried vector
}

func claimed(o *outlook) *vector { return &o.claimed }
func tried(o *outlook) *vector   { return &o.tried }

// expect adds a container, or with a sign of -1 its end, to the claimed or the
// tried part of the outlooks of its node, user and queues.
func (ap *appPartition) expect(part func(*outlook) *vector, n *Node, size *vector, sign int) {
	delta := ap.app.s.change(size, sign)
	delta.addTo(part(&n.outlook))
	delta.addTo(part(&ap.userPart.outlook))
	for _, l := range ap.userPart.hardLimits {
		delta.addTo(part(&l.outlook))
	}
	for qp := ap.leaf; qp != nil; qp = qp.parent {
		delta.addTo(part(&qp.outlook))
	}
}

func (t *trial) end(c *Container) {
	t.ends, c.ending = append(t.ends, c), true
	c.appPart.expect(tried, c.Node, &c.Size, -1)
}

// keepUnless takes back the end at an index, unless needed then says otherwise.
// The order of the ends stays, as whether one may be taken depends on those before it.
func (t *trial) keepUnless(i int, needed func() bool) {
	c := t.ends[i]
	c.appPart.expect(tried, c.Node, &c.Size, +1)
	if needed() {
		c.appPart.expect(tried, c.Node, &c.Size, -1)
		return
	}
	t.ends, c.ending = slices.Delete(t.ends, i, i+1), false
}

func (t *trial) start(k *ask, n *Node) {
	t.starts = append(t.starts, placement{ask: k, node: n})
	k.appPart.expect(tried, n, &k.size, +1)
}

// undo leaves everything as it was, and returns what was tried.
func (t *trial) undo() trial {
	return trial{t.undoEnds(0), t.undoStarts()}
}

// undoEnds takes back, and returns, all ends after the first so many.
func (t *trial) undoEnds(kept int) []*Container {
	undone := slices.Clone(t.ends[kept:])
	for _, c := range undone {
		c.ending = false
		c.appPart.expect(tried, c.Node, &c.Size, +1)
	}
	t.ends = t.ends[:kept]
	return undone
}

func (t *trial) undoStarts() (undone []placement) {
	for _, pl := range t.starts {
		pl.ask.appPart.expect(tried, pl.node, &pl.ask.size, -1)
	}
	undone, t.starts = t.starts, nil
	return undone
}

// commit ends the containers and makes the grants.
func (t *trial) commit() {
	was := t.undo()
	for _, c := range was.ends {
		c.App.s.Release(c)
	}
	for _, pl := range was.starts {
		pl.ask.grantAhead(pl.node)
	}
}

// grantAhead grants on a node that has room, at the cost of any reservation in the way.
func (k *ask) grantAhead(n *Node) {
	if n.reservation != nil {
		n.reservation.drop()
	} else if len(k.reservations) > 0 {
		k.reservations[0].drop()
	}
	k.grant(n, false)
	k.appPart.userPart.dropReservationsOverHardLimits()
	for qp := k.appPart.leaf; qp.parent != nil; qp = qp.parent {
		if qp.exceeds(&k.size) != 0 && qp.ReservedContainers > 0 {
			n.partition.dropStrayReservations()
			return
		}
	}
}
