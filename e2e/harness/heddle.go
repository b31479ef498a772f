package harness

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// buildHeddle builds the checkout's binary once for each test process. The path
// is stable, so the link is skipped when nothing has changed.
var buildHeddle = sync.OnceValues(func() (string, error) {
	checkout := sha256.Sum256([]byte(Root()))
	path := filepath.Join(os.TempDir(), fmt.Sprintf("heddle-bin-%d-%x", os.Getuid(), checkout[:4]), "heddle")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/heddle")
	build.Dir = Root()
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building heddle: %w\n%s", err, out)
	}
	return path, nil
})

// Binary returns the path of the heddle binary, built from this checkout.
func Binary(t T) string {
	t.Helper()
	path, err := buildHeddle()
	must(t, err)
	return path
}

// Heddle prepares a heddle command. Its conf and data folders are the cluster's.
func (c *Cluster) Heddle(args ...string) *Cmd {
	return c.Command(Binary(c.t), args...).named("heddle-" + args[0])
}

// Up starts `heddle up` and waits until its nodes have registered.
func (c *Cluster) Up(args ...string) *Process {
	c.t.Helper()
	return c.Heddle(append([]string{"up"}, args...)...).Serve(func() error { return c.hasNode("") })
}

// Manager starts heddle's manager and waits until it serves. One of an HA pair
// may be the standby.
func (c *Cluster) Manager(args ...string) *Process {
	c.t.Helper()
	return c.Heddle(append([]string{"manager"}, args...)...).Serve(c.managerReady)
}

// Agent starts heddle's agent on a fork of the conf folder with further keys of
// yarn-site.xml, and waits until the manager lists it.
func (c *Cluster) Agent(pairs ...string) *Process {
	c.t.Helper()
	node := c.Fork("agent")
	node.Set(pairs...)
	return node.Heddle("agent").Serve(node.nodeReady)
}

// HA configures two managers, rm1 and rm2, that elect a leader on etcd or, with no
// endpoint, on the ZooKeeper that was started before. It returns the conf folder of each. Set other keys first.
func (c *Cluster) HA(etcdEndpoint string) (rm1, rm2 *Cluster) {
	c.Set(
		"yarn.resourcemanager.ha.enabled", "true",
		"yarn.resourcemanager.ha.rm-ids", "rm1,rm2",
		"yarn.resourcemanager.cluster-id", filepath.Base(c.Dir),
		"heddle.ha.etcd.endpoints", etcdEndpoint,
	)
	for _, key := range managerAddresses {
		c.Set(key+".rm1", c.Get(key), key+".rm2", FreeAddr(c.t), key, "")
	}
	rm1, rm2 = c.Fork("rm1"), c.Fork("rm2")
	rm1.Set("yarn.resourcemanager.ha.id", "rm1")
	rm2.Set("yarn.resourcemanager.ha.id", "rm2")
	return rm1, rm2
}

// Etcd starts a one-member etcd and returns its client endpoint, as host:port.
func (c *Cluster) Etcd(args ...string) (endpoint string, p *Process) {
	c.t.Helper()
	endpoint, peer := FreeAddr(c.t), "http://"+FreeAddr(c.t)
	return endpoint, c.Command("etcd", append([]string{
		"--data-dir", filepath.Join(c.Dir, c.unique("etcd")), "--logger", "zap", "--log-level", "warn",
		"--listen-client-urls", "http://" + endpoint, "--advertise-client-urls", "http://" + endpoint,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default=" + peer,
	}, args...)...).Serve(func() error { return GetJSON("http://"+endpoint+"/health", new(any)) })
}
