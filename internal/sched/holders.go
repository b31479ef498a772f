package sched

import (
	"cmp"
	"fmt"
	"slices"
)

// holderScope names those who hold a contended type r: the applications on a node,
// the leaves below a parent, the applications of a leaf or of one user there, or those under a hard limit.
type holderScope struct {
	node      *Node
	queuePart *queuePartition
	user      *user
	hardLimit *hardLimit
	// masters counts only what is charged to the AM limits.
	masters bool
	r       int
}

// listHolders records the largest holders. A list is kept until anything changes, as
// thousands of applications may wait behind the same holders.
func (x *explanation) listHolders(scope holderScope) {
	s := x.app.s
	holders, known := s.holders[scope]
	if !known {
		holders = slices.DeleteFunc(scope.all(), func(h Holder) bool { return h.Used[scope.r] == 0 })
		slices.SortFunc(holders, func(a, b Holder) int {
			return cmp.Or(cmp.Compare(b.Used[scope.r], a.Used[scope.r]), cmp.Compare(a.Name, b.Name))
		})
		holders = slices.Clone(holders[:min(len(holders), maxHolders)])
		if s.holders == nil {
			s.holders = map[holderScope][]Holder{}
		}
		s.holders[scope] = holders
	}
	x.Holders = holders
}

// mostHeld names the largest holder of type r, in a sentence of its own.
func (x *explanation) mostHeld(r int) string {
	if len(x.Holders) == 0 {
		return ""
	}
	return fmt.Sprintf(" The most is held by %s (%s).", x.Holders[0].Name, x.amount(x.Holders[0].Used, r))
}

func (scope holderScope) all() (holders []Holder) {
	held := map[*App]vector{}
	switch {
	case scope.hardLimit != nil:
		return scope.hardLimit.holders()
	case scope.node != nil:
		for _, container := range scope.node.containers {
			held[container.App] = held[container.App].Add(container.Size)
		}
	case scope.queuePart.queue.Leaf:
		for _, a := range scope.queuePart.queue.leafApps {
			if used := scope.heldBy(a); !used.IsZero() {
				held[a] = used
			}
		}
	default:
		for _, qp := range scope.queuePart.partition.queues {
			if qp.queue.Leaf && qp.below(scope.queuePart) {
				amount := qp.used
				if scope.queuePart.parent == nil {
					amount = qp.Allocated // what is reserved takes no room
				}
				holders = append(holders, Holder{qp.queue.Path, amount})
			}
		}
	}
	for a, used := range held {
		holders = append(holders, Holder{a.ID.String(), used})
	}
	return holders
}

func (scope holderScope) heldBy(a *App) vector {
	i := slices.IndexFunc(a.partitions, func(ap *appPartition) bool { return ap.leaf == scope.queuePart })
	switch {
	case scope.user != nil && a.user != scope.user:
	case scope.masters && a.active && a.masterPartition == scope.queuePart.partition:
		return a.masterSize
	case !scope.masters && i >= 0:
		return a.partitions[i].Used()
	}
	return vector{}
}
