package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"heddle/internal/agent"
	"heddle/internal/agent/procs"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/site"
)

// MaxPretendedNodes bounds the agents of one process.
const MaxPretendedNodes = 256

// Cluster describes what Up has started.
type Cluster struct {
	URL   string
	Nodes int
	// Total is what the nodes offer, for people.
	Total string
	// ConfDir is the folder that clients should use. OwnPorts says that no other
	// will do, because ports were left for the system to choose.
	ConfDir  string
	OwnPorts bool
}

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
	m, err := NewManager(s, logs)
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

func (m *Manager) runAgents(ctx context.Context, ready func(Cluster)) error {
	nodes, err := m.localNodes()
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	interrupted := ctx.Done()
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		select {
		case <-ctx.Done():
		case <-interrupted:
			m.killStarted()
			stop()
		}
	}()
	failures := make([]error, len(nodes)+1)
	var agents []*agent.Agent
	for i, settings := range nodes {
		a, err := agent.New(settings, agent.Options{Log: m.Log, Security: m.security, StopContainers: true})
		if failures[i] = err; err != nil {
			stop()
			break
		}
		agents = append(agents, a)
		running.Go(func() {
			failures[i] = a.Run(ctx)
			stop()
		})
	}
	if registered(ctx, agents) {
		var cluster Cluster
		if cluster, failures[len(nodes)] = m.describe(len(agents)); failures[len(nodes)] == nil {
			ready(cluster)
			<-ctx.Done()
		}
	}
	stop()
	running.Wait()
	return errors.Join(failures...)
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

func registered(ctx context.Context, agents []*agent.Agent) bool {
	for _, a := range agents {
		select {
		case <-a.Registered():
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// localNodes returns the settings of this machine's agent, or of the pretended ones.
func (m *Manager) localNodes() ([]site.Agent, error) {
	local := *m.site
	local.Managers = []site.ManagerAddresses{m.Addresses}
	settings, problems := local.Agent()
	if err := problems.Err(); err != nil {
		return nil, err
	}
	m.warn(problems)
	if len(local.Groups) == 0 {
		return []site.Agent{settings}, nil
	}
	var nodes []site.Agent
	for _, group := range local.Groups {
		if len(nodes)+group.Count > MaxPretendedNodes {
			return nil, fmt.Errorf("--nodes asks for more than the limit of %d agents; `heddle check` and `heddle simulate` take more",
				MaxPretendedNodes)
		}
		for range group.Count {
			nodes = append(nodes, settings.Pretending(fmt.Sprint("node", len(nodes)+1), group))
		}
	}
	return nodes, nil
}

func (m *Manager) describe(nodes int) (Cluster, error) {
	c := Cluster{URL: m.URL(), Nodes: nodes, ConfDir: m.site.ConfDir, OwnPorts: m.Addresses != m.site.Managers[0]}
	l := m.activeLoop()
	if l == nil {
		return c, loop.ErrStopped
	}
	cluster, err := l.Cluster()
	if err != nil {
		return c, err
	}
	var total view.Resources
	for _, partition := range cluster.Partitions {
		total = total.Add(partition.Total)
	}
	c.Total = total.String()
	if m.site.Builtin() || c.OwnPorts {
		c.ConfDir = filepath.Join(m.site.DataDir, "client-conf")
		return c, m.writeClientConf(c.ConfDir)
	}
	c.ConfDir, err = filepath.Abs(c.ConfDir)
	return c, err
}

// writeClientConf gives Hadoop's clients, which need a folder, one that leads here.
func (m *Manager) writeClientConf(dir string) error {
	settings := m.site.Config.Clone()
	for _, door := range m.Addresses.Doors(m.site.HTTPS) {
		settings.Set(door.Key, *door.Address)
	}
	if extra := m.site.Types.Names()[len(resource.Basic()):]; len(extra) > 0 {
		settings.Set("yarn.resource-types", strings.Join(extra, ","))
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "yarn-site.xml"), settings.XML(), 0o600)
}
