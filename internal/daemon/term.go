package daemon

import (
	"context"
	"errors"
	"sync"
	"time"

	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/token"
	"heddle/internal/manager"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/masters"
	"heddle/internal/manager/store"
	"heddle/internal/manager/tokens"
	"heddle/internal/timeline"
)

// stepAside gives the other managers time to take the lead from one that gave it up.
const stepAside = time.Second

// term is what exists only while a manager leads.
type term struct {
	loop *loop.Loop
	end  context.CancelFunc
}

// runAlone recovers before it serves, so that whoever connects early waits for
// an answer instead of being told to try another manager.
func (m *Manager) runAlone(ctx context.Context, serve func()) error {
	bolt, err := openBolt(m.settings.store)
	if err != nil {
		return err
	}
	defer bolt.Close()
	return m.lead(ctx, bolt, serve)
}

// runWithOthers leads whenever it is elected. It returns only when ctx ends, or
// on a fault that another term would meet again.
func (m *Manager) runWithOthers(ctx context.Context, serve func()) error {
	// A standby that could never lead is better found now than at a failover.
	if err := m.checkPolicy(); err != nil {
		return err
	}
	serve()
	for {
		m.Log.Info("standing by", "id", m.Addresses.ID, "store", m.election.String())
		elected, err := m.election.Campaign(ctx, store.Member{ID: m.Addresses.ID, URL: m.URL()}, m.Log)
		if err == nil {
			err = m.leadWhileElected(ctx, elected)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(stepAside):
		}
	}
}

func (m *Manager) leadWhileElected(ctx context.Context, elected store.Term) error {
	defer elected.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-elected.Done()
		cancel()
	}()
	m.refreshRights()
	err := m.lead(ctx, elected, func() {})
	if ctx.Err() != nil || !elected.Held() || errors.Is(err, store.ErrDeposed) {
		m.Log.Info("no longer the leader")
		return nil
	}
	return err
}

// lead runs one term on a store, until ctx ends or the term does.
func (m *Manager) lead(ctx context.Context, st store.Store, started func()) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()

	issuer, err := tokens.Open(ctx, tokens.Config{
		Tokens: m.settings.tokens.Issuer, Store: st, Types: m.site.Types, Service: m.security.TokenService, Now: time.Now, Log: m.Log,
	})
	if err != nil {
		return err
	}
	launcher := masters.New(m.mastersConfig(issuer))
	defer launcher.Close()
	l, err := loop.Start(ctx, m.loopConfig(st, launcher))
	if err != nil {
		return err
	}
	defer l.Close()
	launcher.Attach(l)
	if m.ledger != nil {
		defer m.ledger.Follow(l)()
	}
	background.Go(func() { issuer.Run(ctx) })
	background.Go(func() { m.expireLogs(ctx, l) })

	m.term.Store(&term{l, end})
	m.rpc.Lead(l, issuer, launcher)
	defer m.term.Store(nil)
	defer m.rpc.StandBy()
	started()
	m.Log.Info("the manager is active", "clients", m.Addresses.Client, "web", m.URL())
	select {
	case <-ctx.Done():
		return nil
	case <-l.Done():
		return l.Err()
	}
}

func (m *Manager) mastersConfig(issuer *tokens.Issuer) masters.Config {
	config := masters.Config{Settings: m.settings.tokens.Masters, Tokens: issuer, Login: m.security.TokenLogin, Renewers: m.renewers(issuer), Log: m.Log}
	if config.Settings.ReplaceTokens && m.security.Kerberos() {
		config.Obtain, config.ObtainFirst = m.hdfs.Obtain, m.hdfs.Default.Scheme == "hdfs"
	}
	return config
}

func (m *Manager) renewers(issuer *tokens.Issuer) map[string]masters.Renewer {
	renewers := map[string]masters.Renewer{token.KindDelegation: issuer.Delegations.RenewerFor(m.security.User())}
	for _, kind := range dfs.TokenKinds() {
		renewers[kind] = m.hdfs
	}
	if m.timeline != nil {
		renewers[timeline.TokenKind] = m.timeline
	}
	return renewers
}

func (m *Manager) loopConfig(st store.Store, launcher *masters.Masters) loop.Config {
	config := loop.Config{
		Settings: m.settings.Settings, Store: st, Masters: launcher, Stop: launcher.Stop,
		ReadPolicy: m.readPolicy, ReadHosts: m.site.ReadHosts, Groups: m.groups.Of, Rack: m.settings.Topology.Resolver(m.Log),
		Ledger: m.ledger, Log: m.Log, Audit: m.Audit,
	}
	if m.published != nil {
		config.Events = append(config.Events, m.published)
	}
	if m.settings.tokens.Masters.ReplaceTokens && m.security.Kerberos() {
		config.Settings.QuietRate = 0 // a node may need an application's new token for its first container
	}
	config.Settings.User = m.security.User()
	for _, p := range m.settings.partitions {
		config.Partitions = append(config.Partitions, manager.Partition(p))
	}
	return config
}

func (m *Manager) stepDown() {
	if t := m.term.Load(); t != nil {
		t.end()
	}
}

// leaderURL is where a standby sends browsers, or "" if nobody leads.
func (m *Manager) leaderURL() string {
	if m.election == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	leader, _, _ := m.election.Leader(ctx)
	return leader.URL
}
