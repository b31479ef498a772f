package agent

import (
	"context"
	"strings"
	"sync"
	"time"

	"heddle/internal/agent/health"
	"heddle/internal/agent/node"
	"heddle/internal/hadoop/yarnpb"
)

// partitionRetry is how soon a partition that the manager refused is offered
// again. An operator may have created it meanwhile.
const partitionRetry = 10 * time.Second

// partition is the one that the agent's own settings put the node in, if they do.
type partition struct {
	mu     sync.Mutex
	name   *string   // nil if that is left to the manager
	due    time.Time // when to send it next; zero for never
	sent   bool      // in the call under way
	warned bool
}

// watch learns the partition, and keeps asking a script until stop is called.
func (p *partition) watch(ctx context.Context, n *node.Node) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var asking sync.WaitGroup
	if script := n.Settings.PartitionScript; script.Path != "" {
		p.ask(ctx, n)
		asking.Go(func() {
			for script.Interval > 0 && ctx.Err() == nil {
				pause(ctx, script.Interval, nil)
				p.ask(ctx, n)
			}
		})
	} else if n.Settings.Partition != "" {
		p.set(n.Settings.Partition)
	}
	return func() { cancel(); asking.Wait() }
}

// ask runs the script, whose last line of the form NODE_PARTITION:name counts.
func (p *partition) ask(ctx context.Context, n *node.Node) {
	output, err := health.RunScript(ctx, n.Settings.PartitionScript)
	if err != nil {
		if ctx.Err() == nil {
			n.Log.Warn("cannot learn the node's partition", "error", err)
		}
		return
	}
	var name string
	for line := range strings.Lines(output) {
		if rest, found := strings.CutPrefix(line, "NODE_PARTITION:"); found {
			name = strings.TrimSpace(rest)
		}
	}
	p.set(name)
}

func (p *partition) set(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.name == nil || *p.name != name {
		p.name, p.due, p.warned = &name, time.Now(), false
	}
}

// message returns nil, which means "unchanged", unless there is something to tell.
func (p *partition) message(registering bool) *yarnpb.NodeLabelsProto {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sent = p.name != nil && (registering || !p.due.IsZero() && !time.Now().Before(p.due)); !p.sent {
		return nil
	}
	p.due = time.Time{}
	if *p.name == "" {
		return &yarnpb.NodeLabelsProto{}
	}
	return &yarnpb.NodeLabelsProto{NodeLabels: []*yarnpb.NodeLabelProto{{Name: p.name}}}
}

func (p *partition) answered(n *node.Node, accepted bool, reason string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.sent || accepted {
		return
	}
	if p.due = time.Now().Add(partitionRetry); !p.warned {
		n.Log.Warn("the manager has not accepted the node's own partition; it must exist, and yarn.node-labels.configuration-type must be distributed",
			"partition", *p.name, "reason", reason)
		p.warned = true
	}
}
