package sched

import (
	"cmp"
	"fmt"
	"slices"
)

// crowd names those who hold a contended type r: the applications on a node,
// the leaves below a parent, or the applications of a leaf or of one user there.
type crowd struct {
	node  *Node
	share *share
	user  *user
	// masters counts only what is charged to the AM limits.
	masters bool
	r       int
}

// hold records the largest holders. A list is kept until anything changes, as
// thousands of applications may wait behind the same crowd.
func (x *story) hold(c crowd) {
	s := x.app.s
	holders, known := s.holders[c]
	if !known {
		holders = slices.DeleteFunc(c.all(), func(h Holder) bool { return h.Used[c.r] == 0 })
		slices.SortFunc(holders, func(a, b Holder) int {
			return cmp.Or(cmp.Compare(b.Used[c.r], a.Used[c.r]), cmp.Compare(a.Name, b.Name))
		})
		holders = slices.Clone(holders[:min(len(holders), maxHolders)])
		if s.holders == nil {
			s.holders = map[crowd][]Holder{}
		}
		s.holders[c] = holders
	}
	x.Holders = holders
}

// mostHeld names the largest holder of type r, in a sentence of its own.
func (x *story) mostHeld(r int) string {
	if len(x.Holders) == 0 {
		return ""
	}
	return fmt.Sprintf(" The most is held by %s (%s).", x.Holders[0].Name, x.amount(x.Holders[0].Used, r))
}

func (c crowd) all() (holders []Holder) {
	held := map[*App]vector{}
	switch {
	case c.node != nil:
		for _, container := range c.node.containers {
			held[container.App] = held[container.App].Add(container.Size)
		}
	case c.share.queue.Leaf:
		for _, a := range c.share.queue.residents {
			if used := c.heldBy(a); !used.IsZero() {
				held[a] = used
			}
		}
	default:
		for _, sh := range c.share.partition.shares {
			if sh.queue.Leaf && sh.below(c.share) {
				holders = append(holders, Holder{sh.queue.Path, sh.used})
			}
		}
	}
	for a, used := range held {
		holders = append(holders, Holder{a.ID.String(), used})
	}
	return holders
}

func (c crowd) heldBy(a *App) vector {
	i := slices.IndexFunc(a.holdings, func(h *holding) bool { return h.share == c.share })
	switch {
	case c.user != nil && a.user != c.user:
	case c.masters && a.active && a.masterPartition == c.share.partition:
		return a.masterSize
	case !c.masters && i >= 0:
		return a.holdings[i].Used()
	}
	return vector{}
}
