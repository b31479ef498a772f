package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/hadoop/zk"
	"heddle/internal/manager/record"
	"heddle/internal/manager/store"
)

// term implements store.Term. Each of its transactions passes three fences:
//
//   - Hadoop's own. Only the leader's password may make a child of the root, and a new leader changes it.
//   - The version of the epoch's node, which every new leader writes. This holds
//     even where a site's root ACL admits all its managers.
//   - The node that won the election must still exist.
type term struct {
	session *zk.Session
	lock    string
	// heldUntil is soon enough that ZooKeeper cannot have let the session expire.
	heldUntil atomic.Pointer[time.Time]
	life      context.Context
	end       context.CancelCauseFunc

	committing sync.Mutex
	*reading   // its State is nil once it is out of date

	sending                   sync.Mutex
	epochVersion, stepVersion int32
}

// requestMargin is the part of jute.maxbuffer that is left for the fences.
const requestMargin = 1 << 10

// begin fences the store, unless it is one that heddle must leave alone.
func begin(ctx context.Context, c *Config, s *zk.Session, lock string, fence zk.Auth) (*term, error) {
	r, err := read(ctx, c, s)
	if err == nil && c.Rehearse != nil {
		err = r.Unimported
	}
	if err != nil {
		return nil, err
	}
	if err := s.MakePath(ctx, r.root, c.ACL); err != nil {
		return nil, err
	}
	// The session may have been paused, and must not then take the fence from its successor.
	if err := s.Multi(ctx, zk.Check(lock, zk.AnyVersion)); err != nil {
		return nil, err
	}
	if err := s.SetACL(ctx, r.root, fencingACL(c, fence)); err != nil {
		return nil, err
	}
	if current, err := r.current(ctx, s); err != nil {
		return nil, err
	} else if !current {
		if r, err = read(ctx, c, s); err != nil {
			return nil, err
		}
	}
	t := &term{session: s, lock: lock, reading: r}
	t.life, t.end = context.WithCancelCause(context.Background())
	if err := t.open(ctx); err != nil {
		t.end(err)
		return nil, fmt.Errorf("%w: %w", store.ErrDeposed, err) // a leader that had been paused may have taken the fence back
	}
	return t, nil
}

func fencingACL(c *Config, fence zk.Auth) []zk.ACL {
	if c.RootACL != nil {
		return c.RootACL
	}
	acl := slices.Clone(c.ACL)
	for i := range acl {
		acl[i].Rights &^= zk.MayCreate | zk.MayDelete
	}
	return append(acl, zk.ACL{Scheme: fence.Scheme, ID: zk.DigestID(fence.Secret), Rights: zk.MayCreate | zk.MayDelete})
}

// open writes the epoch's node, which ends any earlier term, and stores the repairs.
func (t *term) open(ctx context.Context) error {
	for _, at := range []string{t.StorePath, t.root, t.PolicyPath} {
		if at != "" && t.tree[at] == nil {
			if err := t.session.MakePath(ctx, at, t.ACL); err != nil {
				return err
			}
			t.tree[at] = new(node)
		}
	}
	e := &edit{tree: t.tree, acl: t.ACL}
	t.prepare(e)
	epoch := t.tree[t.root+epochNode]
	t.epochVersion, t.stepVersion = epoch.stat.Version+1, t.tree[t.own+stepNode].stat.Version+1
	sent := time.Now()
	if err := t.session.Multi(ctx, append(e.open,
		zk.Set(t.root+epochNode, epoch.data, t.epochVersion-1), zk.Set(t.own+stepNode, nil, t.stepVersion-1))...); err != nil {
		return err
	}
	t.confirmed(sent)
	go t.keep()
	if state := t.State; len(state.repairs) > 0 {
		defer func() { t.State = state }()
		return t.Commit(ctx, state.repairs)
	}
	return nil
}

// confirmed notes that a quorum has accepted a request of the leader's that was sent then.
func (t *term) confirmed(sent time.Time) {
	t.heldUntil.Store(new(sent.Add(t.session.Timeout() * 3 / 4)))
}

// Held implements store.Store.
func (t *term) Held() bool {
	if time.Until(*t.heldUntil.Load()) <= 0 {
		t.end(errSilent)
	}
	return t.life.Err() == nil
}

var errSilent = errors.New("ZooKeeper has been silent for most of a session")

// Done implements store.Term.
func (t *term) Done() <-chan struct{} { return t.life.Done() }

// Close implements store.Store.
func (t *term) Close() error {
	t.end(errors.New("it has stepped down"))
	t.session.Close()
	return nil
}

// keep confirms the lead. Pings would not do: a server that is cut off from the others answers them.
func (t *term) keep() {
	for {
		select {
		case <-t.life.Done():
			return
		case <-t.session.Changes():
		case <-time.After(t.session.Timeout() / 10):
		}
		t.sending.Lock()
		if err := t.send(); err != nil && !errors.Is(err, zk.ErrLost) {
			t.end(err)
		}
		t.sending.Unlock()
	}
}

// send makes one try at a transaction.
func (t *term) send(ops ...zk.Op) error {
	ctx, cancel := context.WithDeadlineCause(t.life, *t.heldUntil.Load(), errSilent)
	defer cancel()
	sent := time.Now()
	err := t.session.Multi(ctx, append(ops, zk.Check(t.lock, zk.AnyVersion), zk.Check(t.root+epochNode, t.epochVersion))...)
	if err == nil {
		t.confirmed(sent)
	}
	return err
}

// Load implements store.Store.
func (t *term) Load(context.Context) (_ []store.Record, err error) {
	t.committing.Lock()
	defer t.committing.Unlock()
	if t.State == nil {
		if t.State, err = t.decode(t.labels); err != nil {
			return nil, err
		}
	}
	return t.Records, nil
}

// Commit implements store.Store. A batch that is too large for one request goes in
// several, and if one but the first fails, the term ends.
func (t *term) Commit(_ context.Context, writes []store.Write) error {
	t.committing.Lock()
	defer t.committing.Unlock()
	e := &edit{tree: t.tree, acl: t.ACL}
	err := t.encode(e, writes)
	var requests [][]zk.Op
	if err == nil {
		requests, err = fill(e.units, t.MaxBytes-requestMargin)
	}
	if err == nil {
		err = t.shareLabels(writes)
	}
	for i := 0; i < len(requests) && err == nil; i++ {
		if err = t.apply(requests[i]); err != nil && (i > 0 || !errors.Is(err, errDropped)) {
			t.end(err)
		}
	}
	if t.State = nil; !t.Held() {
		return fmt.Errorf("%w: %w", store.ErrDeposed, context.Cause(t.life))
	}
	if err != nil {
		e.undo()
	}
	return err
}

// fill puts units into as few requests as will hold them.
func fill(units [][]zk.Op, limit int) (requests [][]zk.Op, err error) {
	room := 0
	for _, unit := range units {
		size := zk.Size(unit...)
		if size > limit {
			return nil, fmt.Errorf("a change to the ZooKeeper node %s takes %d bytes, and the limit is %d; "+
				"raise jute.maxbuffer on the servers, and yarn.resourcemanager.zk-max-znode-size.bytes with it", unit[len(unit)-1].Node, size, limit)
		}
		if size > room {
			requests, room = append(requests, nil), limit
		}
		requests[len(requests)-1], room = append(requests[len(requests)-1], unit...), room-size
	}
	return requests, nil
}

// resends is how often a request may lose its connection before its size is suspected.
const resends = 3

var errDropped = errors.New("ZooKeeper drops the connection at this request; " +
	"yarn.resourcemanager.zk-max-znode-size.bytes may be above the servers' jute.maxbuffer")

// apply has a transaction applied once. It raises the step's version, so when a
// reply is lost, that version refuses the second try if the first got through.
func (t *term) apply(ops []zk.Op) error {
	t.sending.Lock()
	defer t.sending.Unlock()
	step, fence, epoch := t.own+stepNode, t.root+fenceNode, t.root+epochNode
	opening := []zk.Op{zk.Set(step, nil, t.stepVersion), zk.Create(fence, nil, t.ACL, zk.Persistent), zk.Delete(fence)}
	before, raises := t.epochVersion, count(ops, epoch)
	for try := 0; ; try++ {
		if try == resends {
			ops = nil // an empty step makes sure that no earlier try is applied later
		}
		t.epochVersion = before + count(ops, epoch)
		err := t.send(slices.Concat(opening, ops)...)
		failed, _ := errors.AsType[*zk.OpError](err)
		switch {
		case errors.Is(err, zk.ErrLost):
			continue
		case err == nil && try >= resends:
			err = errDropped
		case try > 0 && failed != nil && failed.Node == step && errors.Is(err, zk.ErrBadVersion):
			// After two empty steps, there is no telling whether it was the first of them.
			if try > resends {
				return zk.ErrLost
			}
			// An earlier try raised it, unless another leader did, which the fences tell.
			t.epochVersion = before + raises
			for err = zk.ErrLost; errors.Is(err, zk.ErrLost); {
				err = t.send()
			}
		case err != nil:
			return err
		}
		t.stepVersion++
		return err
	}
}

func count(ops []zk.Op, at string) (n int32) {
	for _, op := range ops {
		if op.Node == at {
			n++
		}
	}
	return n
}

// shareLabels goes before ZooKeeper's part, as Hadoop's store is the one that counts.
func (t *term) shareLabels(writes []store.Write) error {
	var next *record.Labels
	for _, w := range writes {
		if w.Kind == record.KindLabels && w.Value != nil {
			if next = new(record.Labels); w.Decode(next) != nil {
				return w.Damaged("it does not hold partitions")
			}
		}
	}
	if next == nil || t.LabelFolder == nil || reflect.DeepEqual(next, t.labels) || !t.Held() {
		return nil
	}
	if err := writeLabels(t.LabelFolder, next); err != nil {
		return fmt.Errorf("writing Hadoop's node labels: %w", err)
	}
	t.labels = next
	return nil
}
