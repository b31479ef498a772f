package settings

import (
	"time"

	"heddle/internal/hadoop/zk"
)

// ZooKeeper holds the settings that a manager shares with Hadoop's ResourceManagers.
type ZooKeeper struct {
	Servers []string
	Timeout time.Duration
	Auth    []zk.Auth
	// ServerPrincipal asks for SASL. Principal and Keytab replace the manager's own login.
	ServerPrincipal, Principal, Keytab string

	// ACL is that of new nodes. RootACL, if set, replaces the one that fences the store.
	ACL, RootACL []zk.ACL

	ClusterID string
	// The paths include any chroot. PolicyPath is empty unless Hadoop keeps its policy in ZooKeeper.
	ElectionPath, StorePath, PolicyPath string
	// Latch selects Curator's election. Manual means none: an administrator picks the leader.
	Latch, Manual bool

	// AppSplit and TokenSplit are how many of a name's last digits get a node of their own.
	AppSplit, TokenSplit int
	// MaxBytes is the servers' jute.maxbuffer.
	MaxBytes int

	// Labels says that Hadoop keeps node labels, and LabelAddress where, if that is stated.
	Labels       bool
	LabelAddress string
	// PolicyInFile says that Hadoop has no store of the policy.
	PolicyInFile bool
	// UnreadPolicyStore names Hadoop's store of the policy, if it is one that heddle cannot read.
	UnreadPolicyStore string
	// Imported says that `heddle import` has written the site's files.
	Imported bool
}

// MaxLaunchBytes leaves room in a request for the rest of an application's node.
func (z *ZooKeeper) MaxLaunchBytes() int { return z.MaxBytes - 16<<10 }
