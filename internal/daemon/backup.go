package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"heddle/internal/auth/security"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/store"
	"heddle/internal/manager/store/zookeeper"
	"heddle/internal/site"
)

// sharedPatience bounds a backup or a restore, which would otherwise wait for
// ever on a shared store that is down.
const sharedPatience = time.Minute

// Snapshot returns the records of a site's store as of one moment, whether or
// not a manager is running on it.
func Snapshot(ctx context.Context, s *site.Site) ([]store.Record, error) {
	settings, problems := s.Store()
	if err := problems.Err(); err != nil {
		return nil, err
	}
	if !s.HA {
		return store.SnapshotBolt(ctx, settings.Path)
	}
	election, closeAll, err := visitElection(s)
	if err != nil {
		return nil, err
	}
	defer closeAll()
	ctx, cancel := context.WithTimeout(ctx, sharedPatience)
	defer cancel()
	return election.Snapshot(ctx)
}

// Restore makes a site's store hold exactly these records. No manager may be
// running on it.
func Restore(ctx context.Context, s *site.Site, records []store.Record, replace bool) error {
	settings, problems := s.Store()
	if err := problems.Err(); err != nil {
		return err
	}
	if s.HA {
		return restoreShared(ctx, s, records, replace)
	}
	bolt, err := openBolt(settings)
	if err != nil {
		return err
	}
	defer bolt.Close()
	return loop.Restore(ctx, bolt, records, replace)
}

func restoreShared(ctx context.Context, s *site.Site, records []store.Record, replace bool) error {
	election, closeAll, err := visitElection(s)
	if err != nil {
		return err
	}
	defer closeAll()
	ctx, cancel := context.WithTimeout(ctx, sharedPatience)
	defer cancel()
	leader, led, err := election.Leader(ctx)
	if err != nil {
		return err
	}
	if led {
		return fmt.Errorf("manager %s is running on %s; stop every manager first", leader.ID, election)
	}
	term, err := election.Campaign(ctx, store.Member{ID: "heddle restore"}, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer term.Close()
	return loop.Restore(ctx, term, records, replace)
}

func openBolt(settings site.Store) (*store.Bolt, error) {
	if err := os.MkdirAll(filepath.Dir(settings.Path), 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the store's folder (see --data): %w", err)
	}
	return store.OpenBolt(settings.Path)
}

// visitElection opens a site's shared store for a command, which logs in as the manager does.
func visitElection(s *site.Site) (_ store.Election, closeAll func(), err error) {
	settings, _ := readManagerSettings(s) // the store's problems have been reported, and the others do not matter
	if settings.store.ZooKeeper == nil {
		etcd, err := dialEtcd(settings.store)
		return etcd, func() { etcd.Close() }, err
	}
	login, err := security.New(settings.security, security.Manager)
	if err != nil {
		return nil, nil, err
	}
	config, err := zooKeeperConfig(s, settings, login)
	if err != nil {
		login.Close()
		return nil, nil, err
	}
	config.Manual = false // a restore must not wait to be promoted
	return zookeeper.New(config), login.Close, nil
}

func dialEtcd(settings site.Store) (store.Election, error) {
	tlsConfig, err := settings.TLS()
	if err != nil {
		return nil, err
	}
	etcd, err := store.DialEtcd(store.EtcdConfig{
		Endpoints: settings.Endpoints, TLS: tlsConfig, Prefix: settings.Prefix, Lease: settings.Lease, KeepHistory: !settings.Compact,
	})
	if err != nil {
		return nil, err
	}
	return etcd, nil
}
