//go:build interop

// Package editing tests changes of the live policy, and bringing one over from Hadoop.
package editing

import (
	"strings"
	"testing"

	"heddle/e2e/harness"
)

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestHadoopsSchedConfCLIAddsUpdatesAndRemovesAQueue(t *testing.T) {
	c := harness.New(t)
	c.Up()

	c.Yarn("schedulerconf", "-add", "root.etl:capacity=25", "-update", "root.default:capacity=75").OK()
	contains(t, c.Heddle("queues", "etl").OK(), "2 GiB")

	c.Yarn("schedulerconf", "-update", `root.etl:capacity=50,acl_administer_queue=a\,b;root.default:capacity=50`).OK()
	contains(t, c.Heddle("queues", "etl").OK(), "4 GiB")
	contains(t, c.Yarn("schedulerconf", "-getconf").OK(), "root.etl.acl_administer_queue", "a,b")

	if refused := c.Yarn("schedulerconf", "-remove", "root.etl").Run(); refused.Status == 0 {
		t.Error("a change that leaves half the cluster unshared was accepted")
	}
	c.Yarn("schedulerconf", "-remove", "root.etl", "-update", "root.default:capacity=100").OK()
	contains(t, c.Heddle("queues", "etl").Run().Stderr, "no queue")
	if versions := strings.Count(c.Heddle("history").OK(), "\n") - 1; versions != 4 {
		t.Errorf("the history has %d versions, want the file's and three edits", versions)
	}
}
