//go:build interop

// Package nodes tests heddle's agent against real HDFS, MapReduce and Podman.
package nodes

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

// corpus returns two files, for two maps, and the lines that a word count of them gives.
func corpus(t *testing.T, c *harness.Cluster) (folder string, counts []string) {
	folder = filepath.Join(c.Dir, "words")
	var text strings.Builder
	for i := 1; i <= 200; i++ {
		text.WriteString(strings.Repeat(fmt.Sprintf("word%d ", i), i) + "\n")
		counts = append(counts, fmt.Sprintf("word%d\t%d", i, 2*i))
	}
	if err := os.Mkdir(folder, 0o755); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"a", "b"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	slices.Sort(counts)
	return folder, counts
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%.3000s", part, text)
		}
	}
}

// One HDFS serves all the checks, because it is slow to start.
func TestAgentsOnHDFS(t *testing.T) {
	c := harness.New(t)
	c.HDFS()
	c.Set("yarn.nodemanager.aux-services", "mapreduce_shuffle", "yarn.log-aggregation-enable", "true", "yarn.nodemanager.remote-app-log-dir", "/app-logs")
	words, counts := corpus(t, c)
	c.FS("-put", words, "/words").OK()
	checkLocalization(t, c)

	// A node holds two containers, so the maps and reducers have to use both.
	c.Manager()
	c.Agent("yarn.nodemanager.resource.memory-mb", "2048")
	c.Agent("yarn.nodemanager.resource.memory-mb", "2048", "yarn.nodemanager.log-aggregation.compression-type", "gz")
	c.SetIn(harness.MapredSite, "mapreduce.job.reduces", "3", "mapreduce.job.reduce.slowstart.completedmaps", "1",
		"mapreduce.map.speculative", "false", "mapreduce.reduce.speculative", "false", "mapreduce.map.maxattempts", "1", "mapreduce.reduce.maxattempts", "1")
	c.MapReduce("wordcount", "-libjars", smallJar(t, c), "/words", "/counts").OK()
	got := strings.Split(strings.TrimSpace(c.FS("-cat", "/counts/part-r-00000", "/counts/part-r-00001", "/counts/part-r-00002").OK()), "\n")
	if slices.Sort(got); !slices.Equal(got, counts) {
		t.Errorf("the counts are %q", got)
	}

	var listed struct {
		Apps struct{ App []struct{ ID string } }
	}
	c.REST("/apps", &listed)
	app := listed.Apps.App[0].ID
	harness.Eventually(t, "both nodes to aggregate their logs", func() error { return aggregatedBy(c, app, 2) })
	printed := c.Yarn("logs", "-applicationId", app).OK()
	contains(t, printed, "LogAggregationType: AGGREGATED", "LogType:stderr", "LogType:launch_container.sh", "MRAppMaster", "YarnChild")
	containers := regexp.MustCompile(`(?m)^Container: \S+`).FindAllString(printed, -1)
	if containers = slices.Compact(slices.Sorted(slices.Values(containers))); len(containers) != 6 {
		t.Errorf("want the logs of a master, two maps and three reducers, but got those of %q", containers)
	}
}

// aggregatedBy asks WebHDFS, which is quicker than starting a JVM.
func aggregatedBy(c *harness.Cluster, app string, nodes int) error {
	var listing struct {
		FileStatuses struct{ FileStatus []struct{ PathSuffix string } }
	}
	var report struct{ App struct{ User string } }
	c.REST("/apps/"+app, &report)
	user := report.App.User
	if err := harness.GetJSON(webHDFS(c, "/app-logs/"+user+"/bucket-logs-tfile/0001/"+app, "LISTSTATUS")+"&user.name="+user, &listing); err != nil {
		return err
	}
	files := listing.FileStatuses.FileStatus
	if len(files) != nodes || strings.Contains(fmt.Sprint(files), ".tmp") {
		return fmt.Errorf("the folder holds %v", files)
	}
	return nil
}

func webHDFS(c *harness.Cluster, path, operation string) string {
	return "http://" + c.GetIn(harness.HDFSSite, "dfs.namenode.http-address") + "/webhdfs/v1" + path + "?op=" + operation
}

func TestYarnLogsReadsARunningContainer(t *testing.T) {
	c := harness.New(t)
	c.Up()
	run := c.Heddle("run", "--", "sh", "-c", "echo from a running container; sleep 600").Start()
	run.AwaitOutput("from a running container")
	var listed struct {
		Apps struct{ App []struct{ ID string } }
	}
	c.REST("/apps", &listed)
	contains(t, c.Yarn("logs", "-applicationId", listed.Apps.App[0].ID, "-log_files", "stdout").OK(),
		"LogAggregationType: LOCAL", "LogContents:\nfrom a running container\n", "belongs to a running container")
}

// smallJar is for -libjars, which MapReduce ships as a folder with a wildcard link.
func smallJar(t *testing.T, c *harness.Cluster) string {
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	_, err := archive.Create("empty.txt")
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return c.WriteFile("extra.jar", jar.String())
}
