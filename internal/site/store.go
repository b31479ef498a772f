package site

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/settings"
)

const etcdPrefix = "heddle.ha.etcd."

// Store says where a manager keeps its state: in ZooKeeper or etcd under high
// availability, and otherwise in one file.
type Store struct {
	Path   string
	Ledger settings.Ledger

	// ZooKeeper is nil unless that is the store.
	ZooKeeper *settings.ZooKeeper

	Endpoints []string
	// Prefix sets this cluster's keys apart from others in the same etcd.
	Prefix                    string
	Lease                     time.Duration
	Compact                   bool
	CAFile, CertFile, KeyFile string
}

// Store returns the settings of the manager's store.
func (s *Site) Store() (Store, conf.Problems) { return section(s, readStore) }

func readStore(s *Site, r *conf.Reader) Store {
	st := Store{
		Path:      r.String("heddle.store.path", filepath.Join(s.DataDir, "manager", "state.db")),
		Endpoints: r.Strings(etcdPrefix + "endpoints"),
		Prefix:    "/heddle/" + r.String(managerPrefix+"cluster-id", "default"),
		Lease:     r.Interval(etcdPrefix+"lease", 10*time.Second, time.Second),
		Compact:   r.Bool(etcdPrefix+"compact", true),
		CAFile:    r.String(etcdPrefix+"ca-file", ""),
		CertFile:  r.String(etcdPrefix+"cert-file", ""),
		KeyFile:   r.String(etcdPrefix+"key-file", ""),
	}
	st.Ledger = readLedger(r, st.Path)
	r.MarkRead(ImportedKey)
	switch {
	case s.onZooKeeper(r):
		st.ZooKeeper = readZooKeeper(s, r)
	case !s.HA && len(st.Endpoints) > 0:
		r.Warnf(etcdPrefix+"endpoints", "has no effect unless %sha.enabled is true", managerPrefix)
	}
	if st.Lease%time.Second != 0 {
		r.Errorf(etcdPrefix+"lease", "must be a whole number of seconds")
	}
	if (st.CertFile == "") != (st.KeyFile == "") {
		r.Errorf(etcdPrefix+"cert-file", "must be set together with %skey-file", etcdPrefix)
	}
	if !r.Bool(managerPrefix+"recovery.enabled", true) {
		r.Warnf(managerPrefix+"recovery.enabled", "has no effect: heddle always stores its state and recovers from it")
	}
	if !r.Bool(managerPrefix+"ha.automatic-failover.enabled", true) && s.HA && st.ZooKeeper == nil {
		r.Warnf(managerPrefix+"ha.automatic-failover.enabled", "has no effect: managers on etcd always elect their leader")
	}
	return st
}

// TLS returns the settings for reaching etcd, or nil if no file is named.
func (st Store) TLS() (*tls.Config, error) {
	if st.CAFile == "" && st.CertFile == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if st.CAFile != "" {
		pem, err := os.ReadFile(st.CAFile)
		if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
			err = errors.New("it holds no PEM certificate")
		}
		if err != nil {
			return nil, fmt.Errorf("%sca-file: %w", etcdPrefix, err)
		}
	}
	if st.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(st.CertFile, st.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("%scert-file: %w", etcdPrefix, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
