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
func (t *tracker) call(ctx context.Context, method string, request func() proto.Message, response proto.Message) error {
	start, warned := time.Now(), false
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, maxRetryPause) {
		err := t.client.Call(ctx, method, request(), response)
		if err == nil || !ipc.Transient(err) || ctx.Err() != nil {
			return err
		}
		if !warned && time.Since(start) > 2*time.Second {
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
	err := t.call(ctx, "registerNodeManager", func() proto.Message {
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
	t.responseID, t.tokenSequence = 0, 0
	t.node.Log.Info("registered with the manager", "size", t.node.Types().Format(t.node.Size()), "containers", len(statuses))
	t.accept.Do(func() { close(t.accepted) })
	return nil
}

// beatUntilResync returns nil when the manager wants the node to register again.
func (t *tracker) beatUntilResync(ctx context.Context) error {
	for ctx.Err() == nil {
		response, err := t.beat(ctx)
		switch {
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

// beat repeats the very same request after a failure. The manager answers a
// repeat from its cache without reading it, so news added to one would be lost.
func (t *tracker) beat(ctx context.Context) (*yarnpb.NodeHeartbeatResponseProto, error) {
	statuses := t.node.Statuses()
	request, response := t.heartbeat(statuses), &yarnpb.NodeHeartbeatResponseProto{}
	err := t.call(ctx, "nodeHeartbeat", func() proto.Message { return request }, response)
	if err == nil && response.GetNodeAction() == yarnpb.NodeActionProto_NORMAL {
		t.responseID, t.aggregated = response.GetResponseId(), nil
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
