//go:build interop

package secure

import (
	"os"
	"path/filepath"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

// TestKerberizedCluster shares one cluster, which is slow to start, among its parts.
func TestKerberizedCluster(t *testing.T) {
	c := newCluster(t)
	c.SetIn(harness.CoreSite, "hadoop.proxyuser.oozie.users", "alice", "hadoop.proxyuser.oozie.hosts", "127.0.0.0/8",
		"hadoop.user.group.static.mapping.overrides", "yarn=hadoop")
	c.Set("yarn.log-aggregation-enable", "true", "yarn.nodemanager.remote-app-log-dir", "/logs")
	c.HDFS()
	c.makeFolders(t)
	t.Run("HDFS", c.testFiles)

	manager := c.serve("manager", c.Get(harness.WebAddress))
	c.serve("agent", c.Get("yarn.nodemanager.webapp.address"))
	c.Env = append(c.Env, c.kdc.Ticket("alice"))
	job := c.StartSpark("cluster")
	job.Finish()
	app := job.AppID()

	c.testCommands(t, app)
	harness.Eventually(t, "the aggregated logs", func() error { return c.aggregated(t, app) })
	contains(t, "yarn logs", c.Yarn("logs", "-applicationId", app).OK(), "Final app status: SUCCEEDED")
	contains(t, "heddle logs", c.Heddle("logs", app).OK(), "Final app status: SUCCEEDED")
	contains(t, "heddle run", c.Heddle("run", "--", "echo", "hello").OK(), "hello")
	contains(t, "heddle without a ticket", c.as("nobody", c.Heddle("apps")).Run().Stderr, "run kinit")
	contains(t, "the manager's log", manager.Stderr(), "user=alice")
}

// testCommands reaches each level of protection with a ticket, and with a token
// for the two that Spark's master and executors did not use.
func (c cluster) testCommands(t *testing.T, app string) {
	contains(t, "the report", c.at("authentication").Yarn("application", "-status", app).OK(), "Final-State : SUCCEEDED")
	contains(t, "the nodes", c.at("integrity").Yarn("node", "-list").OK(), "Total Nodes:1")
	proxy := c.as("oozie", c.at("privacy").Yarn("rmadmin", "-refreshQueues")).With("HADOOP_PROXY_USER=alice").Run()
	contains(t, "the refusal of oozie acting as alice", proxy.Stderr, "user alice may not refresh")

	issued := c.delegationToken(t, "alice")
	issued.Service = c.Get(harness.ClientAddress)
	file := filepath.Join(c.Dir, "alice.token")
	must(t, os.WriteFile(file, token.Credentials{Tokens: map[string]token.Token{"rm": issued}}.Marshal(), 0o600))
	for _, protection := range protections[:2] {
		queue := c.as("nobody", c.at(protection).Yarn("queue", "-status", "default")).With(token.FileVariable + "=" + file)
		contains(t, "the queue", queue.OK(), "State : RUNNING")
	}
	c.as("yarn", c.Command("kinit", "-kt", c.kdc.Keytab("rm"), "rm/localhost")).OK()
	contains(t, "the policy, fetched with SPNEGO", c.as("yarn", c.Yarn("schedulerconf", "-getConf")).OK(), "root.default.capacity")
}

func (c cluster) delegationToken(t *testing.T, user string) token.Token {
	t.Helper()
	s, provider := c.login(t, security.Client, user)
	manager := ipc.NewClient(ipc.ClientConfig{Addresses: []string{s.Managers[0].Client}, Protocol: yarnpb.ClientProtocol, Login: provider.Login()})
	defer manager.Close()
	var response yarnpb.GetDelegationTokenResponseProto
	must(t, manager.Call(t.Context(), "getDelegationToken", &yarnpb.GetDelegationTokenRequestProto{Renewer: &user}, &response))
	return token.FromProto(response.Token)
}
