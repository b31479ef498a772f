//go:build interop

package install

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"heddle/e2e/harness"
)

// TestGrowingToAPair moves one manager's state into etcd, and fails over under a run.
func TestGrowingToAPair(t *testing.T) {
	c := harness.New(t)
	c.Set("yarn.acl.enable", "true", "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", "100")
	c.Set("yarn.resourcemanager.nodes.exclude-path", c.WriteFile("excluded", ""))
	single := c.Manager()
	retired := c.Agent()
	c.WriteFile("excluded", "127.0.0.1\n")
	c.SetScheduler("root.default.user-limit-factor", "3")
	single.Signal(syscall.SIGHUP)
	hasEdit := func() error {
		if !strings.Contains(c.Heddle("history", "2").Run().Stdout, "user-limit-factor") {
			return errors.New("version 2 is not there")
		}
		return nil
	}
	harness.Eventually(t, "the refresh", hasEdit)
	retired.Wait()
	c.WriteFile("excluded", "")
	backup := filepath.Join(c.Dir, "backup")
	c.Heddle("backup", backup).OK()
	single.Stop()

	endpoint, _ := c.Etcd()
	rm1, rm2 := c.HA(endpoint)
	rm1.Heddle("restore", backup).OK()
	leader := rm1.Manager()
	harness.Eventually(t, "the restored policy", hasEdit)
	rm2.Manager()
	c.Agent()
	if refused := rm2.Heddle("restore", "--replace", backup).Run(); !strings.Contains(refused.Stderr, "stop every manager") {
		t.Errorf("restoring under a leader: %+v", refused)
	}

	gate := filepath.Join(c.Dir, "gate")
	job := c.Heddle("run", "--", "sh", "-c", `echo before; until [ -e "$0" ]; do sleep 0.1; done; echo after`, gate).Start()
	job.AwaitOutput("before")
	rm2.Set("yarn.admin.acl", "ann") // while it stands by
	leader.Stop()
	if err := os.WriteFile(gate, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if got := job.OK(); got != "before\nafter\n" {
		t.Errorf("got %q", got)
	}
	c.Heddle("partitions", "add", "a").With("HADOOP_USER_NAME=ann").OK()
	if revoked := c.Heddle("partitions", "add", "b").With("HADOOP_USER_NAME=bo").Run(); revoked.Status != 1 {
		t.Errorf("a former administrator, after the failover: %+v", revoked)
	}
	rm2.Heddle("backup", backup).OK()
}
