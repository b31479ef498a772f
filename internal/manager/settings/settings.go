// Package settings holds what a site configures of its manager. It is apart from
// the manager so that reading a site's files, as agents and clients do, needs none of it.
package settings

import "time"

// Manager holds the settings of the state machine. Default has Hadoop's defaults.
type Manager struct {
	// User runs the manager, and is always an administrator.
	User     string
	AdminACL string

	// MasterExpiry, NodeExpiry and GrantExpiry bound the silence of a master and
	// of a node, and the time that a granted container may stay unlaunched.
	MasterExpiry, NodeExpiry, GrantExpiry time.Duration
	HeartbeatInterval                     time.Duration
	// QuietRate is the heartbeats a second, of all nodes, above which quiet ones rest
	// for up to LongestRest. At 0 they never do.
	QuietRate   float64
	LongestRest time.Duration
	// RecoveryWait is the pause in scheduling after a restart with running work.
	RecoveryWait time.Duration
	// DecommissionTimeout is negative for no limit.
	DecommissionTimeout time.Duration

	// AggregateLogs says that nodes report on logs, which they may take LogPatience for once an application has ended.
	AggregateLogs bool
	LogPatience   time.Duration

	// DefaultAttempts is for a submission that states none; MaxAttempts caps the rest.
	DefaultAttempts, MaxAttempts int
	// MasterBlacklist is the largest fraction of the nodes that a new master may
	// avoid because earlier ones failed there.
	MasterBlacklist float64

	// MaxLaunchBytes, unless it is 0, is the store's limit on a submission.
	MaxLaunchBytes int

	MaxFinishedApps int
	// MaxDiagnostics is in bytes.
	MaxDiagnostics int
	// MaxTags and MaxTagLength bound a submission's tags.
	MaxTags, MaxTagLength int

	// Pack fills one node before the next, instead of spreading containers.
	Pack bool
	// PushIncreases tells nodes of grown containers, instead of leaving that to masters.
	PushIncreases bool

	// ReadOnlyPolicy refuses changes that do not come from the file.
	ReadOnlyPolicy bool
	// StoredPolicyWins keeps the stored policy in force at a start, whatever the file says.
	StoredPolicyWins bool
	// QueueAdminsEdit lets a queue's administrators change its keys.
	QueueAdminsEdit bool
	// MaxVersions bounds the history of the policy.
	MaxVersions int
}

// Default returns the settings of a site that sets nothing.
func Default() Manager {
	return Manager{
		AdminACL:            "*",
		MasterExpiry:        10 * time.Minute,
		NodeExpiry:          10 * time.Minute,
		GrantExpiry:         10 * time.Minute,
		HeartbeatInterval:   time.Second,
		QuietRate:           5000,
		LongestRest:         20 * time.Second,
		RecoveryWait:        10 * time.Second,
		DecommissionTimeout: time.Hour,
		DefaultAttempts:     2,
		MaxAttempts:         2,
		MasterBlacklist:     0.2,
		MaxFinishedApps:     1000,
		LogPatience:         10 * time.Minute,
		MaxDiagnostics:      64 << 10,
		MaxTags:             10,
		MaxTagLength:        100,
		MaxVersions:         1000,
	}
}

// Tokens holds the settings of keys and tokens.
type Tokens struct {
	MasterKeys, NodeKeys, ContainerKeys Rotation
	// GrantExpiry is how long a container token can start its container.
	GrantExpiry time.Duration
	// A delegation token must be renewed within RenewWithin, and ends after Lifetime.
	RenewWithin, Lifetime time.Duration
}

// Rotation says how a key is replaced.
type Rotation struct {
	// Every is the time from one key to the next.
	Every time.Duration
	// Notice is how long a key is announced before the old one is dropped.
	Notice time.Duration
}

// Masters holds the settings for launching ApplicationMasters.
type Masters struct {
	// A launch whose node cannot be reached is repeated every RetryEvery, for RetryFor.
	RetryEvery, RetryFor time.Duration
	// KeepTokens is how long an application's tokens outlast it.
	KeepTokens time.Duration
	// ReplaceTokens lets the manager get HDFS tokens for users, as a proxy user.
	ReplaceTokens bool
}
