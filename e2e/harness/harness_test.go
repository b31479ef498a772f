//go:build interop

package harness_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

var onHadoop = flag.Bool("control", false, "run the interop jobs on Hadoop alone")

// The control experiment: when a job fails on heddle, this tells whether it
// passes on Hadoop on the same machine.
func TestJobsOnHadoopAlone(t *testing.T) {
	if !*onHadoop {
		t.Skip("tests nothing of heddle's; run with -control")
	}
	c := harness.New(t)
	c.Set("yarn.scheduler.configuration.store.class", "memory", "yarn.log-aggregation-enable", "true")
	c.HDFS()
	c.ResourceManager()
	c.NodeManager()

	job := c.PausedSpark("cluster")
	job.AddExecutor()
	job.Finish()
	if out := c.Yarn("logs", "-applicationId", job.AppID()).OK(); !strings.Contains(out, "sums={") {
		t.Errorf("yarn logs lacks the result:\n%s", out)
	}
	c.Yarn("schedulerconf", "-update", "root.default:maximum-capacity=100").OK()

	words := filepath.Join(c.Dir, "words")
	if err := os.WriteFile(words, []byte("a b a\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	c.FS("-put", words, "/words").OK()
	c.MapReduce("wordcount", "-Dmapreduce.job.ubertask.enable=true", "/words", "/counts").OK()
	if got := c.FS("-cat", "/counts/part-*").OK(); got != "a\t2\nb\t1\n" {
		t.Errorf("word count: %q", got)
	}
}
