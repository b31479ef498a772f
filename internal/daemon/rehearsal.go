package daemon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/manager"
	"heddle/internal/manager/record"
	"heddle/internal/manager/store/zookeeper"
	"heddle/internal/policy"
	"heddle/internal/site"
)

// Rehearsal is what a manager would make of a store if it took the lead now.
type Rehearsal struct {
	// Refusal is why it would stay out of the election, if it would.
	Refusal error
	// Clash is why it would lead beside the ResourceManager, on the same store, if it would.
	Clash error
	// Policy is nil if the refusal leaves it unknown.
	Policy *policy.Policy
	// Stored has the ids of the applications that it would find, and Lost the cause for each that it would fail.
	Stored map[string]bool
	Lost   map[string]string
}

// Rehearse reads a site's ZooKeeper, if it has one, and changes nothing.
func Rehearse(ctx context.Context, s *site.Site) (*Rehearsal, error) {
	settings, problems := readManagerSettings(s)
	_, hostsErr := s.ReadHosts()
	if err := append(problems, conf.ProblemsOf(hostsErr)...).Err(); err != nil {
		return nil, err
	}
	if settings.store.ZooKeeper == nil {
		return rehearse(s, settings, &zookeeper.State{}), nil
	}
	login, err := security.New(settings.security, security.Manager)
	if err != nil {
		return nil, err
	}
	defer login.Close()
	config, err := zooKeeperConfig(s, settings, login)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, sharedPatience)
	defer cancel()
	election := zookeeper.New(config)
	state, err := election.Read(ctx)
	if errors.Is(err, zookeeper.ErrUnusable) {
		return &Rehearsal{Refusal: err}, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", election, err)
	}
	_, led, err := election.Leader(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the election in %s: %w", election, err)
	}
	r := rehearse(s, settings, state)
	if !led && !config.Manual && len(state.Records) > 0 {
		r.Clash = fmt.Errorf("it shares the store, but nobody leads its election, %s. Give it the ResourceManager's yarn.resourcemanager.cluster-id "+
			"and yarn.resourcemanager.ha.* keys, or stop the ResourceManager first", config.ElectionPath)
	}
	return r, nil
}

// rehearse recovers a manager that nobody will call.
func rehearse(s *site.Site, settings managerSettings, state *zookeeper.State) *Rehearsal {
	document, problems := s.Policy()
	start := manager.Start{
		Settings: settings.Settings, Now: time.Now(), Records: state.Records, File: manager.PolicyFile{Document: document, Site: s.PolicySite()},
	}
	for _, p := range settings.partitions {
		start.Partitions = append(start.Partitions, manager.Partition(p))
	}
	if err := problems.Err(); err != nil {
		return &Rehearsal{Refusal: err}
	}
	recovered, _, err := manager.Recover(start)
	if err != nil {
		return &Rehearsal{Refusal: err}
	}
	r := &Rehearsal{Refusal: state.Unimported, Policy: recovered.Policy(), Stored: map[string]bool{}, Lost: recovered.Unrecovered()}
	maps.Copy(r.Lost, state.Lost)
	for _, stored := range state.Records {
		if stored.Kind == record.KindApp {
			r.Stored[stored.Key] = true
		}
	}
	return r
}
