package site

import (
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
)

// ourPrefixes start the keys that a ResourceManager or NodeManager might read.
var ourPrefixes = []string{"yarn.", "heddle.", "mapreduce.shuffle."}

// othersPrefixes start keys that other programs read from the same files, and
// that work as they did.
var othersPrefixes = []string{
	"yarn.app.", "yarn.application.classpath", "yarn.client.", "yarn.router.", "yarn.service.",
}

// alreadySo holds the values that ask for what heddle does anyway.
var alreadySo = map[string]string{
	"yarn.resourcemanager.scheduler.class":                  "org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler",
	"yarn.resourcemanager.work-preserving-recovery.enabled": "true",
	"yarn.resourcemanager.ha.automatic-failover.embedded":   "true",
	"yarn.resourcemanager.reservation-system.enable":        "false",
	"yarn.timeline-service.enabled":                         "false",
	"yarn.federation.enabled":                               "false",
}

// reasons say why a family of keys is not honoured. The first prefix that matches applies.
var reasons = []struct{ prefix, reason string }{
	{"yarn.resourcemanager.zk-", "heddle keeps its state in a file, or in etcd; see heddle.ha.etcd.endpoints"},
	{"yarn.resourcemanager.store.class", "heddle keeps its state in a file, or in etcd; see heddle.store.path"},
	{"yarn.resourcemanager.fs.state-store", "heddle keeps its state in a file, or in etcd; see heddle.store.path"},
	{"yarn.resourcemanager.leveldb-state-store", "heddle keeps its state in a file, or in etcd; see heddle.store.path"},
	{"yarn.node-labels.fs-store", "partitions are kept in heddle's store; `heddle import` brings Hadoop's over"},
	{"yarn.resourcemanager.scheduler.class", "heddle always follows the Capacity Scheduler; `heddle convert` translates the Fair Scheduler's file"},
	{"yarn.scheduler.fair.", "heddle has no Fair Scheduler; `heddle convert` translates its file"},
	{"yarn.timeline-service.", "heddle publishes nothing to the timeline service"},
	{"yarn.system-metrics-publisher.", "heddle publishes nothing to the timeline service"},
	{"yarn.resourcemanager.system-metrics-publisher.", "heddle publishes nothing to the timeline service"},
	{"yarn.resourcemanager.connect.", "heddle's agents keep trying to reach the manager; Hadoop's clients still read it"},
	{"yarn.federation.", "heddle does not join a federation"},
	{"heddle.", "heddle has no such key; check its spelling"},
	{"", "heddle does not read this key"},
}

// Unhonoured names each setting that no part of heddle reads.
func (s *Site) Unhonoured() conf.Problems {
	r := conf.NewReader(s.Config)
	new(*s).readCore(r)
	readStore(s, r)
	readPartitions(s, r)
	readSecurity(s, r)
	readManager(s, r)
	readAgent(s, r)
	readTokens(s, r)
	readAPI(s, r)
	var problems conf.Problems
	for _, p := range r.Unread() {
		if p.File != "" && isOurs(p) {
			problems = append(problems, p.Warnf("has no effect: %s", reason(p.Key)))
		}
	}
	return problems
}

// isOurs reports whether an operator would expect an unread property to change what heddle does.
func isOurs(p conf.Property) bool {
	if value, ok := alreadySo[p.Key]; ok && strings.EqualFold(value, strings.TrimSpace(p.Value)) {
		return false
	}
	return hasPrefix(p.Key, ourPrefixes) && !hasPrefix(p.Key, othersPrefixes) && !policy.Reads(p.Key)
}

func hasPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func reason(key string) string {
	i := 0
	for !strings.HasPrefix(key, reasons[i].prefix) {
		i++
	}
	return reasons[i].reason
}
