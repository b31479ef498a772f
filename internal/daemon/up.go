package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"heddle/internal/agent"
	"heddle/internal/agent/procs"
	"heddle/internal/resource"
	"heddle/internal/site"
)

// MaxSimulatedNodes bounds the agents of one process.
const MaxSimulatedNodes = 256

// Up runs a manager and agents in this process until ctx ends, and calls ready
// once every agent has registered.
func Up(ctx context.Context, s *site.Site, logs Logs, ready func(Cluster)) error {
	if s.HA {
		return errors.New("`heddle up` is for one machine; with high availability, run `heddle manager` and `heddle agent`")
	}
	s.LargestMB = largestMB(s.Groups)
	s, err := s.Reload()
	if err != nil {
		return err
	}
	m, err := newManager(s, logs, site.ManagerDaemon, site.AgentDaemon)
	if err != nil {
		return err
	}
	// The manager outlasts the agents, to hear how their containers ended.
	managerCtx, stopManager := context.WithCancel(context.WithoutCancel(ctx))
	ctx, stopAgents := context.WithCancel(ctx)
	defer stopAgents()
	stopped := make(chan error)
	go func() {
		err := m.Run(managerCtx)
		stopAgents()
		stopped <- err
	}()
	select {
	case <-ctx.Done():
	case <-m.Ready():
		err = m.runAgents(ctx, ready)
	}
	stopManager()
	return errors.Join(err, <-stopped)
}

// largestMB is the memory of the largest node. No larger one will ever join, so
// a larger ask is better refused than left waiting.
func largestMB(groups []site.NodeGroup) (largest int64) {
	if len(groups) == 0 {
		return procs.ReadMachine().Memory >> 20
	}
	for _, group := range groups {
		largest = max(largest, group.Size[resource.Memory])
	}
	return largest
}

// runAgents runs the agents until ctx ends or one of them stops.
func (m *Manager) runAgents(ctx context.Context, ready func(Cluster)) error {
	nodes, err := m.localNodes()
	if err != nil {
		return err
	}
	agentsCtx, stopAgents := context.WithCancel(context.WithoutCancel(ctx))
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var (
		agents   []*agent.Agent
		running  sync.WaitGroup
		failures = make([]error, len(nodes))
	)
	for i := 0; i < len(nodes) && err == nil; i++ {
		var a *agent.Agent
		if a, err = agent.New(nodes[i], agent.Options{Log: m.Log, Security: m.security, StopContainers: true}); err == nil {
			agents = append(agents, a)
			running.Go(func() {
				failures[i] = a.Run(agentsCtx)
				stop()
			})
		}
	}
	if err == nil {
		err = m.announceAndWait(ctx, agents, ready)
	}
	stopAgents()
	running.Wait()
	return errors.Join(append(failures, err)...)
}

func (m *Manager) announceAndWait(ctx context.Context, agents []*agent.Agent, ready func(Cluster)) error {
	for _, a := range agents {
		select {
		case <-a.Registered():
		case <-ctx.Done():
			return nil
		}
	}
	cluster, err := m.describe(len(agents))
	if err != nil {
		return err
	}
	ready(cluster)
	<-ctx.Done()
	m.killStarted()
	return nil
}

// killStarted ends the applications whose containers are about to go, which
// would otherwise run again at the next start.
func (m *Manager) killStarted() {
	l := m.activeLoop()
	if l == nil {
		return
	}
	apps, err := l.Apps()
	for _, app := range apps {
		if !app.State.Final() && !app.Launched.IsZero() {
			err = errors.Join(err, l.Kill(m.self("heddle up"), app.ID, "the cluster was stopped"))
		}
	}
	if err != nil {
		m.Log.Warn("some applications may run again at the next start", "reason", err)
	}
}

// localNodes returns the settings of this machine's agent, or of the simulated ones.
func (m *Manager) localNodes() ([]site.Agent, error) {
	local := *m.site
	local.Managers = []site.ManagerAddresses{m.Addresses}
	settings, _ := local.Agent() // admit has reported the problems
	if len(local.Groups) == 0 {
		return []site.Agent{settings}, nil
	}
	var nodes []site.Agent
	for _, group := range local.Groups {
		if len(nodes)+group.Count > MaxSimulatedNodes {
			return nil, fmt.Errorf("--nodes asks for more than the limit of %d agents; `heddle check` and `heddle simulate` take more",
				MaxSimulatedNodes)
		}
		for range group.Count {
			nodes = append(nodes, settings.Simulating(fmt.Sprint("node", len(nodes)+1), group))
		}
	}
	return nodes, nil
}
