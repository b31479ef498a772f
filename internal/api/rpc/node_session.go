package rpc

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
)

// A heartbeat lists every live container, and nearly all are as they were a
// second ago. Decoding them would cost a large cluster whole cores, so the list,
// and failing that each status, is recognised by the hash of its bytes.

var statusSeed = maphash.MakeSeed()

// nodeSession remembers the live containers of a node's last heartbeat.
type nodeSession struct {
	mu   sync.Mutex
	node string
	live []liveContainer // in order of hash
	// listed is the hash of the whole list, or 0 if it had a container that has ended,
	// which the node repeats until it is told to forget it.
	listed uint64
	// heard is when, in Unix seconds.
	heard atomic.Int64
}

type liveContainer struct {
	hash uint64 // of its status
	id   yarnid.Container
}

func (s *nodeSession) remember(live []liveContainer) {
	slices.SortFunc(live, func(a, b liveContainer) int { return cmp.Compare(a.hash, b.hash) })
	s.live = append(s.live[:0], slices.Compact(live)...)
}

func findHash(live []liveContainer, hash uint64) (at int, found bool) {
	return slices.BinarySearchFunc(live, hash, func(c liveContainer, hash uint64) int { return cmp.Compare(c.hash, hash) })
}

type sendHeartbeat func(*manager.Heartbeat) (manager.NodeOrders, error)

// forward adds to a heartbeat's news what has changed among the containers, and
// sends it. The session moves on only once the manager has taken that in.
func (s *nodeSession) forward(r *heartbeatRequest, send sendHeartbeat) (manager.NodeOrders, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard.Store(time.Now().Unix())
	r.news.Node = s.node
	listed := maphash.Bytes(statusSeed, r.statuses)
	if listed == s.listed {
		return send(&r.news)
	}
	c, _ := comparisons.Get().(*comparison)
	defer comparisons.Put(c)
	if c.run(s.live, r); r.err != nil {
		return manager.NodeOrders{}, fmt.Errorf("a container's status cannot be read: %w", r.err)
	}
	orders, err := send(&r.news)
	if err == nil && orders.Action == manager.NodeNormal {
		s.remember(c.live)
		if s.listed = listed; len(r.news.Finished) > 0 {
			s.listed = 0
		}
	}
	return orders, err
}

// A comparison finds how a heartbeat's containers differ from the last one's.
type comparison struct {
	live    []liveContainer    // now
	same    []bool             // for each of those before
	changed []yarnid.Container // those with a new status
}

var comparisons = sync.Pool{New: func() any { return new(comparison) }}

// run fills in the Started and Finished of r's news.
func (c *comparison) run(before []liveContainer, r *heartbeatRequest) {
	c.live, c.same, c.changed = reused(c.live), append(c.same[:0], make([]bool, len(before))...), reused(c.changed)
	for field := wire.NewReader(r.statuses, &r.err); field.Next(); {
		if field.Number != containerStatusField {
			continue
		}
		hash := maphash.Bytes(statusSeed, field.Bytes())
		if at, known := findHash(before, hash); known {
			c.same[at] = true
			continue
		}
		status := readContainerStatus(field.Message())
		r.news.Measures = r.news.Measures || status.measures
		if status.measures && status.complete {
			r.news.Measured = append(r.news.Measured, manager.Measurement{ID: status.id, RealUse: status.use})
		}
		if c.changed = append(c.changed, status.id); status.complete {
			r.news.Finished = append(r.news.Finished, manager.ContainerExit{ID: status.id, Status: status.exit, Diagnostics: status.diagnostics})
		} else {
			c.live = append(c.live, liveContainer{hash, status.id})
			if _, registered := findHash(before, maphash.Comparable(statusSeed, status.id)); !registered || status.localizing {
				r.news.Started = append(r.news.Started, manager.StartedContainer{ID: status.id, Localizing: status.localizing})
			}
		}
	}
	slices.SortFunc(c.changed, yarnid.Container.Compare)
	for i, old := range before {
		if c.same[i] {
			c.live = append(c.live, old)
		} else if _, listed := slices.BinarySearchFunc(c.changed, old.id, yarnid.Container.Compare); !listed {
			r.news.Finished = append(r.news.Finished, manager.ContainerExit{
				ID: old.id, Status: manager.ExitAborted, Diagnostics: "The container was running, but its node " + r.news.Node + " no longer reports it",
			})
		}
	}
}

// nodeSessions holds a session for each registered node.
type nodeSessions struct {
	mu     sync.RWMutex
	byNode map[string]*nodeSession // by "host:port"
	swept  time.Time
}

// abandonedAfter is the silence after which a session is dropped. Should its
// node still be there, it is only asked to register again.
const abandonedAfter = time.Hour

func (n *nodeSessions) open(node string, running []manager.RunningContainer, now time.Time) {
	s := &nodeSession{node: node}
	s.remember(each(running, func(c manager.RunningContainer) liveContainer {
		return liveContainer{maphash.Comparable(statusSeed, c.ID), c.ID} // no status has this hash, so the first is decoded
	}))
	s.heard.Store(now.Unix())

	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byNode == nil {
		n.byNode = map[string]*nodeSession{}
	}
	n.byNode[node] = s
	if longAgo := now.Add(-abandonedAfter); n.swept.Before(longAgo) {
		n.swept = now
		maps.DeleteFunc(n.byNode, func(_ string, s *nodeSession) bool { return s.heard.Load() < longAgo.Unix() })
	}
}

// forward passes a heartbeat through its node's session.
func (n *nodeSessions) forward(r *heartbeatRequest, send sendHeartbeat) (manager.NodeOrders, error) {
	n.mu.RLock()
	s := n.byNode[string(r.node)]
	n.mu.RUnlock()
	if s == nil {
		return manager.NodeOrders{Action: manager.NodeResync, Message: string(r.node) + " has not registered with this manager"}, nil
	}
	return s.forward(r, send)
}

func (n *nodeSessions) close(node string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.byNode, node)
}
