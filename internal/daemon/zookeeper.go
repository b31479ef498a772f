package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"heddle/internal/api/submission"
	"heddle/internal/auth"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/manager/store/zookeeper"
	"heddle/internal/site"
)

// promotionPatience is less than the minute that `yarn rmadmin` waits.
const promotionPatience = 50 * time.Second

// suitZooKeeper refuses what the store could not hold, and edits of the policy
// that a ResourceManager would not find when it next leads.
func (m *managerSettings) suitZooKeeper() {
	if z := m.store.ZooKeeper; z != nil {
		set := &m.Settings
		set.MaxLaunchBytes = z.MaxLaunchBytes()
		set.MaxDiagnostics = min(set.MaxDiagnostics, z.MaxBytes/2)
		set.ReadOnlyPolicy = z.PolicyInFile || z.UnreadPolicyStore != ""
		set.StoredPolicyWins = z.PolicyPath != ""
	}
}

func zooKeeperConfig(s *site.Site, settings managerSettings, login *security.Provider) (config zookeeper.Config, err error) {
	z := settings.store.ZooKeeper
	config = zookeeper.Config{
		ZooKeeper: *z, URLs: map[string]string{}, Types: s.Types, ReadSubmission: submission.Read, LocalName: login.LocalName,
		DefaultAttempts: settings.Settings.DefaultAttempts, MaxAttempts: settings.Settings.MaxAttempts,
	}
	for _, peer := range s.Managers {
		config.URLs[peer.ID] = s.WebURL(peer.Web)
	}
	if z.ServerPrincipal != "" {
		if config.Kerberos, err = login.ZooKeeperLogin(z.ServerPrincipal, z.Principal, z.Keytab); err != nil {
			return config, err
		}
	}
	if z.LabelAddress != "" {
		config.LabelFolder, err = labelFolder(s, z.LabelAddress, login)
	}
	return config, err
}

// labelFolder returns nil for a file system that heddle cannot open.
func labelFolder(s *site.Site, address string, login *security.Provider) (zookeeper.Folder, error) {
	hdfs, problems := s.DFS(login)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	u, err := url.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("yarn.node-labels.fs-store.root-dir: %w", err)
	}
	if u.Scheme == "" {
		u.Scheme, u.Host = hdfs.Default.Scheme, hdfs.Default.Host
	}
	switch {
	case u.Scheme == "file" || u.Scheme == "":
		return localFolder(u.Path), nil
	case dfs.Serves(u.Scheme):
		return remoteFolder{hdfs, u}, nil
	}
	return nil, nil
}

func (m *Manager) openElection() (err error) {
	if m.settings.store.ZooKeeper == nil {
		m.election, err = dialEtcd(m.settings.store)
		return err
	}
	config, err := zooKeeperConfig(m.site, m.settings, m.security)
	if err != nil {
		return err
	}
	if config.Labels && config.LabelFolder == nil {
		m.Log.Warn("changes of partitions will not reach Hadoop's ResourceManagers, nor theirs heddle; to share them, set yarn.node-labels.fs-store.root-dir to a folder in HDFS")
	}
	config.Rehearse = func(state *zookeeper.State) error {
		s, err := m.site.Reload()
		if err != nil {
			s = m.site // the term will report the files, if they are still amiss
		}
		r := rehearse(s, m.settings, state)
		for id, cause := range r.Lost {
			m.Log.Warn("this application would fail if this manager took the lead", "app", id, "reason", cause)
		}
		return r.Refusal
	}
	m.election = zookeeper.New(config)
	return nil
}

// promote makes this standby the leader, for an administrator.
func (m *Manager) promote(caller ipc.Caller) error {
	fresh, err := m.freshSettings()
	if err != nil {
		return err
	}
	if caller.User != m.security.User() && !auth.ParseACL(fresh.Settings.AdminACL).Allows(caller.User, m.groupsOf(caller.User)) {
		return ipc.AccessControl.Errorf("user %s may not make this manager the leader; see yarn.admin.acl", caller.User)
	}
	election, ok := m.election.(*zookeeper.Election)
	if !ok {
		return ipc.AccessControl.Errorf("managers on etcd elect their leader; to move the lead, run -transitionToStandby --forcemanual on the leader, or stop it")
	}
	ctx, cancel := context.WithTimeout(context.Background(), promotionPatience)
	defer cancel()
	if err := election.Promote(ctx); err != nil {
		return err
	}
	for m.term.Load() == nil {
		select {
		case <-ctx.Done():
			return errors.New("this manager has not become the leader yet; see its log")
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}
