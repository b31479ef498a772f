package site

import (
	"cmp"
	"net"
	"os"
	"path"
	"strings"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/zk"
	"heddle/internal/manager/settings"
)

// ImportedKey is written by `heddle import`, with the address that it read.
const ImportedKey = "heddle.imported-from"

func (s *Site) onZooKeeper(r *conf.Reader) bool {
	return s.HA && len(r.Strings(etcdPrefix+"endpoints")) == 0
}

// zkKey returns the name that a site uses for one of the keys that Hadoop has renamed.
func zkKey(r *conf.Reader, name string) string {
	old, current := managerPrefix+"zk-"+name, "hadoop.zk."+name
	if r.MarkRead(old, current); r.String(old, "") != "" {
		return old // it is in yarn-site.xml, which Hadoop reads last
	}
	return current
}

// indirect parses a value, or the file that it names after an @. Errors never repeat it, as it may be a password.
func indirect[T any](r *conf.Reader, key, fallback string, parse func(string) ([]T, error)) []T {
	text := r.String(key, fallback)
	if file, named := strings.CutPrefix(text, "@"); named {
		content, err := os.ReadFile(strings.TrimSpace(file))
		if err != nil {
			r.Errorf(key, "%v", err)
			return nil
		}
		text = strings.TrimPrefix(string(content), "\ufeff")
	}
	if text == "" {
		return nil
	}
	list, err := parse(text)
	if err != nil {
		r.Errorf(key, "%v", err)
	}
	return list
}

func readZooKeeper(s *Site, r *conf.Reader) *settings.ZooKeeper {
	const failover, stateStore = managerPrefix + "ha.automatic-failover.", managerPrefix + "zk-state-store."
	z := &settings.ZooKeeper{
		Timeout:    r.Interval(zkKey(r, "timeout-ms"), 10*time.Second, time.Millisecond),
		ClusterID:  r.String(managerPrefix+"cluster-id", ""),
		Latch:      r.Bool(managerPrefix+"ha.curator-leader-elector.enabled", false),
		Manual:     !r.Bool(failover+"enabled", true),
		AppSplit:   r.IntIn(managerPrefix+"zk-appid-node.split-index", 0, 0, 4),
		TokenSplit: r.IntIn(managerPrefix+"zk-delegation-token-node.split-index", 0, 0, 4),
		MaxBytes:   r.IntIn(managerPrefix+"zk-max-znode-size.bytes", 1<<20, 128<<10, 100<<20),
		Labels:     r.Bool("yarn.node-labels.enabled", false),
		Imported:   r.String(ImportedKey, "") != "",
	}
	chroot := readZKAddress(r, z)
	if z.ClusterID == "" && !z.Manual {
		r.Errorf(managerPrefix+"cluster-id", "must be set, as in Hadoop, since it names the election in ZooKeeper")
	}
	z.ElectionPath = path.Join("/", chroot, r.String(failover+"zk-base-path", "/yarn-leader-election"), cmp.Or(z.ClusterID, "default"))
	z.StorePath = path.Join("/", chroot, r.String(stateStore+"parent-path", "/rmstore"))
	policyPath := path.Join("/", chroot, r.String("yarn.scheduler.configuration.zk-store.parent-path", "/confstore"))
	switch class := r.String("yarn.scheduler.configuration.store.class", "file"); strings.ToLower(class) {
	case "zk":
		z.PolicyPath = policyPath
	case "memory":
	case "file":
		z.PolicyInFile = true
	default:
		z.UnreadPolicyStore = class
	}
	if folder := r.String("yarn.node-labels.fs-store.root-dir", ""); z.Labels {
		z.LabelAddress = folder
	}
	rootACL := stateStore + "root-node.acl"
	if self, err := s.Self(); err == nil && r.Has(rootACL+"."+self.ID) {
		rootACL += "." + self.ID
	}
	z.RootACL = indirect(r, rootACL, "", zk.ParseACL)
	z.ACL = indirect(r, zkKey(r, "acl"), "world:anyone:rwcda", zk.ParseACL)
	z.Auth = indirect(r, zkKey(r, "auth"), "", zk.ParseAuth)
	readZKLogin(s, r, z)
	if class := r.String(managerPrefix+"store.class", "FileSystemRMStateStore"); r.Has(managerPrefix+"recovery.enabled") &&
		r.Bool(managerPrefix+"recovery.enabled", false) && !strings.HasSuffix(class, "ZKRMStateStore") {
		r.Warnf(managerPrefix+"store.class", "Hadoop keeps its applications in %s and heddle in ZooKeeper, so they do not carry over; drain the cluster before either follows the other", class)
	}
	return z
}

// readZKAddress reads host[:port],...[/chroot], and returns the chroot.
func readZKAddress(r *conf.Reader, z *settings.ZooKeeper) string {
	key := zkKey(r, "address")
	hosts, chroot, _ := strings.Cut(r.String(key, ""), "/")
	for _, server := range conf.SplitList(hosts) {
		if _, _, err := net.SplitHostPort(server); err != nil {
			server = net.JoinHostPort(strings.Trim(server, "[]"), "2181")
		}
		z.Servers = append(z.Servers, server)
	}
	if len(z.Servers) == 0 {
		r.Errorf(managerPrefix+"ha.enabled", "the managers need somewhere to elect their leader: set hadoop.zk.address for ZooKeeper, or %sendpoints", etcdPrefix)
	}
	for _, key := range []string{"hadoop.zk.ssl.enabled", managerPrefix + "zk-client-ssl.enabled"} {
		if r.Bool(key, false) {
			r.Errorf(key, "heddle does not speak TLS to ZooKeeper; give it the servers' plain clientPort, or a TLS tunnel on this machine, and set this to false")
		}
	}
	return chroot
}

// readZKLogin asks for SASL where Hadoop must be using it. Hadoop's own switch is a JAAS file, which heddle does not read.
func readZKLogin(s *Site, r *conf.Reader, z *settings.ZooKeeper) {
	z.ServerPrincipal = r.String("hadoop.zk.server.principal", "")
	z.Principal, z.Keytab = r.String("hadoop.zk.kerberos.principal", ""), r.String("hadoop.zk.kerberos.keytab", "")
	needed := z.Principal != ""
	for _, entry := range append(z.ACL[:len(z.ACL):len(z.ACL)], z.RootACL...) {
		needed = needed || entry.Scheme == "sasl" || entry.Scheme == "auth" && len(z.Auth) == 0
	}
	if needed {
		z.ServerPrincipal = cmp.Or(z.ServerPrincipal, "zookeeper/_HOST")
	}
	if z.ServerPrincipal != "" && !s.kerberos {
		r.Errorf(zkKey(r, "acl"), "heddle logs in to ZooKeeper with SASL only when hadoop.security.authentication is kerberos; otherwise use digest entries, with hadoop.zk.auth")
	}
}
