//go:build fixtures && interop

package stores

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/hadoop/token"
	"heddle/internal/resource"
)

var (
	release = flag.String("release", "", "the name of the folder to write in testdata")
	binary  = flag.String("binary", "", "the absolute path of that release's heddle")
)

func TestWriteFixtures(t *testing.T) {
	dir := filepath.Join("testdata", *release)
	must(t, os.Mkdir(dir, 0o755))

	alone := newSite(t)
	writeFixture(t, alone, filepath.Join(dir, "bolt.db"), func() []byte {
		stored, err := os.ReadFile(alone.Get("heddle.store.path"))
		must(t, err)
		return stored
	})

	paired, etcd := onEtcd(t)
	writeFixture(t, paired, filepath.Join(dir, "etcd.json"), func() []byte {
		all, err := etcd.Get(t.Context(), "/", clientv3.WithPrefix())
		must(t, err)
		keys := etcdKeys{}
		for _, kv := range all.Kvs {
			keys[string(kv.Key)] = kv.Value
		}
		return indented(t, keys)
	})
}

func writeFixture(t *testing.T, c *harness.Cluster, path string, stored func() []byte) {
	manager := c.Command(*binary, "manager").Serve(c.InState("ACTIVE"))
	want := fill(t, c)
	manager.Stop()
	must(t, os.WriteFile(path, stored(), 0o644))

	c.Command(*binary, "manager").Serve(c.InState("ACTIVE"))
	want.Answers = map[string]any{}
	for _, route := range []string{"apps", "policy/history", "partitions", "mappings", "queues/root.users.bob"} {
		var answer any
		must(t, harness.GetJSON(c.URL("/api/v1/"+route), &answer))
		want.Answers["/api/v1/"+route] = answer
	}
	// An attempt is stored only once it has a container, and a wait never.
	for _, app := range want.Answers["/api/v1/apps"].([]any) {
		fields := app.(map[string]any)
		if fields["waiting"] != nil {
			delete(fields, "waiting")
			delete(fields, "diagnostics")
		}
		if fields["name"] == "waiting" {
			delete(fields, "attempts")
		}
	}
	must(t, os.WriteFile(path+".expected", indented(t, want), 0o644))
}

// fill leaves a record of every kind, and applications in every state.
func fill(t *testing.T, c *harness.Cluster) (want expectations) {
	heddle := func(args ...string) { c.Command(*binary, args...).OK() }
	heddle("partitions", "add", "gpu")
	heddle("partitions", "add", "spare", "--exclusive=false")
	heddle("partitions", "assign", "spare", "node7", "node8:8041")
	heddle("mappings", "add", "u:bob:root.users.bob", "-m", "a queue for bob")
	heddle("schedulerconf", "-update", "root.default:user-limit-factor=3")
	heddle("rollback", "2")

	types, _ := resource.NewTypes(resource.Type{Name: resource.GPUName})
	cluster := fake.New(t, c, types)
	defer cluster.Close()
	small, withGPUs := resource.Of(1024, 1), resource.Vector{8192, 4, 2}
	cluster.AddAgents(1, resource.Of(16384, 16), "")
	cluster.AddAgents(1, resource.Vector{32768, 16, 4}, "gpu")

	finished := cluster.Run(fake.App{User: "alice", Name: "finished", Partition: "gpu", Master: small})
	finished.Ask(fake.Ask{Size: withGPUs, Count: 1})
	cluster.Settle()
	must(t, finished.Finish())
	must(t, cluster.Run(fake.App{User: "bob", Name: "killed", Master: small}).Kill())
	_, err := cluster.Submit(fake.App{User: "alice", Name: "rejected", Queue: "nowhere"})
	must(t, err)

	retried := cluster.Run(fake.App{User: "bob", Name: "second attempt", Master: small})
	first := retried.Own()
	first.Exit()
	harness.Eventually(t, "a second attempt", func() error {
		must(t, fake.Each(cluster.Nodes(), (*fake.Node).Beat))
		if retried.Own() == first {
			return fmt.Errorf("%v still has its first", retried.ID)
		}
		return nil
	})
	_, err = cluster.Submit(fake.App{User: "alice", Name: "waiting", Master: resource.Of(1024, 1), Partition: "spare"})
	must(t, err)

	unmanaged, err := cluster.Submit(fake.App{User: "alice", Name: "unmanaged"})
	must(t, err)
	harness.Eventually(t, "an ApplicationMaster's token", func() error {
		report, err := unmanaged.Report()
		if report.GetAmRmToken() == nil {
			return fmt.Errorf("there is none: %w", err)
		}
		want.MasterToken = token.FromProto(report.AmRmToken).Encode()
		return nil
	})
	var issued struct{ Token string }
	must(t, json.Unmarshal(send(t, c, "/ws/v1/cluster/delegation-token", `{"renewer":"alice"}`, "Accept", "application/json"), &issued))
	want.DelegationToken = issued.Token
	return want
}

func indented(t *testing.T, value any) []byte {
	text, err := json.MarshalIndent(value, "", " ")
	must(t, err)
	return append(text, '\n')
}
