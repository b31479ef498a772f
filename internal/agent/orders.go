package agent

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"heddle/internal/agent/api"
	"heddle/internal/agent/node"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
)

// backlog does work in order, apart from the heartbeats, so that a slow disk
// cannot make a live node look lost. One goroutine uses it.
type backlog struct {
	last chan struct{} // closed once all work so far is done
}

func (b *backlog) add(work func()) {
	before, done := *b, make(chan struct{})
	b.last = done
	go func() {
		defer close(done)
		before.wait()
		work()
	}()
}

func (b *backlog) wait() {
	if b.last != nil {
		<-b.last
	}
}

// obey takes up the reply to a heartbeat.
func (t *tracker) obey(ctx context.Context, reply *yarnpb.NodeHeartbeatResponseProto) {
	t.addKeys(reply.ContainerTokenMasterKey, reply.NmTokenMasterKey)
	t.setSize(reply.Resource)
	t.partition.answered(t.node, reply.GetAreNodeLabelsAcceptedByRM(), reply.GetDiagnosticsMessage())
	t.tokenSequence = reply.GetTokenSequenceNo()
	if len(reply.SystemCredentialsForApps)+len(reply.ContainersToDecrease)+len(reply.ContainersToUpdate)+len(reply.ContainersToSignal)+
		len(reply.ContainersToCleanup)+len(reply.ContainersToBeRemovedFromNm)+len(reply.ApplicationsToCleanup) > 0 {
		t.backlog.add(func() { t.carryOut(ctx, reply) })
	}
}

// carryOut follows the orders for containers and applications. One for a container
// that the node has never had is usual: its master gave it back unused.
func (t *tracker) carryOut(ctx context.Context, reply *yarnpb.NodeHeartbeatResponseProto) {
	if len(reply.SystemCredentialsForApps) > 0 {
		tokens := map[yarnid.App][]byte{}
		for _, renewed := range reply.SystemCredentialsForApps {
			tokens[renewed.GetAppId().App()] = renewed.GetCredentialsForApp()
		}
		t.node.Renew(tokens)
	}
	for _, update := range slices.Concat(reply.ContainersToDecrease, reply.ContainersToUpdate) {
		if err := t.resize(ctx, update); err != nil {
			t.node.Log.Warn("cannot resize a container", "container", update.GetId().Container(), "error", err)
		}
	}
	for _, signal := range reply.ContainersToSignal {
		_ = t.node.Signal(signal.GetContainerId().Container(), api.Signals[signal.GetCommand()])
	}
	for _, id := range reply.ContainersToCleanup {
		_ = t.node.Stop(id.Container(), node.End{Status: node.KilledByManager, Diagnostics: "Container Killed by ResourceManager"})
	}
	var forgotten []yarnid.Container
	for _, id := range reply.ContainersToBeRemovedFromNm {
		forgotten = append(forgotten, id.Container())
	}
	t.node.Forget(forgotten)
	for _, app := range reply.ApplicationsToCleanup {
		t.node.FinishApp(app.App())
	}
}

// resize takes the new size from the container's token, as Hadoop's agent does,
// or from the message itself if it has no token.
func (t *tracker) resize(ctx context.Context, update *yarnpb.ContainerProto) error {
	status, err := t.node.Status(update.GetId().Container())
	if err != nil {
		return nil // not started yet, and its master has the new token
	}
	signed := &yarnpb.ContainerTokenIdentifierProto{Resource: update.Resource, Version: update.Version}
	if update.ContainerToken != nil {
		if err := proto.Unmarshal(update.ContainerToken.GetIdentifier(), signed); err != nil {
			return err
		}
	}
	size, err := signed.GetResource().Vector(t.node.Types())
	if err != nil {
		return err
	}
	status.Size, status.Version = t.node.Types().Map(size), signed.GetVersion()
	return t.node.Resize(ctx, status.Grant)
}

func (t *tracker) addKeys(container, nm *yarnpb.MasterKeyProto) {
	if !t.keys.Add(container, nm) {
		return
	}
	t.backlog.add(func() {
		if err := t.keys.Save(); err != nil {
			t.node.Log.Warn("the keys will not survive a restart", "error", err)
		}
	})
}

func (t *tracker) setSize(message *yarnpb.ResourceProto) {
	if message != nil {
		size, _ := message.Vector(t.node.Types()) // a type that the node does not know is of no use to it
		t.node.SetSize(size)
	}
}
