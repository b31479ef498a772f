package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/agent/api"
	"heddle/internal/agent/node"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
)

const (
	callTimeout     = 10 * time.Second // after which the next manager is tried
	leavePatience   = 2 * time.Second
	defaultInterval = time.Second
	maxRetryPause   = 500 * time.Millisecond
)

// tracker keeps the manager informed of a node, and carries out its orders.
type tracker struct {
	node      *node.Node
	keys      *api.Keys
	client    *ipc.Client
	accepted  chan struct{}
	accept    sync.Once
	partition partition
	meter     meter
	backlog   backlog

	// hold is how long the manager would like to hold the next heartbeat's answer.
	hold          time.Duration
	responseID    int32
	tokenSequence int64
	aggregated    []node.App // of which the manager has yet to hear
}

// dismissal is the manager's order to shut down.
type dismissal struct {
	reason         string
	atRegistration bool
}

func (d dismissal) Error() string {
	if d.atRegistration {
		return "the manager refuses this node: " + d.reason
	}
	return "the manager has told this node to shut down: " + d.reason
}

func newTracker(n *node.Node, keys *api.Keys, provider *security.Provider) *tracker {
	config := ipc.ClientConfig{Protocol: yarnpb.TrackerProtocol, Login: provider.Login(), Timeout: callTimeout}
	for _, manager := range n.Settings.Site.Managers {
		config.Addresses = append(config.Addresses, manager.Tracker)
	}
	return &tracker{node: n, keys: keys, client: ipc.NewClient(config), accepted: make(chan struct{})}
}

// run returns nil when ctx ends, and otherwise why the node cannot go on.
func (t *tracker) run(ctx context.Context) error {
	defer t.backlog.wait()
	defer t.partition.watch(ctx, t.node)()
	for {
		err := t.register(ctx)
		if err == nil {
			err = t.beatUntilResync(ctx)
		}
		_, dismissed := errors.AsType[dismissal](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case dismissed:
			return err
		case err != nil && !isClosed(t.accepted):
			return fmt.Errorf("cannot register with the manager: %w", err)
		case err != nil:
			t.node.Log.Warn("the manager refused a call; registering again", "error", err)
			pause(ctx, defaultInterval, nil)
		}
	}
}

// call repeats a call until some manager answers it.
func (t *tracker) call(ctx context.Context, hold time.Duration, method string, request func() proto.Message, response proto.Message) error {
	start, warned := time.Now(), false
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, maxRetryPause) {
		err := t.client.CallHeld(ctx, hold, method, request(), response)
		if err == nil || !ipc.Transient(err) || ctx.Err() != nil {
			return err
		}
		if !warned && time.Since(start) > hold+2*time.Second {
			t.node.Log.Warn("cannot reach a manager; containers go on running, and the agent keeps trying", "error", err)
			warned = true
		}
		pause(ctx, wait, nil)
	}
}

func (t *tracker) register(ctx context.Context) error {
	t.keys.Unregister()
	var statuses []node.Status
	var response yarnpb.RegisterNodeManagerResponseProto
	err := t.call(ctx, 0, "registerNodeManager", func() proto.Message {
		statuses = t.node.Statuses()
		return t.registration(statuses)
	}, &response)
	if err != nil {
		return err
	}
	if response.GetNodeAction() == yarnpb.NodeActionProto_SHUTDOWN {
		return dismissal{response.GetDiagnosticsMessage(), true}
	}
	t.addKeys(response.ContainerTokenMasterKey, response.NmTokenMasterKey)
	t.keys.Register(response.GetRmIdentifier())
	t.setSize(response.Resource)
	t.partition.answered(t.node, response.GetAreNodeLabelsAcceptedByRM(), response.GetDiagnosticsMessage())
	t.responseID, t.tokenSequence, t.hold = 0, 0, 0
	t.node.Log.Info("registered with the manager", "size", t.node.Types().Format(t.node.Size()), "containers", len(statuses))
	t.accept.Do(func() { close(t.accepted) })
	return nil
}

// beatUntilResync returns nil when the manager wants the node to register again.
func (t *tracker) beatUntilResync(ctx context.Context) error {
	for ctx.Err() == nil {
		response, err := t.beat(ctx)
		switch {
		case errors.Is(err, errNews):
			continue
		case err != nil:
			return err
		case response.GetNodeAction() == yarnpb.NodeActionProto_SHUTDOWN:
			return dismissal{reason: response.GetDiagnosticsMessage()}
		case response.GetNodeAction() == yarnpb.NodeActionProto_RESYNC:
			return nil
		}
		interval := time.Duration(response.GetNextHeartBeatInterval()) * time.Millisecond
		if interval <= 0 {
			interval = defaultInterval
		}
		pause(ctx, interval, t.node.News())
	}
	return ctx.Err()
}

var errNews = errors.New("the node has news, and waits no longer for an answer")

// untilNews returns a context that ends when a container does, or the node's health changes.
func (t *tracker) untilNews(ctx context.Context, healthy bool) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-t.node.News():
				cancel(errNews)
			case <-time.After(defaultInterval):
				if t.node.Health.Report().Healthy != healthy {
					cancel(errNews)
				}
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		watching.Wait()
	}
}

// beat repeats the very same request after a failure. Hadoop's manager answers a repeat
// from its cache without reading it, so news added to one would be lost. heddle's, which
// alone holds answers, reads it. A beat that replaces a held one is not held itself, so
// that a stream of news cannot hide a manager that hangs.
func (t *tracker) beat(ctx context.Context) (*yarnpb.NodeHeartbeatResponseProto, error) {
	statuses := t.node.Statuses()
	request, response := t.heartbeat(statuses), &yarnpb.NodeHeartbeatResponseProto{}
	if request.NodeLabels != nil {
		t.hold = 0 // the verdict on them is in this very answer
	}
	request.SetPatience(t.hold)
	waiting, stop := ctx, func() {}
	if t.hold > 0 {
		waiting, stop = t.untilNews(ctx, request.NodeStatus.NodeHealthStatus.GetIsNodeHealthy())
	}
	err := t.call(waiting, t.hold, "nodeHeartbeat", func() proto.Message { return request }, response)
	if stop(); errors.Is(context.Cause(waiting), errNews) {
		t.hold = 0
		return nil, errNews // an answer that has just come is sent again
	}
	if err == nil && response.GetNodeAction() == yarnpb.NodeActionProto_NORMAL {
		t.responseID, t.aggregated, t.hold = response.GetResponseId(), nil, response.Hold()
		t.node.Acknowledge(statuses)
		t.obey(ctx, response)
	}
	return response, err
}

// leave tells the manager that the node has gone, if the manager is there to hear.
func (t *tracker) leave() {
	if !t.keys.Registered() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), leavePatience)
	defer cancel()
	// The last beat carries the true ends of containers, which the manager would otherwise report as lost.
	err := t.client.Call(ctx, "nodeHeartbeat", t.heartbeat(t.node.Statuses()), &yarnpb.NodeHeartbeatResponseProto{})
	if err == nil {
		request := &yarnpb.UnRegisterNodeManagerRequestProto{NodeId: yarnpb.NewNodeID(t.node.ID())}
		err = t.client.Call(ctx, "unRegisterNodeManager", request, &yarnpb.UnRegisterNodeManagerResponseProto{})
	}
	if err != nil {
		t.node.Log.Debug("cannot tell the manager that the node is leaving", "error", err)
	}
}

// pause waits for a while, or until there is news.
func pause(ctx context.Context, length time.Duration, news <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-news:
	case <-time.After(length):
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
