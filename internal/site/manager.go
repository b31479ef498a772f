package site

import (
	"cmp"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/hosts"
	"heddle/internal/manager/settings"
)

// Manager holds the settings of a manager's state machine and its loop.
type Manager struct {
	Settings settings.Manager
	Topology hosts.Topology

	includePath, excludePath string
}

// Manager reads the manager's settings.
func (s *Site) Manager() (Manager, conf.Problems) {
	m, problems := section(s, readManager)
	if me, err := user.Current(); err == nil {
		m.Settings.User = me.Username
	}
	return m, problems
}

// ReadHosts reads the include and exclude files that the site names now, which
// may not be those that it named at the start.
func (s *Site) ReadHosts() (settings.HostList, error) {
	fresh, err := s.Reload()
	if err != nil {
		return settings.HostList{}, err
	}
	m, _ := section(fresh, readManager) // the two paths cannot be at fault
	return hosts.ReadLists(m.includePath, m.excludePath)
}

func readManager(s *Site, r *conf.Reader) Manager {
	const rm = "yarn.resourcemanager."
	m := Manager{
		Settings:    settings.Default(),
		Topology:    readTopology(s, r),
		includePath: s.inConfDir(r.String(rm+"nodes.include-path", "")),
		excludePath: s.inConfDir(r.String(rm+"nodes.exclude-path", "")),
	}
	set := &m.Settings
	if acl, ok := r.Untrimmed("yarn.admin.acl"); ok {
		set.AdminACL = acl.Value
	}
	readManagerTimes(r, set)
	set.DefaultAttempts = r.IntIn(rm+"am.max-attempts", set.DefaultAttempts, 1, 1<<30)
	set.MaxAttempts = r.IntIn(rm+"am.global.max-attempts", set.DefaultAttempts, 1, 1<<30)
	set.MasterBlacklist = r.Float(rm+"am-scheduling.node-blacklisting-disable-threshold", set.MasterBlacklist)
	if !r.Bool(rm+"am-scheduling.node-blacklisting-enabled", true) {
		set.MasterBlacklist = 0
	}
	set.MaxFinishedApps = r.IntIn(rm+"max-completed-applications", set.MaxFinishedApps, 0, 1<<30)
	set.MaxDiagnostics = r.IntIn("yarn.app.attempt.diagnostics.limit.kc", set.MaxDiagnostics>>10, 1, 1<<10) << 10
	set.MaxTags = r.IntIn(rm+"application.max-tags", set.MaxTags, 0, 1000)
	set.MaxTagLength = r.IntIn(rm+"application.max-tag.length", set.MaxTagLength, 1, 4096)
	set.PushIncreases = r.Bool(rm+"auto-update.containers", false)
	set.Pack = r.Enum("heddle.placement", "spread", "spread", "pack") == "pack"
	set.AggregateLogs = r.Bool("yarn.log-aggregation-enable", false)
	set.LogPatience = r.Interval("yarn.log-aggregation-status.time-out.ms", set.LogPatience, time.Millisecond)
	readPolicyEditing(r, set, s.onZooKeeper(r))
	// Partitions are always on, and an agent's own is taken wherever an operator has assigned none.
	r.MarkRead("yarn.node-labels.enabled", "yarn.node-labels.configuration-type")
	return m
}

func readManagerTimes(r *conf.Reader, set *settings.Manager) {
	const rm, ms = "yarn.resourcemanager.", time.Millisecond
	set.MasterExpiry = r.Interval("yarn.am.liveness-monitor.expiry-interval-ms", set.MasterExpiry, ms)
	set.NodeExpiry = r.Interval("yarn.nm.liveness-monitor.expiry-interval-ms", set.NodeExpiry, ms)
	set.GrantExpiry = r.Interval(rm+"rm.container-allocation.expiry-interval-ms", set.GrantExpiry, ms)
	set.HeartbeatInterval = r.Interval(rm+"nodemanagers.heartbeat-interval-ms", set.HeartbeatInterval, ms)
	if set.QuietRate = r.Float("heddle.quiet-nodes.heartbeats-per-second", set.QuietRate); set.QuietRate < 0 {
		r.Errorf("heddle.quiet-nodes.heartbeats-per-second", "must not be negative; 0 keeps every node at the usual interval")
	}
	set.LongestRest = r.Interval("heddle.quiet-nodes.longest-interval-ms", set.LongestRest, ms)
	set.RecoveryWait = r.Duration(rm+"work-preserving-recovery.scheduling-wait-ms", set.RecoveryWait, ms)
	set.DecommissionTimeout = r.Duration(rm+"nodemanager-graceful-decommission-timeout-secs", set.DecommissionTimeout, time.Second)
	if set.NodeExpiry <= set.HeartbeatInterval {
		r.Errorf("yarn.nm.liveness-monitor.expiry-interval-ms", "must be longer than the heartbeat interval of %v, or every node would expire", set.HeartbeatInterval)
	}
}

func readPolicyEditing(r *conf.Reader, set *settings.Manager, onZooKeeper bool) {
	const prefix = "yarn.scheduler.configuration."
	// Whichever of Hadoop's stores is named, versions go to the manager's own.
	set.ReadOnlyPolicy = strings.EqualFold(r.String(prefix+"store.class", ""), "file")
	if class := strings.ToLower(r.String(prefix+"store.class", "")); !onZooKeeper && (class == "zk" || class == "leveldb" || class == "fs") {
		r.Warnf(prefix+"store.class", "the queues that Hadoop keeps in this store are not read, and may differ from %s; run `heddle import`, and then remove this key", PolicyFile)
	}
	set.MaxVersions = r.IntIn(prefix+"store.max-logs", set.MaxVersions, 0, 1<<20)
	switch class := r.String(prefix+"mutation.acl-policy.class", ""); class[strings.LastIndexByte(class, '.')+1:] {
	case "", "DefaultConfigurationMutationACLPolicy":
	case "QueueAdminConfigurationMutationACLPolicy":
		set.QueueAdminsEdit = true
	default:
		r.Errorf(prefix+"mutation.acl-policy.class", "heddle cannot run %s; use DefaultConfigurationMutationACLPolicy or QueueAdminConfigurationMutationACLPolicy", class)
	}
}

func readTopology(s *Site, r *conf.Reader) hosts.Topology {
	const implKey = "net.topology.node.switch.mapping.impl"
	script, table := r.String("net.topology.script.file.name", ""), r.String("net.topology.table.file.name", "")
	switch class := cmp.Or(r.String(implKey, ""), "ScriptBasedMapping"); class[strings.LastIndexByte(class, '.')+1:] {
	case "ScriptBasedMapping":
		return hosts.Topology{Script: s.inConfDir(script)}
	case "TableMapping":
		return hosts.Topology{Table: s.inConfDir(table)}
	default:
		r.Warnf(implKey, "heddle cannot run %s, so every node is in %s; use a topology script or TableMapping", class, settings.DefaultRack)
		return hosts.Topology{}
	}
}

// inConfDir resolves a relative path against the configuration folder.
func (s *Site) inConfDir(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	absolute, _ := filepath.Abs(filepath.Join(s.ConfDir, path)) // it fails only without a working directory
	return absolute
}
