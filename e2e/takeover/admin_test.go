//go:build interop

package takeover

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/hadoop/zk"
	"heddle/internal/resource"
)

const (
	policyStore = "yarn.scheduler.configuration.store.class"
	labelStore  = "yarn.node-labels.fs-store.root-dir"
)

func (s *side) rmadmin(args ...string) harness.Result {
	cmd := s.conf.Yarn("rmadmin", args...)
	cmd.Stdin = "y\n"
	return cmd.Run()
}

func (s *side) must(r harness.Result) {
	s.t.Helper()
	if r.Status != 0 {
		s.t.Fatalf("%+v", r)
	}
}

// One Hadoop serves all the parts, because it is slow to start.
func TestAnAdministratorMovesOverAndBack(t *testing.T) {
	c := newCluster(t)
	c.ZooKeeper(1, nil)
	c.Set(policyStore, "zk", "yarn.node-labels.enabled", "true", labelStore, "file://"+filepath.Join(c.Dir, "labels"))
	c.SetScheduler("root.queues", "default,etl", "root.default.capacity", "50", "root.etl.capacity", "50")
	hadoop, heddle := newPair(t, c)
	hadoop.start("ACTIVE")
	session, nodes := dial(t, c), fake.New(t, hadoop.conf, resource.Basic())
	nodes.AddPartition("gpu", false)
	nodes.AddNodes(2, resource.Of(51200, 16), "")
	gpuNode := nodes.AddNodes(1, resource.Of(8192, 8), "gpu")[0].ID
	hadoop.conf.Yarn("schedulerconf", "-update", "root.default:capacity=30;root.etl:capacity=70", "-global", "yarn.scheduler.capacity.note=naïve 🧵").OK()
	etl := hadoop.submit("etl", inQueue("etl"), managed, func(app *yarnpb.ApplicationSubmissionContextProto) {
		app.Resource = yarnpb.NewResource(resource.Basic(), resource.Of(8192, 1)) // too large for the nodes that beat, so it waits
	})

	t.Run("rehearsal", func(t *testing.T) { rehearsalChangesNothing(t, hadoop, heddle, session, etl) })
	t.Run("stale files", func(t *testing.T) { staleFilesKeepHeddleOut(t, hadoop, heddle, session) })
	t.Run("bad input", func(t *testing.T) { badNodesKeepHeddleOut(t, heddle, session, etl) })

	finished, retried := hadoop.finishOneAndFailAnAttempt(6144)

	// A field from some later Hadoop.
	appNode := hadoopRoot + "/RMAppRoot/" + etl.String()
	unknown := protowire.AppendString(protowire.AppendTag(nil, 99, protowire.BytesType), "from the future")
	rewrite(t, session, appNode, func(data []byte) []byte { return append(data, unknown...) })

	heddle.start("STANDBY")
	heddle.must(hadoop.rmadmin("-transitionToStandby", "--forcemanual", "rm1"))
	heddle.must(hadoop.rmadmin("-transitionToActive", "--forcemanual", "rm2"))
	heddle.knows(etl, "etl root.etl ACCEPTED APP_UNDEFINED")
	contains(t, c.Heddle("export").OK(), "<value>70</value>", "naïve 🧵")
	contains(t, c.Heddle("history").OK(), "Hadoop")
	contains(t, c.Heddle("partitions").OK(), "gpu")
	heddle.knowsTheEnds(finished, retried)
	must(t, heddle.kill(etl))
	finished, retried = heddle.finishOneAndFailAnAttempt(102400) // the only node now, so it sets the AM limit
	if data, _, err := session.Get(t.Context(), appNode, false); err != nil || !bytes.Contains(data, unknown) {
		t.Errorf("the unknown field is lost: %v", err)
	}

	heddle.conf.Yarn("schedulerconf", "-update", "root.etl:capacity=60", "-add", "root.fresh:capacity=10").OK()
	fake.New(t, heddle.conf, resource.Basic()).AddPartition("ssd", true)
	fresh := heddle.submit("fresh", inQueue("fresh"))
	heddle.must(heddle.rmadmin("-transitionToStandby", "--forcemanual", "rm2"))
	hadoop.await("ACTIVE")
	hadoop.knows(etl, "etl root.etl KILLED APP_KILLED")
	hadoop.knowsTheEnds(finished, retried)
	hadoop.knows(fresh, "fresh root.fresh ACCEPTED APP_UNDEFINED")
	contains(t, restText(t, hadoop, "/scheduler-conf"), "root.fresh.capacity", "naïve")
	contains(t, restText(t, hadoop, "/get-node-labels"), "exclusivity:false name:gpu", "exclusivity:true name:ssd")
	contains(t, restText(t, hadoop, "/get-node-to-labels"), gpuNode, "gpu")

	// Hadoop's later word wins over what heddle stored.
	must(t, hadoop.kill(fresh))
	hadoop.conf.Yarn("schedulerconf", "-update", "root.etl:capacity=55;root.fresh:capacity=15").OK()
	hadoop.Stop()
	heddle.await("ACTIVE")
	heddle.knows(fresh, "fresh root.fresh KILLED APP_KILLED")
	contains(t, c.Heddle("export").OK(), "<value>55</value>")
}

func (s *side) finishOneAndFailAnAttempt(nodeMB int64) (finished, retried yarnid.App) {
	f := fake.New(s.t, s.conf, resource.Basic())
	f.AddAgents(1, resource.Of(nodeMB, 8), "")
	one := f.Run(fake.App{Name: "finished", Master: resource.Of(1024, 1)})
	must(s.t, one.Finish())
	f.Round()
	s.knows(one.ID, "finished root.default FINISHED APP_SUCCEEDED")
	other := f.Run(fake.App{Name: "retried", Master: resource.Of(1024, 1)})
	must(s.t, s.call("failApplicationAttempt", &yarnpb.FailApplicationAttemptRequestProto{ApplicationAttemptId: yarnpb.NewAttemptID(other.ID.Attempt(1))},
		&yarnpb.FailApplicationAttemptResponseProto{}))
	s.inSecondAttempt(other.ID)
	s.submit("stored after the attempt")
	return one.ID, other.ID
}

func (s *side) knowsTheEnds(finished, retried yarnid.App) {
	s.knows(finished, "finished root.default FINISHED APP_SUCCEEDED")
	s.inSecondAttempt(retried)
	must(s.t, s.kill(retried))
}

func (s *side) inSecondAttempt(id yarnid.App) {
	s.Await("a second attempt", func() error {
		r, err := s.report(id)
		if err == nil && (r.GetCurrentApplicationAttemptId().GetAttemptId() != 2 || r.GetYarnApplicationState() != yarnpb.YarnApplicationStateProto_ACCEPTED) {
			return fmt.Errorf("the report is %v", r)
		}
		return err
	})
}

func restText(t *testing.T, s *side, path string) string {
	var answer any
	must(t, harness.GetJSON(s.conf.URL("/ws/v1/cluster"+path), &answer))
	return fmt.Sprint(answer)
}

func rewrite(t *testing.T, s *zk.Session, at string, change func([]byte) []byte) (undo func()) {
	data, _, err := s.Get(t.Context(), at, false)
	must(t, err)
	must(t, s.Multi(t.Context(), zk.Set(at, change(bytes.Clone(data)), zk.AnyVersion)))
	return func() { must(t, s.Multi(t.Context(), zk.Set(at, data, zk.AnyVersion))) }
}

func rehearsalChangesNothing(t *testing.T, hadoop, heddle *side, session *zk.Session, etl yarnid.App) {
	defer unchanged(t, session)()
	contains(t, heddle.conf.Heddle("check", "--against", hadoop.conf.URL("")).OK(), "No queue's guarantee", "1 running application would carry over, and 0 would not")

	for _, c := range []struct{ key, value, want string }{
		{"yarn.resourcemanager.cluster-id", "other", "nobody leads its election"},
		{"yarn.resourcemanager.ha.curator-leader-elector.enabled", "true", "nobody leads its election"},
		{"yarn.resourcemanager.nodes.exclude-path", "missing", "exclude-path"},
		{"hadoop.zk.address", harness.FreeAddr(t), "reading ZooKeeper at"},
		{"yarn.scheduler.minimum-allocation-mb", "0", "were not compared"},
	} {
		wrong := heddle.conf.Fork("wrong")
		wrong.Set(c.key, c.value)
		if r := wrong.Heddle("check", "--against", hadoop.conf.URL("")).Run(); r.Status != 1 || !strings.Contains(r.Stdout+r.Stderr, c.want) {
			t.Errorf("with %s=%s: %+v", c.key, c.value, r)
		}
	}

	// With the file in place of Hadoop's store, and without the queue.
	other := heddle.conf.Fork("other")
	other.Set(policyStore, "file")
	other.SetScheduler("root.queues", "default,batch", "root.etl.capacity", "", "root.batch.capacity", "50", "root.default.maximum-am-resource-percent", "0.6")
	r := other.Heddle("check", "--against", hadoop.conf.URL("")).Run()
	contains(t, strings.Join(strings.Fields(r.Stdout+r.Stderr), " "), "root.default (default) guarantee 30 GiB 50 GiB", "root.default (default) AM limit 50 GiB 60 GiB",
		"root.etl (default) maximum 100 GiB 0", "root.batch (default) guarantee 0", "and 1 would not. "+etl.String()+": ")
	if r.Status != 1 {
		t.Errorf("the exit status is %d", r.Status)
	}
}

func staleFilesKeepHeddleOut(t *testing.T, hadoop, heddle *side, session *zk.Session) {
	defer unchanged(t, session)()
	for key, value := range map[string]string{policyStore: "leveldb", labelStore: "file:///on/another/machine"} {
		other := heddle.conf.Fork("other")
		other.Set(key, value)
		contains(t, other.Heddle("manager").Run().Stderr, "stays out of the election", key, "heddle import")
		other.Heddle("import", hadoop.conf.URL(""), "--conf", other.Conf).OK()
		contains(t, other.Heddle("check", "--against", hadoop.conf.URL("")).OK(), "No queue's guarantee")
	}
}

func badNodesKeepHeddleOut(t *testing.T, heddle *side, session *zk.Session, app yarnid.App) {
	for at, data := range map[string]string{
		hadoopRoot + "/RMVersionNode":              "\x08\x02\x10\x00",
		hadoopRoot + "/EpochNode":                  "\xff",
		hadoopRoot + "/AMRMTokenSecretManagerRoot": "\x0a\x7f",
		hadoopRoot + "/RMAppRoot/" + app.String():  "\x08\x01",
		"/confstore/CONF_STORE":                    "\xac\xed",
	} {
		undo := rewrite(t, session, at, func([]byte) []byte { return []byte(data) })
		check := unchanged(t, session)
		contains(t, heddle.conf.Heddle("manager").Run().Stderr, "stays out of the election", at)
		check()
		undo()
	}
}

// transition sends what `yarn rmadmin` does, without its refusal to make two managers active.
func (s *side) transition(method string) error {
	request := &yarnpb.TransitionToActiveRequestProto{ReqInfo: &yarnpb.HAStateChangeRequestInfoProto{ReqSource: yarnpb.HARequestSource_REQUEST_BY_USER.Enum()}}
	return s.callOn(harness.AdminAddress, yarnpb.HAProtocol, method, request, &yarnpb.TransitionToActiveResponseProto{})
}

func TestManualFailover(t *testing.T) {
	c := newCluster(t)
	c.ZooKeeper(1, nil)
	c.Set("yarn.resourcemanager.ha.automatic-failover.enabled", "false", "yarn.admin.acl", "nobody")
	hadoop, heddle := newPair(t, c)
	heddle.start("STANDBY")
	hadoop.start("STANDBY")
	if stranger := (&side{conf: heddle.conf, login: ipc.Login{User: "mallory"}}); stranger.transition("transitionToActive") == nil || heddle.state() != "STANDBY" {
		t.Fatal("heddle leads with no order from an administrator")
	}
	// heddle makes the store, so Hadoop judges its empty layout too.
	heddle.must(heddle.rmadmin("-transitionToActive", "rm2"))
	first := heddle.submit("first")
	contains(t, c.Heddle("mappings", "add", "u:alice:root.default").Run().Stderr, policyStore)

	must(t, heddle.transition("transitionToStandby"))
	must(t, hadoop.transition("transitionToActive"))
	hadoop.knows(first, "first root.default ACCEPTED APP_UNDEFINED")
	second := hadoop.submit("second")

	// Each side fences the other, even one that was never told to stand by.
	must(t, heddle.transition("transitionToActive"))
	heddle.knows(second, "second root.default ACCEPTED APP_UNDEFINED")
	hadoop.await("STANDBY")
	must(t, hadoop.transition("transitionToActive"))
	heddle.await("STANDBY")
}

func TestCuratorsElectionWithLabelsInHDFS(t *testing.T) {
	c := newCluster(t)
	c.ZooKeeper(1, nil)
	must(t, dial(t, c).MakePath(t.Context(), "/chroot", []zk.ACL{{Scheme: "world", ID: "anyone", Rights: 31}}))
	c.Set("yarn.resourcemanager.ha.curator-leader-elector.enabled", "true", "hadoop.zk.address", c.Get("hadoop.zk.address")+"/chroot")
	c.HDFS()
	c.Set("yarn.node-labels.enabled", "true", labelStore, "/labels")
	hadoop, heddle := newPair(t, c)
	heddle.start("ACTIVE")
	first := heddle.submit("first")
	fake.New(t, heddle.conf, resource.Basic()).AddPartition("gpu", true)
	hadoop.start("STANDBY")
	heddle.Stop()
	hadoop.await("ACTIVE")
	heddle.start("STANDBY")
	must(t, hadoop.kill(first))
	fake.New(t, hadoop.conf, resource.Basic()).AddPartition("ssd", true)
	hadoop.Stop()
	heddle.await("ACTIVE")
	contains(t, c.Heddle("partitions").OK(), "gpu", "ssd")
	heddle.knows(first, "first root.default KILLED APP_KILLED")
}
