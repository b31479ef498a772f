//go:build interop

package takeover

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/hadoop/zk"
	"heddle/internal/site"
)

func TestJobsGoOnWithDigestACLs(t *testing.T) {
	c := newCluster(t)
	c.ZooKeeper(1, nil)
	c.Set("yarn.resourcemanager.zk-acl", "digest:"+zk.DigestID("rm:secret")+":rwcda",
		"yarn.resourcemanager.zk-auth", "@"+c.WriteFile("auth", "digest:rm:secret\r\n"), "yarn.resourcemanager.zk-appid-node.split-index", "2")
	hadoop, heddle := newPair(t, c)
	jobsGoOn(t, c, hadoop, heddle, func(*side) {})

	stranger := heddle.conf.Fork("stranger")
	stranger.Set("yarn.resourcemanager.zk-auth", "digest:rm:wrong")
	contains(t, stranger.Heddle("manager").Run().Stderr, "stays out of the election", "denies access", "hadoop.zk.auth")
}

func TestJobsGoOnUnderKerberos(t *testing.T) {
	c := newCluster(t)
	kdc := c.Kerberos("alice")
	c.ZooKeeper(1, kdc)
	c.Set("hadoop.zk.acl", "sasl:rm:rwcda", "yarn.resourcemanager.zk-delegation-token-node.split-index", "1")
	c.SetIn(harness.CoreSite, "hadoop.user.group.static.mapping.overrides", "yarn=hadoop;alice=users")
	c.Env = append(c.Env, kdc.Ticket("alice"))
	hadoop, heddle := newPair(t, c)
	hadoop.conf.JVM = append(hadoop.conf.JVM, hadoop.conf.JAAS("Client", "rm/localhost", kdc.Keytab("rm")))
	alice := logIn(t, c, kdc)
	hadoop.login, heddle.login = alice.Login(), alice.Login()

	// Each leader takes over the tokens of those before it, and cancels the last as its owner.
	var live []token.Token
	var cancelled *token.Token
	jobsGoOn(t, c, hadoop, heddle, func(leader *side) {
		use := func(issued token.Token) error {
			holder := &side{conf: leader.conf, login: alice.TokenLogin(issued)}
			_, err := holder.newApp("")
			return err
		}
		if cancelled != nil && use(*cancelled) == nil {
			t.Error("a cancelled token works")
		}
		if n := len(live); n > 0 {
			cancelled, live = new(live[n-1]), live[:n-1]
			must(t, use(*cancelled))
			must(t, leader.call("cancelDelegationToken", &yarnpb.CancelDelegationTokenRequestProto{Token: cancelled.Proto()}, &yarnpb.CancelDelegationTokenResponseProto{}))
		}
		for _, issued := range live {
			must(t, use(issued))
			must(t, leader.call("renewDelegationToken", &yarnpb.RenewDelegationTokenRequestProto{Token: issued.Proto()}, &yarnpb.RenewDelegationTokenResponseProto{}))
		}
		for _, renewer := range []string{"alice", "somebody"} {
			var response yarnpb.GetDelegationTokenResponseProto
			must(t, leader.call("getDelegationToken", &yarnpb.GetDelegationTokenRequestProto{Renewer: &renewer}, &response))
			live = append(live, token.FromProto(response.Token))
		}
	})
	if _, _, err := dial(t, c).Get(t.Context(), "/rmstore/HeddleRoot", false); !errors.Is(err, zk.ErrDenied) {
		t.Errorf("a session without a login reads heddle's nodes: %v", err)
	}
}

func logIn(t *testing.T, c *harness.Cluster, kdc *harness.KDC) *security.Provider {
	t.Setenv("KRB5_CONFIG", kdc.Config())
	t.Setenv("KRB5CCNAME", strings.TrimPrefix(kdc.Ticket("alice"), "KRB5CCNAME="))
	s, err := site.Load(site.Options{ConfDir: c.Conf})
	must(t, err)
	settings, problems := s.Security()
	must(t, problems.Err())
	provider, err := security.New(settings, security.Client)
	must(t, err)
	t.Cleanup(provider.Close)
	return provider
}

// jobsGoOn starts Spark and MapReduce under Hadoop, and kills first Hadoop and then heddle.
func jobsGoOn(t *testing.T, c *harness.Cluster, hadoop, heddle *side, eachTerm func(leader *side)) {
	hadoop.start("ACTIVE")
	heddle.start("STANDBY")
	machine := c.Fork("nodemanager")
	machine.Set("yarn.nodemanager.bind-host", "127.0.0.1", "yarn.nodemanager.localizer.address", harness.FreeAddr(t),
		"yarn.nodemanager.aux-services", "mapreduce_shuffle", "yarn.nodemanager.aux-services.mapreduce_shuffle.class", "WaitingJob$NoShuffle",
		"yarn.nodemanager.aux-services.mapreduce_shuffle.classpath", harness.Jar(t, "testdata/WaitingJob.java", harness.HadoopJars(t)))
	node := machine.Java("org.apache.hadoop.yarn.server.nodemanager.NodeManager").Start()
	mapReduce, dir := startMapReduce(t, c)
	spark := c.PausedSpark("cluster")
	mapReduce.Await("the map", harness.Exists(dir+"/started"))
	first := hadoop.submit("first")
	eachTerm(hadoop)

	hadoop.Kill()
	heddle.await("ACTIVE")
	hadoop.start("STANDBY")
	spark.AddExecutor()
	must(t, os.WriteFile(dir+"/ask", nil, 0o644))
	contains(t, mapReduce.OK(), "maps=1")
	heddle.knows(first, "first root.default ACCEPTED APP_UNDEFINED")
	must(t, heddle.kill(first))
	second := heddle.submit("second")
	lateJob, lateDir := startMapReduce(t, c)
	lateJob.Await("the map", harness.Exists(lateDir+"/started"))
	eachTerm(heddle)

	heddle.Kill()
	hadoop.await("ACTIVE")
	hadoop.knows(first, "first root.default KILLED APP_KILLED")
	hadoop.knows(second, "second root.default ACCEPTED APP_UNDEFINED")
	eachTerm(hadoop)
	must(t, os.WriteFile(lateDir+"/ask", nil, 0o644))
	contains(t, lateJob.OK(), "maps=1")
	spark.Finish()
	finishMapReduce(t, hadoop, dir)
	finishMapReduce(t, hadoop, lateDir)

	// Spark has a master and two executors, and each MapReduce job a master and a map.
	started := regexp.MustCompile(`Start request for (container_\w+)`).FindAllString(node.Stderr(), -1)
	if slices.Sort(started); len(started) != 7 || len(slices.Compact(slices.Clone(started))) != 7 {
		t.Errorf("the node started %q, want 7 different containers", started)
	}
}

func startMapReduce(t *testing.T, c *harness.Cluster) (client *harness.Process, dir string) {
	dir, err := os.MkdirTemp(c.Dir, "job")
	must(t, err)
	must(t, os.WriteFile(dir+"/in", []byte("a line\n"), 0o644))
	c.MapReduce("") // for its settings
	return c.Program("testdata/WaitingJob.java", dir).Start(), dir
}

func finishMapReduce(t *testing.T, leader *side, dir string) {
	must(t, os.WriteFile(dir+"/resume", nil, 0o644))
	maps, err := os.ReadDir(dir + "/started")
	must(t, err)
	container, err := yarnid.ParseContainer(maps[0].Name())
	must(t, err)
	leader.knows(container.Attempt.App, "waiting root.default FINISHED APP_SUCCEEDED")
	output, err := os.ReadFile(filepath.Join(dir, "out", "part-m-00000"))
	must(t, err)
	contains(t, string(output), "a line")
}
