package zookeeper

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"heddle/internal/hadoop/zk"
)

// node is a copy of one of ZooKeeper's. A nil node is an absent one.
type node struct {
	data     []byte
	stat     zk.Stat // as it was read
	children map[string]bool
}

func (n *node) content() []byte {
	if n == nil {
		return nil
	}
	return n.data
}

func (n *node) names() []string {
	if n == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(n.children))
}

// tree is a copy of some subtrees, by path. Only the leader writes to them, so its copy stays true.
type tree map[string]*node

// readers is how many reads are in flight. Hadoop has one, which is why its recovery is slow.
const readers = 256

// readTree copies the subtrees at these paths, one level at a time.
func readTree(ctx context.Context, s *zk.Session, level ...string) (tree, error) {
	t := tree{}
	for len(level) > 0 {
		nodes, below := make([]*node, len(level)), make([][]string, len(level))
		group, ctx := errgroup.WithContext(ctx)
		for first := range min(readers, len(level)) {
			group.Go(func() (err error) {
				for i := first; i < len(level) && err == nil; i += readers {
					nodes[i], below[i], err = readNode(ctx, s, level[i])
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		for i, at := range level {
			t.set(at, nodes[i])
		}
		level = slices.Concat(below...)
	}
	return t, nil
}

func readNode(ctx context.Context, s *zk.Session, at string) (n *node, children []string, err error) {
	n = new(node)
	if n.data, n.stat, err = s.Get(ctx, at, false); err == nil && n.stat.Children > 0 {
		children, err = s.Children(ctx, at, false)
	}
	if errors.Is(err, zk.ErrNoNode) {
		return nil, nil, nil
	}
	for i, name := range children {
		children[i] = at + "/" + name
	}
	return n, children, err
}

// set adds, replaces or, with nil, removes one node.
func (t tree) set(at string, n *node) {
	parent, name := t[path.Dir(at)], path.Base(at)
	if n == nil {
		delete(t, at)
		if parent != nil {
			delete(parent.children, name)
		}
		return
	}
	t[at] = n
	if parent != nil {
		if parent.children == nil {
			parent.children = map[string]bool{}
		}
		parent.children[name] = true
	}
}

// edit changes a tree, and gathers the steps that do the same in ZooKeeper.
type edit struct {
	tree tree
	acl  []zk.ACL
	// units are in order. Each must go in one transaction.
	units [][]zk.Op
	open  []zk.Op
	undos []func()
}

func (e *edit) step(op zk.Op, n *node) {
	at, was := op.Node, e.tree[op.Node]
	e.open, e.undos = append(e.open, op), append(e.undos, func() { e.tree.set(at, was) })
	e.tree.set(at, n)
}

// put sets a node's data, and creates whatever is missing above it.
func (e *edit) put(at string, data []byte) {
	switch was := e.tree[at]; {
	case was == nil:
		e.ensure(path.Dir(at))
		e.step(zk.Create(at, data, e.acl, zk.Persistent), &node{data: data})
	case !bytes.Equal(was.data, data):
		e.step(zk.Set(at, data, zk.AnyVersion), &node{data: data, children: was.children})
	}
}

func (e *edit) ensure(at string) {
	if e.tree[at] == nil {
		e.put(at, nil)
	}
}

func (e *edit) remove(at string) {
	if n := e.tree[at]; n != nil {
		for _, name := range n.names() {
			e.remove(at + "/" + name)
		}
		e.step(zk.Delete(at), nil)
	}
}

// cut lets the steps so far go in another transaction than those that follow.
func (e *edit) cut() {
	if len(e.open) > 0 {
		e.units, e.open = append(e.units, e.open), nil
	}
}

func (e *edit) undo() {
	for _, undo := range slices.Backward(e.undos) {
		undo()
	}
}
