package site

import (
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/settings"
)

// Tokens holds the settings of the manager's tokens, and of the masters that get them.
type Tokens struct {
	Issuer  settings.Tokens
	Masters settings.Masters
}

// Tokens returns the settings of tokens and of masters' launches.
func (s *Site) Tokens() (Tokens, conf.Problems) { return section(s, readTokens) }

func readTokens(_ *Site, r *conf.Reader) Tokens {
	const day = 24 * time.Hour
	millis := func(key string, fallback time.Duration) time.Duration {
		return r.Interval(key, fallback, time.Millisecond)
	}
	// A key is announced for half again as long as a holder of the old one may stay silent.
	rotation := func(name, expiryKey string) settings.Rotation {
		return settings.Rotation{
			Every:  r.Interval(managerPrefix+name+".master-key-rolling-interval-secs", day, time.Second),
			Notice: millis(expiryKey, 10*time.Minute) * 3 / 2,
		}
	}
	const nodeExpiryKey = "yarn.nm.liveness-monitor.expiry-interval-ms"
	return Tokens{
		Issuer: settings.Tokens{
			MasterKeys:    rotation("am-rm-tokens", "yarn.am.liveness-monitor.expiry-interval-ms"),
			NodeKeys:      rotation("nm-tokens", nodeExpiryKey),
			ContainerKeys: rotation("container-tokens", nodeExpiryKey),
			GrantExpiry:   millis(managerPrefix+"rm.container-allocation.expiry-interval-ms", 10*time.Minute),
			RenewWithin:   millis(managerPrefix+"delegation.token.renew-interval", day),
			Lifetime:      millis(managerPrefix+"delegation.token.max-lifetime", 7*day),
		},
		Masters: settings.Masters{
			RetryEvery:    millis("yarn.client.nodemanager-connect.retry-interval-ms", 10*time.Second),
			RetryFor:      millis("yarn.client.nodemanager-connect.max-wait-ms", 3*time.Minute),
			KeepTokens:    millis(nodeExpiryKey, 10*time.Minute),
			ReplaceTokens: r.Bool(managerPrefix+"proxy-user-privileges.enabled", false),
		},
	}
}
