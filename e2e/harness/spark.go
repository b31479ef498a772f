package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SparkSubmit prepares spark-submit against the cluster, with one small executor,
// no UI, Spark's jars read in place, and every process on loopback. A --conf among
// args overrides any of these, and one with no value restores Spark's default.
func (c *Cluster) SparkSubmit(args ...string) *Cmd {
	home, jvm := Peer(c.t, "spark"), strings.Join(QuickJVM, " ")
	staging := "file://" + filepath.Join(c.Dir, "staging")
	if fs := c.GetIn(CoreSite, "fs.defaultFS"); fs != "file:///" {
		staging = fs + "/staging"
	}
	flags := []string{"--master", "yarn"}
	for _, conf := range []string{
		"spark.executor.instances=1", "spark.executor.memory=512m", "spark.driver.memory=512m", "spark.ui.enabled=false",
		"spark.yarn.jars=local:" + home + "/jars/*", "spark.yarn.stagingDir=" + staging, "spark.local.dir=" + c.Dir,
		"spark.yarn.report.interval=250ms", "spark.yarn.scheduler.heartbeat.interval-ms=500",
		"spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1", "spark.executorEnv.SPARK_LOCAL_IP=127.0.0.1",
		"spark.driver.defaultJavaOptions=" + jvm, "spark.executor.defaultJavaOptions=" + jvm, "spark.yarn.am.extraJavaOptions=" + jvm,
	} {
		key, _, _ := strings.Cut(conf, "=")
		if i := slices.Index(args, key+"="); i > 0 {
			args = slices.Delete(slices.Clone(args), i-1, i+1)
		} else {
			flags = append(flags, "--conf", conf)
		}
	}
	return c.Command(filepath.Join(home, "bin", "spark-submit"), append(flags, args...)...).
		With("SPARK_HOME="+home, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_SUBMIT_OPTS="+jvm, "SPARK_LAUNCHER_OPTS="+jvm)
}

// A SparkJob is a running job that sums numbers by key through a shuffle.
type SparkJob struct {
	*Process
	dir string
}

// StartSpark submits the job in "client" or "cluster" mode, with further flags of
// spark-submit. Unless paused, it runs to its end.
func (c *Cluster) StartSpark(mode string, flags ...string) *SparkJob {
	return c.startSpark(mode, "run", flags)
}

// PausedSpark submits the job and returns when its executors hold the map side of
// the shuffle. The reduce side waits for Finish.
func (c *Cluster) PausedSpark(mode string, flags ...string) *SparkJob {
	c.t.Helper()
	job := c.startSpark(mode, "pause", flags)
	job.Await("Spark's map stage", Exists(filepath.Join(job.dir, "paused")))
	return job
}

func (c *Cluster) startSpark(mode, pause string, flags []string) *SparkJob {
	dir := filepath.Join(c.Dir, c.unique("job"))
	must(c.t, os.Mkdir(dir, 0o777))
	must(c.t, os.Chmod(dir, 0o777)) // the driver may be another user's
	jar := Jar(c.t, ownJava("SumByKey"), Peer(c.t, "spark")+"/jars/*")
	args := slices.Concat([]string{"--deploy-mode", mode, "--class", "SumByKey"}, flags, []string{jar, dir, pause})
	return &SparkJob{c.SparkSubmit(args...).Start(), dir}
}

// AppID returns the id of a job that has paused or finished.
func (j *SparkJob) AppID() string { return readText(filepath.Join(j.dir, "id")) }

// AddExecutor has a paused job ask for one more executor, and waits until it runs.
func (j *SparkJob) AddExecutor() {
	j.Cluster.t.Helper()
	must(j.Cluster.t, os.WriteFile(filepath.Join(j.dir, "grow"), nil, 0o644))
	j.Await("another executor", Exists(filepath.Join(j.dir, "grown")))
}

// Sums is how the job prints the numbers below 30,000, summed by their remainder modulo 3.
const Sums = "sums={0=149985000, 1=149995000, 2=150005000}"

// Result lets the job end, and returns its sums, its attempt and how many executors it lost.
func (j *SparkJob) Result() string {
	j.Cluster.t.Helper()
	must(j.Cluster.t, os.WriteFile(filepath.Join(j.dir, "resume"), nil, 0o644))
	j.OK()
	return readText(filepath.Join(j.dir, "result"))
}

// Finish lets the job end. It fails the test unless the sums are right, from the
// first attempt and with no executor lost.
func (j *SparkJob) Finish() {
	j.Cluster.t.Helper()
	if got, want := j.Result(), Sums+" attempt=1 lost=0"; got != want {
		j.Cluster.t.Fatalf("Spark's result is %q, want %q", got, want)
	}
}
