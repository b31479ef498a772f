package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"heddle/e2e/harness"
)

// jobsAtOnce keeps two cores busy while other jobs wait for their timers.
const jobsAtOnce = 3

// felt is how long a user waits. The launches are in ms, and the rest in seconds.
type felt struct{ all, each, launches, spark samples }

// Each side has its own manager and one of its own agents. A quick run leaves Hadoop's out.
func jobsRow(b *bench) []line {
	count := size(b, 20, 1)
	var ours, theirs felt
	b.alone(func(b *bench) { ours = runJobs(b, count, (*harness.Cluster).Manager, (*harness.Cluster).Agent) })
	if *withHadoop && !b.quick {
		b.alone(func(b *bench) {
			theirs = runJobs(b, count, (*harness.Cluster).ResourceManager, (*harness.Cluster).NodeManager)
		})
	}
	return []line{
		{measure: fmt.Sprintf("%d short MapReduce jobs, %d at a time, s", count, jobsAtOnce), heddle: ours.all, hadoop: theirs.all},
		{measure: "The same: one job, s", heddle: ours.each, hadoop: theirs.each},
		{measure: "The same: from submission until its node has taken the ApplicationMaster, ms", heddle: ours.launches, hadoop: theirs.launches},
		{measure: "Spark, from `spark-submit` to its first task, s", heddle: ours.spark, hadoop: theirs.spark},
	}
}

func runJobs(b *bench, count int, manager, agent starter) (f felt) {
	c := harness.New(b)
	c.Set("yarn.nodemanager.aux-services", "mapreduce_shuffle", "yarn.nodemanager.resource.memory-mb", "16384", "yarn.nodemanager.resource.cpu-vcores", "16",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "1000")
	c.SetScheduler("maximum-am-resource-percent", "0.5")
	c.UseMapReduce()
	manager(c)
	agent(c)

	output := filepath.Join(c.Dir, "counts")
	client := c.Program(ownJava("ShortJobs"), c.WriteFile("words", "to be or not to be\n"), output, strconv.Itoa(count), strconv.Itoa(jobsAtOnce))
	client.Patience = time.Duration(count) * harness.Patience
	times := numbers(b, client.OK(), count+1)
	for i := range count {
		if counts, err := os.ReadFile(fmt.Sprint(output, i, "/part-r-00000")); string(counts) != "be\t2\nnot\t1\nor\t1\nto\t2\n" {
			b.Fatalf("job %d counted %q (%v)", i, counts, err)
		}
		f.each = append(f.each, times[i]/1e3)
	}
	f.all = samples{times[count] / 1e3}
	var listed struct {
		Apps struct {
			App []struct{ StartedTime, LaunchTime float64 }
		}
	}
	c.REST("/apps", &listed)
	for _, app := range listed.Apps.App {
		f.launches = append(f.launches, app.LaunchTime-app.StartedTime)
	}

	jar := harness.Jar(b, ownJava("FirstTask"), harness.Peer(b, "spark")+"/jars/*")
	for range size(b, 3, 1) {
		submit := c.SparkSubmit("--class", "FirstTask", jar).Start()
		f.spark = append(f.spark, (numbers(b, submit.OK(), 1)[0]-float64(submit.Started.UnixMilli()))/1e3)
	}
	return f
}

func ownJava(class string) string {
	return filepath.Join(harness.Root(), "bench", "java", class+".java")
}

// numbers returns the lines of a program's output that are numbers, of which there must be count.
func numbers(b *bench, output string, count int) (found []float64) {
	for text := range strings.Lines(output) {
		if n, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
			found = append(found, n)
		}
	}
	if len(found) != count {
		b.Fatalf("want %d numbers in:\n%s", count, output)
	}
	return found
}
