// Package tokens issues and checks the manager's tokens, and rolls the keys
// that sign them. It runs beside the loop, on its callers' goroutines, so that
// signing takes no time from scheduling.
package tokens

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"heddle/internal/manager/settings"
	"heddle/internal/manager/store"
	"heddle/internal/resource"
)

// Config is what an Issuer needs.
type Config struct {
	settings.Tokens
	Store store.Store
	Types resource.Types
	// Service turns a node's host:port into the name by which clients find its token.
	Service func(ctx context.Context, address string) (string, error)
	Now     func() time.Time
	Log     *slog.Logger
}

// Issuer holds the keys for one term of leadership. It is safe for concurrent use.
type Issuer struct {
	config Config
	// Only the masters' keys are stored. Agents get the others when they register.
	master, node, container atomic.Pointer[Ring]
	services                serviceHosts

	Delegations *Delegations
}

// KindKeys holds one StoredKeys as JSON, under MasterKeysKey.
const KindKeys = "token-keys"

const MasterKeysKey = "master"

// Format is that of this package's records.
const Format = 1

// StoredKeys are the keys that sign ApplicationMasters' tokens.
type StoredKeys struct {
	Format int `json:"format"`
	Ring
}

// Open recovers the stored keys and tokens, or makes and stores the first keys.
func Open(ctx context.Context, config Config) (*Issuer, error) {
	records, err := config.Store.Load(ctx)
	if err != nil {
		return nil, err
	}
	now := config.Now()
	i := &Issuer{config: config, services: serviceHosts{byHost: map[string]string{}}, Delegations: newDelegations(config)}
	i.node.Store(new(newRing(now)))
	i.container.Store(new(newRing(now)))
	for _, r := range records {
		switch r.Kind {
		case KindKeys:
			err = i.recoverKeys(r, now)
		case KindDelegation:
			err = i.Delegations.recover(r)
		case KindDelegationKey:
			err = i.Delegations.recoverKey(r)
		case KindSequence:
			err = i.Delegations.recoverSequence(r)
		}
		if err != nil {
			return nil, err
		}
	}
	if i.master.Load() == nil {
		return i, i.setMasterKeys(ctx, newRing(now))
	}
	return i, nil
}

func (i *Issuer) recoverKeys(r store.Record, now time.Time) error {
	var stored StoredKeys
	if err := decode(r, &stored, &stored.Format); err != nil {
		return err
	}
	if stored.Next != nil {
		stored.Rolled = now // masters could not hear of the key while no manager ran
	}
	i.master.Store(&stored.Ring)
	return nil
}

func (i *Issuer) setMasterKeys(ctx context.Context, keys Ring) error {
	if err := i.config.Store.Commit(ctx, []store.Write{encode(KindKeys, MasterKeysKey, StoredKeys{Format, keys})}); err != nil {
		return fmt.Errorf("storing the keys of ApplicationMasters' tokens: %w", err)
	}
	i.master.Store(&keys)
	return nil
}

// Run calls Advance until ctx ends.
func (i *Issuer) Run(ctx context.Context) {
	c := i.config
	shortest := min(c.MasterKeys.Notice, c.NodeKeys.Notice, c.ContainerKeys.Notice)
	ticker := time.NewTicker(min(time.Minute, max(shortest/10, 100*time.Millisecond)))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if err := i.Advance(ctx); err != nil {
				c.Log.Warn("the present keys and tokens stay in use", "cause", err)
			}
		}
	}
}

// Advance rolls the keys that are due, and forgets expired delegation tokens.
// Only one goroutine may call it.
func (i *Issuer) Advance(ctx context.Context) error {
	now := i.config.Now()
	if keys, changed := i.node.Load().advanced(now, i.config.NodeKeys); changed {
		i.node.Store(&keys)
	}
	if keys, changed := i.container.Load().advanced(now, i.config.ContainerKeys); changed {
		i.container.Store(&keys)
	}
	if keys, changed := i.master.Load().advanced(now, i.config.MasterKeys); changed {
		if err := i.setMasterKeys(ctx, keys); err != nil {
			return err
		}
	}
	return i.Delegations.dropExpired(ctx)
}

func decode(r store.Record, into any, format *int) error {
	if err := json.Unmarshal(r.Value, into); err != nil {
		return fmt.Errorf("the stored record %s/%s is damaged: %w", r.Kind, r.Key, err)
	}
	if *format > Format {
		return fmt.Errorf("the stored record %s/%s has format %d, from a newer heddle; this one reads up to %d", r.Kind, r.Key, *format, Format)
	}
	return nil
}
