//go:build interop

// Package engines runs unmodified Flink, Tez and DistributedShell on heddle.
package engines

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"heddle/e2e/harness"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// succeeds waits for an application's end, and wants it in its first attempt.
func succeeds(t *testing.T, c *harness.Cluster, id string) {
	t.Helper()
	var reply struct {
		App         struct{ FinalStatus, Diagnostics string }
		AppAttempts struct{ AppAttempt []any }
	}
	harness.Eventually(t, "the application's end", func() error {
		if c.REST("/apps/"+id, &reply); reply.App.FinalStatus == "UNDEFINED" {
			return fmt.Errorf("%s has not ended", id)
		}
		return nil
	})
	if c.REST("/apps/"+id+"/appattempts", &reply); reply.App.FinalStatus != "SUCCEEDED" || len(reply.AppAttempts.AppAttempt) != 1 {
		t.Fatalf("%s ended as %+v", id, reply)
	}
}

func TestFlinkSurvivesTheLossOfATaskManagerAndARestartOfTheManager(t *testing.T) {
	c := harness.New(t)
	c.Set("yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", "1000")
	manager := c.Manager()
	c.Agent()
	job := c.StartFlink()
	taskManager := func(n int) (pid, resumedFrom int) {
		harness.Eventually(t, fmt.Sprint("TaskManager ", n), func() error {
			started, _ := filepath.Glob(job.Dir + "/started-*")
			if len(started) < n {
				return fmt.Errorf("only %q have started", started)
			}
			text, _ := os.ReadFile(started[n-1])
			_, err := fmt.Sscan(string(text), &pid, &resumedFrom)
			return err
		})
		return pid, resumedFrom
	}
	pid, _ := taskManager(1)
	harness.Eventually(t, "a checkpoint", func() error {
		if late, _ := filepath.Glob(job.Dir + "/checkpoints/*/chk-*[3-9]/_metadata"); len(late) == 0 {
			return os.ErrNotExist
		}
		return nil
	})

	// The replacement has to come from the new manager.
	manager.Restart()
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	_, resumedFrom := taskManager(2)
	must(t, os.WriteFile(job.Dir+"/finish", nil, 0o644))
	succeeds(t, c, job.AppID)

	var count, sum int
	result, _ := os.ReadFile(job.Dir + "/result")
	if _, err := fmt.Sscan(string(result), &count, &sum); err != nil || resumedFrom == 0 || count < resumedFrom || sum != count*(count+1)/2 {
		t.Errorf("it resumed from %d, and gave %q (%v)", resumedFrom, result, err)
	}
}

func TestTezOrdersAWordCount(t *testing.T) {
	c := harness.New(t)
	jvm := strings.Join(harness.QuickJVM, " ") + " -Xmx400m --add-opens=java.base/java.lang=ALL-UNNAMED -Djava.net.preferIPv4Stack=true"
	c.Set("yarn.nodemanager.aux-services", "mapreduce_shuffle")
	c.SetIn("tez-site.xml", "tez.ignore.lib.uris", "true", "tez.cluster.additional.classpath.prefix", harness.EngineJars(t), "tez.staging-dir", filepath.Join(c.Dir, "staging"),
		"tez.am.launch.cmd-opts", jvm, "tez.task.launch.cmd-opts", jvm, "tez.runtime.io.sort.mb", "10", "tez.am.tez-ui.webservice.enable", "false",
		// Without this, a task reads a neighbour's output from the disk, and not from the shuffle.
		"tez.runtime.optimize.local.fetch", "false", "tez.am.sleep.time.before.exit.millis", "0")
	c.Up()
	words, counts := c.WriteFile("words", "warp weft warp\nreed warp weft\n"), filepath.Join(c.Dir, "counts")
	c.Engine("org.apache.tez.examples.OrderedWordCount", words, counts, "2").OK()
	parts, _ := filepath.Glob(counts + "/part-*")
	if len(parts) != 1 {
		t.Fatalf("the output is in %q", parts)
	}
	if got, _ := os.ReadFile(parts[0]); string(got) != "reed\t1\nweft\t2\nwarp\t3\n" {
		t.Errorf("the counts are %q", got)
	}
}

func onlyApp(c *harness.Cluster) string {
	var listed struct {
		Apps struct{ App []struct{ ID string } }
	}
	c.REST("/apps", &listed)
	return listed.Apps.App[0].ID
}

func TestDistributedShell(t *testing.T) {
	c := harness.New(t)
	c.Up()
	c.DistributedShell("echo hello from the $(echo shell)").OK()
	succeeds(t, c, onlyApp(c))
	if logs := c.Heddle("logs", onlyApp(c)).OK(); strings.Count(logs, "hello from the shell\n") != 2 {
		t.Errorf("the logs are:\n%s", logs)
	}
}
