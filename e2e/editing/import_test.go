//go:build interop

package editing

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/resource"
	"heddle/internal/site"
)

type restQueue struct {
	QueuePath  string
	Queues     struct{ Queue []restQueue }
	Capacities struct {
		QueueCapacitiesByPartition []struct {
			PartitionName                              string
			EffectiveMinResource, EffectiveMaxResource struct{ Memory, VCores int64 }
		}
	}
}

// guarantees reads each leaf's guarantee and maximum from either kind of manager.
func guarantees(c *harness.Cluster) map[string]string {
	var body struct {
		Scheduler struct{ SchedulerInfo restQueue }
	}
	c.REST("/scheduler", &body)
	found := map[string]string{}
	for _, q := range body.Scheduler.SchedulerInfo.Queues.Queue {
		for _, p := range q.Capacities.QueueCapacitiesByPartition {
			if p.EffectiveMinResource.Memory > 0 {
				found[q.QueuePath+"/"+p.PartitionName] = fmt.Sprint(p.EffectiveMinResource, p.EffectiveMaxResource)
			}
		}
	}
	return found
}

func TestImportGivesTheSameGuarantees(t *testing.T) {
	c := harness.New(t)
	c.Set("yarn.node-labels.enabled", "true", "yarn.scheduler.configuration.store.class", "memory",
		"yarn.node-labels.fs-store.root-dir", "file://"+filepath.Join(c.Dir, "labels"))
	hadoop := c.ResourceManager()
	nodes := fake.New(t, c, resource.Basic())
	nodes.AddPartition("gpu", true)
	nodes.AddPartition("spare", false)
	nodes.AddNodes(2, resource.Of(8192, 8), "")
	for _, node := range nodes.AddNodes(2, resource.Of(16384, 16), "") {
		host, _, _ := strings.Cut(node.ID, ":")
		c.Yarn("rmadmin", "-replaceLabelsOnNode", host+"=gpu").OK()
	}
	c.Yarn("schedulerconf",
		"-add", "root.ml:capacity=25,maximum-capacity=50,accessible-node-labels=gpu,accessible-node-labels.gpu.capacity=75",
		"-update", "root.default:capacity=75,accessible-node-labels.gpu.capacity=25;root:accessible-node-labels.gpu.capacity=100").OK()
	want := guarantees(c)
	if len(want) != 4 {
		t.Fatalf("Hadoop gives %v, want two queues in two partitions", want)
	}

	// Into a new folder, from which heddle then takes over Hadoop's own ports.
	imported := filepath.Join(c.Dir, "imported")
	c.Heddle("import", c.URL("/cluster/scheduler"), "--conf", imported).OK()
	hadoop.Stop()
	c.Manager("--conf", imported)
	nodes = fake.New(t, c, resource.Basic())
	nodes.AddNodes(2, resource.Of(8192, 8), "")
	nodes.AddNodes(2, resource.Of(16384, 16), "") // the import says where these go
	if got := guarantees(c); !maps.Equal(got, want) {
		t.Errorf("heddle gives %v\nHadoop gave  %v", got, want)
	}
	contains(t, c.Heddle("partitions").OK(), "spare      false")
}

func TestImportSaysWhenThePolicyIsOnlyInAFile(t *testing.T) {
	c := harness.New(t)
	c.ResourceManager()
	contains(t, c.Heddle("import", c.URL(""), "--conf", filepath.Join(c.Dir, "new")).Run().Stderr, "copy that file into")

	path := filepath.Join(c.Conf, site.PolicyFile)
	before, _ := os.ReadFile(path)
	c.Heddle("import", c.URL(""), "--conf", c.Conf).OK()
	if after, err := os.ReadFile(path); err != nil || string(after) != string(before) {
		t.Errorf("the policy file changed: %v", err)
	}
}
