package loop

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
	"heddle/internal/manager/store"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

var newFixture = flag.String("new-fixture", "", "write a store of the present format to this file, to keep in testdata")

func fixtureConfig(t *testing.T, path string) Config {
	s, err := store.OpenBolt(path)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return configOf(s, "root.queues=default,users", "root.default.capacity=1w", "root.users.capacity=1w", "root.users.auto-queue-creation-v2.enabled=true")
}

// writeFixture leaves a record of every kind.
func writeFixture(t *testing.T, path string) {
	config := fixtureConfig(t, path)
	l := start(t, config)
	must(t, l.AddPartitions(alice, []manager.Partition{{Name: "gpu", Exclusive: true, Nodes: []string{"g1"}}}))
	_, err := addMapping(l, "bob")
	must(t, err)
	killed, err := submit(l, alice, "root.users.idle", nil)
	must(t, err)
	must(t, l.Kill(alice, killed, "by design"))
	addNode(t, l, "n1", resource.Of(8192, 8))
	_, err = submit(l, alice, "default", []byte("launch context"))
	must(t, err)
	masters, _ := config.Masters.(launches)
	<-masters
	l.Close()
}

// TestStoresOfEveryFormatOpen guards the promise that an upgrade keeps the
// state. A fixture is never rewritten: a new format adds one.
func TestStoresOfEveryFormatOpen(t *testing.T) {
	if *newFixture != "" {
		writeFixture(t, *newFixture)
		return
	}
	fixtures, _ := filepath.Glob("testdata/*.db")
	if len(fixtures) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, fixture := range fixtures {
		data, err := os.ReadFile(fixture)
		must(t, err)
		path := filepath.Join(t.TempDir(), "state.db")
		must(t, os.WriteFile(path, data, 0o600))
		checkFixture(t, fixtureConfig(t, path))
	}
}

func checkFixture(t *testing.T, config Config) {
	config.Settings.RecoveryWait = 0
	l := start(t, config)
	defer l.Close()
	apps, err := l.Apps()
	must(t, err)
	if len(apps) != 2 || apps[0].State != view.AppKilled || apps[0].User != "alice" || apps[1].Current().Node != "n1:1" {
		t.Fatalf("the applications are %+v", apps)
	}
	if p, version, _ := l.Policy(); version != 2 || len(p.Rules()) != 1 || p.Queue("root.users.idle") == nil {
		t.Errorf("the policy is version %d, with rules %v and leaves %v", version, p.Rules(), p.AutoLeaves())
	}
	if labels, _ := l.Labels(); labels.Nodes["g1"] != "gpu" {
		t.Errorf("the partitions are %+v", labels)
	}
	// The master's node comes back without it, so it is launched again, in the next epoch.
	addNode(t, l, "n1", resource.Of(8192, 8))
	masters, _ := config.Masters.(launches)
	launch := <-masters
	if want := (yarnid.Attempt{App: apps[1].ID, Seq: 2}).Container(1, 1); launch.Container.ID != want || string(launch.Context) != "launch context" {
		t.Errorf("the launch is %+v", launch)
	}
}
