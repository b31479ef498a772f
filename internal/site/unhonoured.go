package site

import (
	"regexp"
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
)

// A feature is something that a site turns on and heddle does not do. One finding stands for all its keys.
type feature struct {
	key    string // turns it on, with any value but false, nothing or a match of unless
	unless string
	family string // matches its other keys
	loss   string
}

const mastersPartitionLoss = "ApplicationMasters are not sent to this partition; have applications name it, as with spark.yarn.am.nodeLabelExpression"

var features = []feature{
	{schedulerKey, `\.(Capacity|Fair)Scheduler$`, "", "heddle follows the Capacity Scheduler, or converts the Fair Scheduler's file; describe the queues in " + PolicyFile},
	{managerPrefix + "zk-address", "", "", "has no effect: heddle uses ZooKeeper only with high availability and no etcd, so applications that Hadoop stored are not taken over; let them end first"},
	{"yarn.federation.enabled", "", `^yarn\.federation\.`, "the cluster does not join the federation; keep Hadoop's ResourceManager if it must"},
	{agentPrefix + "amrmproxy.enabled", "", `\.amrmproxy\.`, "ApplicationMasters talk to the manager directly; set this to false"},
	{managerPrefix + "reservation-system.enable", "", `\.reservation-system\.`, "reservations are refused; give their users a queue with a guarantee"},
	{managerPrefix + "resource-profiles.enabled", "", `\.resource-profiles\.`, "there are no resource profiles; have applications state their sizes"},
	{managerPrefix + "opportunistic-container-allocation.enabled", "", `opportunistic|\.nm-container-queuing\.`, "opportunistic containers are refused; have applications ask for guaranteed ones"},
	{agentPrefix + "distributed-scheduling.enabled", "", `\.distributed-scheduling\.`, "only the manager schedules; set this to false"},
	{managerPrefix + "placement-constraints.handler", `^disabled$`, `\.placement-constraints\.`, "requests with placement constraints are refused; use partitions or host names"},
	{agentPrefix + "node-attributes.provider", "", `\.node-attributes?\.`, "nodes have no attributes; use partitions"},
	{"yarn.sharedcache.enabled", "", `^yarn\.sharedcache\.`, "agents upload nothing to the shared cache; put common jars in HDFS, readable by all"},
	{"yarn.webapp.ui2.enable", "", `^yarn\.webapp\.ui2\.`, "/ui2 is not served; use heddle's pages, at the same address without /ui2"},
	{"yarn.webapp.api-service.enable", "", "", "the YARN Services API is not served, so `yarn app -launch` fails; keep Hadoop's ResourceManager if you run such services"},
	{"yarn.web-proxy.address", "", `^yarn\.web-proxy\.`, "applications' pages are served by the manager's own proxy; stop the separate one, and remove this key"},
	{managerPrefix + "configuration.provider-class", `\.LocalConfigurationProvider$`, `\.configuration\.file-system-based-store$`, "refreshes read the local folder only; copy the shared files there"},
	{managerPrefix + "submission-preprocessor.enabled", "", `\.submission-preprocessor\.`, "submissions keep their own queue, partition and tags; use placement rules"},
	{managerPrefix + "application-tag-based-placement.enable", "", `\.application-tag-based-placement\.`, "applications are placed by their submitter, not by a userid tag; submit as that user through a proxy user"},
	{managerPrefix + "nodemanager.minimum.version", `^NONE$`, "", "nodes of any version may register; limit them with an include file"},
	{managerPrefix + "node-labels.am.default-node-label-expression", "", `\.node-labels\.am\.`, mastersPartitionLoss},
	{"yarn.node-labels.am.default-node-label-expression", "", "", mastersPartitionLoss}, // EMR's name for it
	{managerPrefix + "node-labels.provider", "", `^yarn\.resourcemanager\.node-labels\.provider\.`, "no Java class gives nodes their partitions; use `heddle partitions assign`, or have each agent name its own"},
	{"yarn.node-labels.exclusive-enforced-partitions", "", "", "an application's asks may name other partitions than its own; limit them with each queue's accessible-node-labels"},
	{managerPrefix + "application-master-service.processors", "", "", "no Java class sees or changes ApplicationMasters' requests; remove this key, or keep Hadoop's ResourceManager if you rely on it"},
	{"hadoop.security.key.provider.path", "", "", "tokens of the key management server are not renewed, and agents do not present them; keep jobs' files and aggregated logs out of encryption zones, and give long jobs a keytab"},
	{"hadoop.security.instrumentation.requires.admin", "", "", "every user may read /conf, without its secrets, /jmx and /metrics; put a gateway in front to hide them"},
	{agentPrefix + "pluggable-device-framework.enabled", "", `\.pluggable-device-framework\.`, "no Java plug-in finds or isolates devices; state their number in yarn.nodemanager.resource-type.NAME"},
	{agentPrefix + "elastic-memory-control.enabled", "", `\.elastic-memory-control\.`, "each container is held to its own memory; raise the sizes of those that rely on spare memory"},
	{agentPrefix + "numa-awareness.enabled", "", `\.numa-awareness\.`, "containers are not bound to NUMA nodes; wrap them with heddle.agent.launcher"},
	{agentPrefix + "resource.network.enabled", "", `\.resource\.network\.`, "containers' bandwidth is not limited; shape it outside heddle"},
	{agentPrefix + "resource.disk.enabled", "", "", "containers get no share of disk time; set it outside heddle"},
	{agentPrefix + "container-log-monitor.enable", "", `\.container-log-monitor\.`, "a container is not killed for the size of its logs; the disk check still applies"},
	{agentPrefix + "log-aggregation.policy.class", `\.AllContainerLogAggregationPolicy$`, `\.log-aggregation\.policy\.`, "the logs of all containers are aggregated; lower yarn.log-aggregation.retain-seconds to save space"},
	{agentPrefix + "webapp.cross-origin.enabled", "", "", "pages of other sites cannot read the agent's REST API; put a gateway in front that adds the headers"},
	{managerPrefix + "webapp.cross-origin.enabled", "", "", "pages of other sites, such as Tez's UI, cannot read the manager's REST API; put a gateway in front that adds the headers"},
}

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

var (
	// ours matches the keys that a ResourceManager or NodeManager might read.
	ours = anyOf(`^yarn\.`, `^heddle\.`, `^mapreduce\.shuffle\.`)
	// others matches those that other programs read from the same files, and that work as they did.
	others = anyOf(`^yarn\.(app|client|router|service|services|timeline-service|sharedcache|minicluster|apps|ipc|dispatcher|fail-fast|is)\b`,
		`^yarn\.log\.server\.`, `^yarn\.resourcemanager\.connect\.`, `^yarn\.(admin\.)?(user|group|home|log\.dir)$`, `^yarn\.tracking\.`)
	// machinery matches those that tune or select a part of Hadoop that heddle has no counterpart of.
	machinery = anyOf(`thread|pool-size|dispatcher|retry|retries|backoff|[.-]cache[.-]|buffer|batch|queue[.-]size|page-size`,
		`liveness-monitor\.interval|liveliness|monitor\.interval|interval-ms$|interval-secs?$|interval-seconds$|update-interval|check-interval`,
		`zk-|\.zk\.|state-store|leveldb|store\.class$|fs-store|\.curator|automatic-failover|\.fencer|failover-controller|work-preserving-recovery`,
		`[.-]metrics|\.metric\.|history-writer|activities-manager|debug|manager-class$|\.validator$|calculator\.class$|process-tree|process-kill`,
		`\.localizer\.|\.collector-service\.|linux-container-executor\.(path|group|resources-handler|cgroups\.(mount|delete-))|\.windows-|\.delete\.`,
		`^mapreduce\.shuffle\.`, `log\.retain-second$`, `\.log-aggregation\.file-controller\.`, `\.webapp\.(delegation-token-auth-filter|spnego|xfs-filter|rest-csrf)`,
		`\.runtime\.linux\.(runc|sandbox-mode)\.`, `\.resource-plugins\.(fpga|gpu\.docker-plugin)`, `\.nodemanager-connect`, `\.resourcemanager\.connect\.`,
		`\.delegation-token(-renewer|\.max-conf)`, `\.delayed\.delegation`, `increment-allocation`, `\.resourcemanager\.minimum\.version$`, `\.scheduler\.monitor\.policies$`,
		`\.webapp\.(https\.)?address`, `\.webapp\.proxyuser\.`, `fail-fast|epoch\.range|heartbeat-interval-|skip\.node|-in-memory$|scan-interval|\.proxy\..*timeout|registry`,
		`^yarn\.webapp\.ui1\.`, `^yarn\.scheduler\.configuration\.`, `exit-code-file|emit-container-events|container-localizer|disk-validator|containers-launcher|least-load`,
		`diagnostics-maximum-size|\.container\.stderr\.|log-dirs\.permissions|include-older|untracked|system-credentials`,
		`^yarn\.scheduler\.fair\.(assignmultiple|max\.assign|dynamic|continuous|locality|update)`)
	// alwaysOn matches the switches of things that heddle cannot leave out.
	alwaysOn   = anyOf(`\.container-monitor\.enabled$`, `-threshold\.enabled$`, `\.enable-local-cleanup$`)
	agentsKeys = anyOf(`^yarn\.nodemanager\.`, `^heddle\.agent\.`, `^mapreduce\.shuffle\.`, `^yarn\.log-aggregation[.-](enable|file|debug)`)
)

// Reader returns the daemon that a key is meant for.
func Reader(key string) Daemon {
	if agentsKeys.MatchString(key) {
		return AgentDaemon
	}
	return ManagerDaemon
}

// Unhonoured has a finding for each setting that no part of heddle reads.
func (s *Site) Unhonoured() (findings []Finding) {
	r := s.readAll()
	unread := r.Unread()
	for _, f := range features {
		i := slices.IndexFunc(unread, func(p conf.Property) bool { return p.Key == f.key && isOn(p) })
		if i < 0 {
			continue
		}
		if p, _ := r.Lookup(f.key); f.unless == "" || !regexp.MustCompile(f.unless).MatchString(p.Value) {
			findings = append(findings, Finding{p.Warnf("%s", f.loss), Lost, []Daemon{Reader(p.Key)}})
		}
		unread = slices.Delete(unread, i, i+1)
	}
	if p, _ := r.Lookup("yarn.node-labels.enabled"); isOn(p) && slices.ContainsFunc(unread, inLabelStore) && !r.Has(partitionsKey) {
		findings = append(findings, Finding{p.Warnf("the node labels that Hadoop has stored are not read; `heddle import` brings them over"), Lost, []Daemon{ManagerDaemon}})
	}
	_, converted := s.AllocationFile()
	for _, p := range unread {
		if setAside := converted && strings.HasPrefix(p.Key, policy.Prefix); p.File != "" && (setAside || !policy.Reads(p.Key)) {
			effect, reason := judgeUnread(p, converted)
			findings = append(findings, Finding{p.Warnf("%s", reason), effect, []Daemon{Reader(p.Key)}})
		}
	}
	return findings
}

// readAll returns a reader that has read every setting.
func (s *Site) readAll() *conf.Reader {
	r := conf.NewReader(s.Config)
	new(*s).readCore(r)
	readStore(s, r)
	readPartitions(s, r)
	readSecurity(s, r)
	readManager(s, r)
	readAgent(s, r)
	readTokens(s, r)
	readAPI(s, r)
	readTimeline(s, r)
	r.MarkRead(allocationFileKey)
	for _, key := range []string{"preemption", "waitTimeBeforeKill", "user-as-default-queue", "allow-undeclared-pools", "sizebasedweight"} {
		r.MarkRead("yarn.scheduler.fair." + key) // the conversion does
	}
	return r
}

func inLabelStore(p conf.Property) bool { return p.Key == "yarn.node-labels.fs-store.root-dir" }

func isOn(p conf.Property) bool {
	value := strings.TrimSpace(p.Value)
	return value != "" && !strings.EqualFold(value, "false")
}

func judgeUnread(p conf.Property, converted bool) (Effect, string) {
	inFeature := slices.ContainsFunc(features, func(f feature) bool {
		return p.Key == f.key || f.family != "" && regexp.MustCompile(f.family).MatchString(p.Key)
	})
	switch {
	case strings.HasPrefix(p.Key, "heddle."):
		return NoEffect, "has no effect: heddle has no such key; check its spelling"
	case !ours.MatchString(p.Key), others.MatchString(p.Key):
		return Harmless, "belongs to another program"
	case strings.HasPrefix(p.Key, policy.Prefix), strings.HasPrefix(p.Key, "yarn.scheduler.fair.") && !converted:
		return Harmless, "belongs to the scheduler that is not in use"
	case alwaysOn.MatchString(p.Key) && isOn(p):
		return Harmless, "asks for what heddle does anyway"
	case alwaysOn.MatchString(p.Key):
		return NoEffect, "has no effect: heddle cannot turn this off; remove it"
	case inFeature, !isOn(p):
		return Harmless, "belongs to a feature that is off, or that heddle lacks"
	case machinery.MatchString(p.Key):
		return Harmless, "only tunes Hadoop's own machinery"
	}
	return NoEffect, "has no effect: heddle does not read this key; check its spelling, or remove it"
}
