package fake

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
)

// A HeldPulse has every node beat as heddle's agent does: an interval after the last
// answer, or at once when a container has ended, and with the patience that the
// manager asks for. It outlasts restarts of the manager. Each call is written by itself.
type HeldPulse struct {
	// Answered counts heartbeats, and Registered the nodes that have registered again.
	Answered, Registered atomic.Int64

	members map[*Node]*member
	cancel  context.CancelFunc
	running sync.WaitGroup
	failure atomic.Pointer[error]
}

// A trunk is a connection that some nodes share. Its lock guards them too.
type trunk struct {
	sync.Mutex
	stream  *ipc.Stream // nil while the manager is away
	members []*member
	orders  orders
}

type member struct {
	*Node
	trunk *trunk
	call  int32 // its place in the trunk, and the id of its calls
	next  *time.Timer
	hold  time.Duration

	waiting, registering, silent bool
}

// retryPause is the longest that an agent waits between tries to reach a manager.
const retryPause = 500 * time.Millisecond

// KeepBeatingHeld starts the nodes' heartbeats over a stretch of time.
func (f *Cluster) KeepBeatingHeld(over time.Duration, connections int) *HeldPulse {
	ctx, cancel := context.WithCancel(context.Background())
	p, nodes := &HeldPulse{members: map[*Node]*member{}, cancel: cancel}, f.Nodes()
	for some := range slices.Chunk(nodes, (len(nodes)+connections-1)/connections) {
		t := &trunk{}
		for i, n := range some {
			m := &member{Node: n, trunk: t, call: int32(i)}
			m.next = time.AfterFunc(time.Hour, func() {
				t.Lock()
				defer t.Unlock()
				m.send()
			})
			t.members, p.members[n] = append(t.members, m), m
		}
		address := f.conf.Addrs(harness.TrackerAddress)[0]
		p.running.Go(func() {
			for spread := over; ctx.Err() == nil; spread = retryPause {
				if stream, err := ipc.Connect(ctx, address, yarnpb.TrackerProtocol, ipc.Login{User: operator()}); err == nil {
					p.serve(ctx, t, stream, spread)
				}
				time.Sleep(rand.N(retryPause))
			}
		})
	}
	return p
}

// Stop returns the first error of any node.
func (p *HeldPulse) Stop() error {
	p.cancel()
	p.running.Wait()
	return *cmp.Or(p.failure.Load(), new(error))
}

// Silence has nodes send one last heartbeat, so that they expire together.
func (p *HeldPulse) Silence(nodes []*Node) {
	for _, n := range nodes {
		m := p.members[n]
		m.trunk.Lock()
		m.waiting, m.hold = false, 0
		m.send()
		m.silent = true
		m.trunk.Unlock()
	}
}

// serve returns when the connection ends.
func (p *HeldPulse) serve(ctx context.Context, t *trunk, stream *ipc.Stream, spread time.Duration) {
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	t.Lock()
	t.stream = stream
	for _, m := range t.members {
		m.waiting = false
		m.next.Reset(rand.N(spread))
	}
	t.Unlock()
	for {
		answer, err := stream.Receive(1 << 20)
		t.Lock()
		if err != nil {
			t.stream = nil
			t.Unlock()
			return
		}
		if m := t.members[answer.ID]; !m.silent {
			if err := p.take(m, answer); err != nil {
				p.failure.CompareAndSwap(nil, new(fmt.Errorf("node %s: %w", m.ID, err)))
			}
		}
		t.Unlock()
	}
}

func (p *HeldPulse) take(m *member, answer ipc.Answer) error {
	if m.waiting = false; answer.Refusal != nil {
		return answer.Refusal
	}
	if m.registering {
		var response yarnpb.RegisterNodeManagerResponseProto
		if err := cmp.Or(proto.Unmarshal(answer.Message, &response), m.registered(&response)); err != nil {
			return err
		}
		p.Registered.Add(1)
		m.registering, m.hold = false, 0
		m.send()
		return nil
	}
	p.Answered.Add(1)
	o := &m.trunk.orders
	if err := o.read(answer.Message); err != nil {
		return err
	}
	if m.registering = o.action == yarnpb.NodeActionProto_RESYNC; m.registering {
		m.send()
		return nil
	}
	err := m.obey(o)
	if m.hold = o.hold; len(o.kill) > 0 {
		m.send()
	} else {
		m.next.Reset(o.interval)
	}
	return err
}

// send leaves a failure for the reader to find.
func (m *member) send() {
	if m.waiting || m.silent || m.trunk.stream == nil {
		return
	}
	w, method := wire.NewWriter(), "nodeHeartbeat"
	defer w.Free()
	if m.waiting = true; m.registering {
		method = "registerNodeManager"
		m.writeRegistration(w)
	} else {
		m.writeHeartbeat(w, float32(m.responseID%machineCores))
		w.Int(yarnpb.PatienceField, m.hold.Milliseconds())
	}
	_ = m.trunk.stream.Send(m.call, yarnpb.TrackerProtocol, method, w.Encoded())
}
