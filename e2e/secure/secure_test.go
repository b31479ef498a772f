//go:build interop

// Package secure runs heddle under Kerberos, against MIT's KDC and Hadoop's own
// clients and HDFS.
package secure

import (
	"os/exec"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/auth/security"
	"heddle/internal/site"
)

var protections = []string{"authentication", "integrity", "privacy"}

// A cluster is a conf folder under Kerberos, whose servers accept every level of protection.
type cluster struct {
	*harness.Cluster
	kdc *harness.KDC
}

func newCluster(t *testing.T) cluster {
	c := harness.New(t)
	kdc := c.Kerberos("alice", "mallory", "oozie", "stranger")
	t.Setenv("KRB5_CONFIG", kdc.Config())
	c.SetIn(harness.CoreSite, "hadoop.rpc.protection", "privacy,integrity,authentication")
	c.Set("yarn.acl.enable", "true", "yarn.admin.acl", "yarn")
	return cluster{c, kdc}
}

// at returns a client's copy of the conf folder, which insists on one level of protection.
func (c cluster) at(protection string) cluster {
	fork := c.Fork(protection)
	fork.SetIn(harness.CoreSite, "hadoop.rpc.protection", protection)
	return cluster{fork, c.kdc}
}

// login makes this process a daemon, or a client with a user's ticket.
func (c cluster) login(t *testing.T, role security.Role, user string) (*site.Site, *security.Provider) {
	t.Helper()
	name, value, _ := strings.Cut(c.kdc.Ticket(user), "=")
	t.Setenv(name, value)
	s, err := site.Load(site.Options{ConfDir: c.Conf, DataDir: c.Dir})
	must(t, err)
	settings, problems := s.Security()
	must(t, problems.Err())
	provider, err := security.New(settings, role)
	must(t, err)
	t.Cleanup(provider.Close)
	return s, provider
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts a heddle daemon. Only its probes answer without credentials.
func (c cluster) serve(command, webAddress string) *harness.Process {
	return c.Heddle(command).Serve(func() error {
		return exec.Command("curl", "--silent", "--fail", "--insecure", c.url(webAddress, "/readyz")).Run()
	})
}

func (c cluster) url(address, path string) string {
	if c.Get("yarn.http.policy") == "HTTPS_ONLY" {
		return "https://" + address + path
	}
	return "http://" + address + path
}

func (c cluster) as(user string, cmd *harness.Cmd) *harness.Cmd { return cmd.With(c.kdc.Ticket(user)) }

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s lacks %q:\n%s", what, want, got)
	}
}
