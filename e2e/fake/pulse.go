package fake

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
)

// A Pulse has every node beat at a steady rate. It is one goroutine, which sends
// heartbeats ahead and collects their answers in the same order. That costs half of
// what a goroutine for each call would, and leaves the cores to the manager.
type Pulse struct {
	// Answered counts heartbeats.
	Answered atomic.Int64
	// Behind is the longest that one was sent after it was due. Read it after Stop.
	Behind time.Duration

	nodes    []*Node
	streams  []*ipc.Stream
	orders   orders
	stopping atomic.Bool
	ended    chan error
}

const (
	unanswered   = 512                   // the most heartbeats that are under way at once
	collectAfter = 20 * time.Millisecond // by when an answer has nearly always come
)

// KeepBeating has the nodes beat once every interval, spread evenly over it. If there
// are fewer connections than nodes, those that share one beat far apart, so that the
// manager still reads each heartbeat by itself. The manager must stay up.
func (f *Cluster) KeepBeating(interval time.Duration, connections int) *Pulse {
	f.t.Helper()
	p := &Pulse{nodes: f.Nodes(), ended: make(chan error, 1)}
	address := f.conf.Addrs(harness.TrackerAddress)[0]
	for range min(connections, len(p.nodes)) {
		socket, err := dialUnwatched(address)
		f.must(err)
		stream, err := ipc.Open(socket, address, yarnpb.TrackerProtocol, ipc.Login{User: operator()})
		f.must(err)
		p.streams = append(p.streams, stream)
	}
	go func() { p.ended <- p.run(interval) }()
	return p
}

// Stop waits for the heartbeats under way, and returns the error that ended the beating, if any.
func (p *Pulse) Stop() error {
	p.stopping.Store(true)
	err := <-p.ended
	for _, stream := range p.streams {
		err = cmp.Or(err, stream.Close())
	}
	return err
}

func (p *Pulse) run(interval time.Duration) (err error) {
	ahead := min(unanswered, len(p.streams)/2+1) // never two on one connection
	start, sent, answered := time.Now(), 0, 0
	due := func(beat int) time.Duration { return interval * time.Duration(beat) / time.Duration(len(p.nodes)) }
	for err == nil && !p.stopping.Load() {
		switch now := time.Since(start); {
		case due(sent) <= now && sent-answered < ahead:
			err, p.Behind = p.send(sent), max(p.Behind, now-due(sent))
			sent++
		case sent-answered >= ahead || answered < sent && due(answered)+collectAfter <= now:
			err = p.receive(answered)
			answered++
		default:
			time.Sleep(due(sent) - now)
		}
	}
	for ; err == nil && answered < sent; answered++ {
		err = p.receive(answered)
	}
	return err
}

func (p *Pulse) send(beat int) error {
	n := p.nodes[beat%len(p.nodes)]
	w := wire.NewWriter()
	defer w.Free()
	n.beating.Lock()
	defer n.beating.Unlock()
	n.writeHeartbeat(w, float32(n.responseID%machineCores)) // as on a real node, the load keeps changing
	return p.streams[beat%len(p.streams)].Send(int32(beat), yarnpb.TrackerProtocol, "nodeHeartbeat", w.Encoded())
}

func (p *Pulse) receive(beat int) error {
	n := p.nodes[beat%len(p.nodes)]
	answer, err := p.streams[beat%len(p.streams)].Receive(1 << 20)
	o := &p.orders
	if err = cmp.Or(err, answer.Refusal, o.read(answer.Message)); err != nil {
		return fmt.Errorf("the heartbeat of %s: %w", n.ID, err)
	}
	if answer.ID != int32(beat) {
		return fmt.Errorf("heartbeat %d got the answer to %d", beat, answer.ID)
	}
	p.Answered.Add(1)
	n.beating.Lock()
	defer n.beating.Unlock()
	return n.obey(o)
}
