//go:build interop

package services

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

func TestSparkReadsTheOutputOfReleasedExecutorsAcrossKills(t *testing.T) {
	c := harness.New(t)
	sparkJars, port := harness.Peer(t, "spark")+"/jars/*", harness.Port(harness.FreeAddr(t))
	jar := harness.Jar(t, "testdata/SparkShuffle.java", sparkJars+":"+harness.HadoopJars(t))
	c.Set(helperKeys(t)...)
	c.Set(services, "spark3_shuffle", services+".spark3_shuffle.class", "SparkShuffle", services+".spark3_shuffle.classpath", jar+":"+sparkJars, "spark.shuffle.service.port", port)
	c.Manager()
	agent := c.Agent()
	var flags []string
	for _, setting := range []string{
		"dynamicAllocation.enabled=true", "dynamicAllocation.shuffleTracking.enabled=false", "dynamicAllocation.executorIdleTimeout=1s", "dynamicAllocation.maxExecutors=1",
		"shuffle.service.enabled=true", "shuffle.service.name=spark3_shuffle", "shuffle.service.port=" + port, "shuffle.io.maxRetries=30", "shuffle.io.retryWait=1s", "log.level=INFO",
	} {
		flags = append(flags, "--conf", "spark."+setting)
	}
	job := c.PausedSpark("client", flags...)
	harness.Eventually(t, "Spark to release its executor", func() error {
		var reply struct {
			App struct{ RunningContainers int }
		}
		if c.REST("/apps/"+job.AppID(), &reply); reply.App.RunningContainers != 1 {
			return fmt.Errorf("it has %d containers", reply.App.RunningContainers)
		}
		return nil
	})

	agent.Restart()
	killHelper(t, agent.Stderr())
	if result := job.Result(); !strings.HasPrefix(result, harness.Sums+" attempt=1") {
		t.Errorf("the result is %q", result)
	}
	// Spark would also get the right sums by running the maps again.
	if log := job.Stderr(); strings.Count(log, "Submitting ShuffleMapStage") != 1 || strings.Contains(log, "FetchFailed") {
		t.Errorf("the map stage did not run exactly once:\n%s", regexp.MustCompile(`.*(ShuffleMapStage|FetchFailed).*\n`).FindAllString(log, -1))
	}
}

// The reducers fetch over TLS from the built-in shuffle on one node, and from Hadoop's own class on the other.
func TestMapReduceOnAVendorsShuffleAndTheBuiltInOneWithTLS(t *testing.T) {
	c := harness.New(t)
	c.KeyStores("JKS")
	c.SetIn(harness.MapredSite, "mapreduce.shuffle.ssl.enabled", "true", "mapreduce.job.reduce.slowstart.completedmaps", "1",
		"mapreduce.map.maxattempts", "1", "mapreduce.reduce.maxattempts", "1", "mapreduce.map.speculative", "false")
	c.Set(services, "mapreduce_shuffle", "yarn.nodemanager.resource.memory-mb", "2048")
	c.Manager()
	builtin := c.Agent()
	jar := harness.Jar(t, "testdata/VendorShuffle.java", harness.HadoopJars(t))
	vendors := c.Agent(append(helperKeys(t), services+".mapreduce_shuffle.class", "VendorShuffle", services+".mapreduce_shuffle.classpath", jar)...)

	// Beside the ApplicationMaster, three maps fill both nodes.
	words, counts := filepath.Join(c.Dir, "words"), filepath.Join(c.Dir, "counts")
	if err := os.Mkdir(words, 0o755); err != nil {
		t.Fatal(err)
	}
	for i := range 3 {
		if err := os.WriteFile(filepath.Join(words, fmt.Sprint(i)), []byte("warp weft warp\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	job := c.MapReduce("wordcount", "-Dmapreduce.application.classpath="+c.Conf+":"+harness.HadoopJars(t), words, counts).Start()
	job.OK()
	if got, _ := os.ReadFile(counts + "/part-r-00000"); string(got) != "warp\t6\nweft\t3\n" || !strings.Contains(job.Stderr(), "Failed Shuffles=0") {
		t.Errorf("the counts are %q after:\n%s", got, job.Stderr())
	}
	for _, node := range []string{builtin.Cluster.Dir, vendors.Cluster.Dir} {
		if ran, _ := filepath.Glob(filepath.Join(node, "userlogs/*/container_*_00000[234]")); len(ran) == 0 {
			t.Errorf("no map ran on %s", node)
		}
	}
}
