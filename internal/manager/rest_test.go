package manager

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// quietWorld has one node, which rests for 10 s, and a master with two running containers.
type quietWorld struct {
	*world
	t              *testing.T
	attempt        yarnid.Attempt
	containers     []yarnid.Container
	nodeID, callID int32
}

func (*quietWorld) Answer(NodeOrders) {}

func newQuietWorld(t *testing.T) *quietWorld {
	w := &quietWorld{world: newWorld("root.queues=default", "root.default.capacity=100"), t: t}
	w.start.Settings.QuietRate = 0.1
	w.must(w.restart())
	w.RegisterNode(&NodeRegistration{Host: "n", Port: 1, Total: resource.Of(8192, 8)})
	id, _ := w.NewApplication()
	w.Submit(admin, Submission{ID: id, Queue: "default", Unmanaged: true}, w.must)
	w.settle(nil)
	w.attempt = id.Attempt(1)
	_, err := w.RegisterMaster(Registration{Attempt: w.attempt})
	w.must(err)
	var started []StartedContainer
	for _, g := range w.allocate(2).Granted {
		w.containers, started = append(w.containers, g.ID), append(started, StartedContainer{ID: g.ID})
	}
	w.beat(Heartbeat{Started: started})
	w.pass(time.Minute, w.turn)
	return w
}

func (w *quietWorld) must(err error) {
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *quietWorld) allocate(count int, release ...yarnid.Container) *Allocation {
	a, err := w.Allocate(&Allocate{Attempt: w.attempt, ResponseID: w.callID, Release: release, Asks: []sched.Ask{{Size: resource.Of(1024, 1), Count: count}}})
	w.must(err)
	w.callID = a.ResponseID
	w.turn()
	return a
}

func (w *quietWorld) beat(h Heartbeat) NodeOrders {
	h.Node, h.ResponseID, w.effects = "n:1", w.nodeID, nil
	orders := w.Heartbeat(&h)
	if w.turn(); !orders.Held {
		w.nodeID = orders.ResponseID
	}
	return orders
}

func (w *quietWorld) hold(h Heartbeat) {
	w.t.Helper()
	if h.Holder, h.Patience = w, time.Minute; !w.beat(h).Held {
		w.t.Fatal("the heartbeat was not held")
	}
}

// sent returns the answers and stops since the last heartbeat.
func (w *quietWorld) sent() (answers []NodeOrders, stops []Stop) {
	for _, e := range w.effects {
		for _, a := range e.Answers {
			answers = append(answers, a.Orders)
		}
		stops = append(stops, e.Stops...)
	}
	return answers, stops
}

func (w *quietWorld) answer() NodeOrders {
	w.t.Helper()
	answers, stops := w.sent()
	if len(answers) != 1 || len(stops) > 0 {
		w.t.Fatalf("the node was sent %+v and %+v", answers, stops)
	}
	return answers[0]
}

func TestAHeldHeartbeatIsAnsweredWhenItsRestEnds(t *testing.T) {
	w := newQuietWorld(t)
	w.hold(Heartbeat{})
	w.pass(9*time.Second-1, w.turn)
	if answers, _ := w.sent(); len(answers) > 0 {
		t.Fatalf("it was answered early, with %+v", answers)
	}
	w.pass(1, w.turn)
	if o := w.answer(); o.ResponseID != w.nodeID+1 || o.Interval != time.Second || o.Hold != 9*time.Second {
		t.Errorf("the answer is %+v", o)
	}
}

func TestAnOrderAnswersAHeldHeartbeatAtOnce(t *testing.T) {
	for name, order := range map[string]func(*quietWorld) bool{
		"release": func(w *quietWorld) bool {
			w.allocate(0, w.containers...)
			return slices.Equal(w.answer().Kill, w.containers)
		},
		"release of a container that the node has yet to list": func(w *quietWorld) bool {
			id := w.allocate(1).Granted[0].ID
			w.allocate(0, id)
			return slices.Equal(w.answer().Kill, []yarnid.Container{id})
		},
		"signal": func(w *quietWorld) bool {
			w.must(w.Signal(admin, Signal{w.containers[0], "GRACEFUL_SHUTDOWN"}))
			w.turn()
			return len(w.answer().Signals) == 1
		},
		"resize": func(w *quietWorld) bool {
			w.must(w.ResizeNodes(admin, map[string]resource.Vector{"n:1": resource.Of(4096, 4)}))
			w.turn()
			return w.answer().Total != nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newQuietWorld(t)
			if w.hold(Heartbeat{}); !order(w) {
				t.Errorf("the answer is %+v", w.answer())
			}
		})
	}
}

func TestNewsThatCrossesAnAnswerLosesNeither(t *testing.T) {
	w := newQuietWorld(t)
	w.hold(Heartbeat{})
	w.allocate(0, w.containers[0])
	again := w.beat(Heartbeat{Holder: w, Finished: []ContainerExit{{ID: w.containers[1], Status: 7}}})
	if !slices.Equal(again.Kill, w.containers[:1]) {
		t.Errorf("the answer is %+v", again)
	}
	if ended := w.allocate(0).Completed; len(ended) != 1 || ended[0].Status != 7 {
		t.Errorf("the master heard of %+v", ended)
	}
}

func TestANodeThatCannotWaitSleepsAndIsCalledForAKill(t *testing.T) {
	w := newQuietWorld(t)
	if o := w.beat(Heartbeat{}); o.Interval != 10*time.Second {
		t.Fatalf("the answer is %+v", o)
	}
	w.allocate(0, w.containers[0])
	if _, stops := w.sent(); !slices.Equal(stops, []Stop{{w.containers[0], "n:1", admin.User}}) {
		t.Errorf("the stops are %+v", stops)
	}
	if o := w.beat(Heartbeat{}); o.Interval != time.Second || len(o.Kill) != 1 {
		t.Errorf("the next answer is %+v", o)
	}
	w.allocate(0, w.containers[1])
	if _, stops := w.sent(); len(stops) > 0 {
		t.Errorf("a node at the usual interval was sent %+v", stops)
	}
}

func TestANodeRestsForAThirdOfItsExpiryAtMost(t *testing.T) {
	w := newQuietWorld(t)
	w.settings.NodeExpiry = 6 * time.Second
	if o := w.beat(Heartbeat{}); o.Interval != 2*time.Second {
		t.Errorf("the answer is %+v", o)
	}
}

func TestSchedulingStaysPausedWhileNodesBringWorkBack(t *testing.T) {
	w := newQuietWorld(t)
	w.must(w.restart())
	_, err := w.RegisterMaster(Registration{Attempt: w.attempt})
	w.must(err)
	w.callID = 0
	w.pass(9*time.Second, w.turn)
	for i := range 6 {
		w.pass(900*time.Millisecond, w.turn)
		w.RegisterNode(&NodeRegistration{Host: fmt.Sprint("n", i), Port: 1, Total: resource.Of(8192, 8), Apps: []yarnid.App{w.attempt.App}})
		if granted := w.allocate(1).Granted; len(granted) > 0 {
			t.Fatalf("%+v was granted with %d nodes back", granted, w.roster.counts[view.NodeRunning])
		}
	}
	if w.pass(time.Second, w.turn); len(w.allocate(0).Granted) != 1 {
		t.Error("nothing was granted once the nodes had stopped coming")
	}
}
