// Package daemon wires the parts of heddle into a running manager or agent.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/api/rpc"
	"heddle/internal/api/server"
	"heddle/internal/auth"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/ledger"
	"heddle/internal/manager/event"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/store"
	"heddle/internal/site"
	"heddle/internal/timeline"
)

// Logs are where a daemon writes: Audit gets who changed what.
type Logs struct{ Log, Audit *slog.Logger }

// Manager is one manager process. Its ports stay open while it leads and
// stands by in turn.
type Manager struct {
	// Addresses are those in use: a port given as 0 has been chosen.
	Addresses site.ManagerAddresses

	Logs
	site      *site.Site
	settings  managerSettings
	security  *security.Provider
	groups    *auth.Groups
	hdfs      *dfs.Connector
	timeline  *timeline.Publisher // nil without a timeline server
	ledger    *ledger.Ledger      // nil if it is turned off
	published *event.Buffer       // what it has yet to hear; nil unless it is told

	listeners []net.Listener // in the order of site.ManagerAddresses.API
	rpc       *rpc.Servers
	http      *server.Server
	election  store.Election // nil without high availability

	hadAllocations bool          // the Fair Scheduler's file was there at the start
	policyFile     sync.Mutex    // held while it is read
	policyWarnings conf.Problems // as last logged

	term  atomic.Pointer[term]
	ready chan struct{}
}

type managerSettings struct {
	site.Manager
	site.API
	tokens     site.Tokens
	store      site.Store
	security   security.Settings
	partitions []site.Partition
	timeline   site.Timeline
	logs       site.Logs
}

// readManagerSettings reports every problem of the site's files at once.
func readManagerSettings(s *site.Site) (managerSettings, conf.Problems) {
	var (
		m     managerSettings
		found [7]conf.Problems
	)
	m.Manager, found[0] = s.Manager()
	m.API, found[1] = s.API()
	m.store, found[2] = s.Store()
	m.security, found[3] = s.Security()
	m.partitions, found[4] = s.DeclaredPartitions()
	m.tokens, found[5] = s.Tokens()
	m.timeline, found[6] = s.Timeline()
	m.logs, _ = s.Logs() // its problems are the agents'
	m.suitZooKeeper()
	return m, slices.Concat(found[:]...).Sorted()
}

// NewManager checks the settings and opens the ports. Run must follow.
func NewManager(s *site.Site, logs Logs) (*Manager, error) {
	return newManager(s, logs, site.ManagerDaemon)
}

func newManager(s *site.Site, logs Logs, inProcess ...site.Daemon) (*Manager, error) {
	if err := logs.admit(s, inProcess...); err != nil {
		return nil, err
	}
	settings, _ := readManagerSettings(s) // admit has reported the problems
	m := &Manager{Logs: logs, site: s, settings: settings, groups: auth.NewGroups(settings.Groups), ready: make(chan struct{})}
	_, m.policyWarnings = s.Policy()
	allocations, _ := s.AllocationFile()
	_, missing := os.Stat(allocations)
	m.hadAllocations = missing == nil
	if err := m.open(); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func checkDataDir(s *site.Site) error {
	if s.DataDir == "" {
		return errors.New("there is no home folder to keep state in; name a folder with --data")
	}
	return nil
}

func (m *Manager) open() (err error) {
	if m.security, err = security.New(m.settings.security, security.Manager); err != nil {
		return err
	}
	var problems conf.Problems
	if m.hdfs, problems = m.site.DFS(m.security); problems.HasErrors() {
		return problems.Err()
	}
	if err := m.listen(); err != nil {
		return err
	}
	if m.site.HA {
		if err = m.openElection(); err != nil {
			return err
		}
	}
	m.openTimeline()
	m.rpc = rpc.New(m.rpcConfig())
	m.security.AcceptTokens(m.rpc.DelegationHolder)
	m.http = server.New(server.Config{
		Active: m.activeLoop, Leader: m.leaderURL, Security: m.security, Delegations: m.rpc,
		Address: m.Addresses.Web, Hosts: m.settings.AllowedHosts, Settings: m.site.Config,
		Restrictions: m.settings.Restrictions,
	})
	return nil
}

func (m *Manager) listen() (err error) {
	if m.Addresses, err = m.site.Self(); err != nil {
		return err
	}
	for _, endpoint := range m.Addresses.Endpoints(m.site.HTTPS) {
		l, err := m.site.Listen(endpoint.Key, *endpoint.Address, m.site.ManagerBindHost())
		if err != nil {
			return err
		}
		m.listeners = append(m.listeners, l)
		host, _, _ := net.SplitHostPort(*endpoint.Address)
		_, port, _ := net.SplitHostPort(l.Addr().String())
		*endpoint.Address = net.JoinHostPort(host, port)
	}
	return nil
}

func (m *Manager) rpcConfig() rpc.Config {
	config := rpc.Config{
		Types: m.site.Types, Guard: m.security.Guard(), Limits: m.security.Limits(), Kerberos: m.security.Kerberos(),
		WebURL: m.URL(), Groups: m.groupsOf, Reload: m.reload(), Log: m.Log, Audit: m.Audit,
		ListViewableOnly: m.settings.Restrictions.ListViewableOnly,
		Observe:          func(method *ipc.Method, took time.Duration, err error) { m.http.ObserveRPC(method, took, err) },
	}
	if m.site.HA {
		config.StepDown, config.Promote = m.stepDown, m.promote
		config.ManualFailover = m.settings.store.ZooKeeper != nil && m.settings.store.ZooKeeper.Manual
	}
	return config
}

// URL is the address of the manager's web UI.
func (m *Manager) URL() string { return m.site.WebURL(m.Addresses.Web) }

// Ready is closed once the manager serves, as the leader or as a standby.
func (m *Manager) Ready() <-chan struct{} { return m.ready }

// Run serves until ctx ends, and then stops cleanly. Containers keep running.
func (m *Manager) Run(ctx context.Context) error {
	defer m.close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go useHugePages(ctx)
	closeLedger, err := m.openLedger()
	if err != nil {
		return err
	}
	defer closeLedger()
	if m.site.HA {
		err = m.runWithOthers(ctx, func() { m.serve(ctx, fail) })
	} else {
		err = m.runAlone(ctx, func() { m.serve(ctx, fail) })
	}
	if failure, ok := errors.AsType[portFailure](context.Cause(ctx)); ok {
		return failure
	}
	return err
}

// portFailure is why a listener stopped by itself.
type portFailure struct{ error }

// serve starts answering on every port, until ctx ends.
func (m *Manager) serve(ctx context.Context, fail func(error)) {
	web := newWebServer(m.http, m.security.TLS(), m.Log)
	context.AfterFunc(ctx, func() { web.Close() })
	servers := []func(net.Listener) error{
		m.rpc.Client.Serve, m.rpc.Scheduler.Serve, m.rpc.Tracker.Serve, m.rpc.Admin.Serve, web.serve,
	}
	for i, l := range m.listeners {
		go func() { fail(portFailure{fmt.Errorf("serving %s: %w", l.Addr(), servers[i](l))}) }()
	}
	go m.http.Run(ctx)
	if m.published != nil {
		go m.timeline.Run(ctx, m.published)
	}
	close(m.ready)
}

func (m *Manager) close() {
	if m.rpc != nil {
		for _, server := range []*ipc.Server{m.rpc.Client, m.rpc.Scheduler, m.rpc.Tracker, m.rpc.Admin} {
			server.Close()
		}
	}
	for _, l := range m.listeners {
		l.Close()
	}
	if m.election != nil {
		m.election.Close()
	}
	if m.security != nil {
		m.security.Close()
	}
}

func (m *Manager) activeLoop() *loop.Loop {
	if t := m.term.Load(); t != nil {
		return t.loop
	}
	return nil
}
