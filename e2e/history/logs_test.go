//go:build interop

// Package history tests what outlives an application: its aggregated logs, and its record in Hadoop's timeline server.
package history

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/agent/logs"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/site"
)

const controllers = "org.apache.hadoop.yarn.logaggregation.filecontroller."

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%.3000s", part, text)
		}
	}
}

func aggregating(t *testing.T, formats string) *harness.Cluster {
	c := harness.New(t)
	c.Set("yarn.log-aggregation-enable", "true", "yarn.log-aggregation.file-formats", formats, "yarn.nodemanager.log-aggregation.compression-type", "gz",
		"yarn.log-aggregation.file-controller.IFile.class", controllers+"ifile.LogAggregationIndexedFileController",
		"yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds", "1", "yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds.min", "1")
	return c
}

// startService submits a job that writes app.log.1, then app.log.2 once told to, and never ends.
func startService(t *testing.T, c *harness.Cluster) (id, next string) {
	post := func(path, body string) string {
		answer, err := http.Post(c.URL("/ws/v1/cluster/apps"+path+"?user.name=root"), "application/json", strings.NewReader(body))
		must(t, err)
		defer answer.Body.Close()
		text, _ := io.ReadAll(answer.Body)
		return string(text)
	}
	_, id, _ = strings.Cut(post("/new-application", ""), `"application_`)
	id, next = "application_"+id[:strings.IndexByte(id, '"')], filepath.Join(c.Dir, "next")
	script := c.WriteFile("service.sh", `cd $LOG_DIRS; roll() { echo "part $1" >app.log; mv app.log app.log.$1; }; echo still here >stdout; echo private >app.log.1.secret
		roll 1; until [ -e `+next+` ]; do sleep 0.1; done; roll 2; sleep 600`)
	if refusal := post("", fmt.Sprintf(`{"application-id": %q, "resource": {"memory": 128, "vCores": 1}, "am-container-spec": {"commands": {"command": "bash %s"}},
		"log-aggregation-context": {"rolled-log-include-pattern": "app.log.[0-9]", "rolled-log-exclude-pattern": "secret", "log-exclude-pattern": "secret"}}`, id, script)); refusal != "" {
		t.Fatal(refusal)
	}
	return id, next
}

// parts waits until an application has so many aggregated files.
func parts(t *testing.T, c *harness.Cluster, id string, want int) (files []string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(want, " aggregated files"), func() error {
		if files, _ = filepath.Glob(c.Dir + "/aggregated/*/bucket-*/*/" + id + "/*[0-9]"); len(files) != want {
			return fmt.Errorf("there are %q", files)
		}
		return nil
	})
	return files
}

func reports(t *testing.T, c *harness.Cluster, id, status string) {
	t.Helper()
	harness.Eventually(t, "the status of aggregation", func() error {
		var reply struct {
			App struct{ LogAggregationStatus string }
		}
		c.REST("/apps/"+id, &reply)
		return expect(reply.App.LogAggregationStatus, status)
	})
}

func TestTheStatusShowsAFailedUploadAndASilentNode(t *testing.T) {
	c := aggregating(t, "TFile")
	c.Set("yarn.nodemanager.remote-app-log-dir", c.WriteFile("not-a-folder", ""), "yarn.log-aggregation-status.time-out.ms", "1000")
	c.Manager()
	agent := c.Agent()
	failing, _ := startService(t, c)
	reports(t, c, failing, "RUNNING_WITH_FAILURE")
	c.Heddle("kill", failing).OK()
	reports(t, c, failing, "FAILED")

	silent, _ := startService(t, c)
	reports(t, c, silent, "RUNNING_WITH_FAILURE")
	agent.Kill()
	c.Heddle("kill", silent).OK()
	reports(t, c, silent, "TIME_OUT")
}

func TestYarnLogsReadsTheRolledLogsOfAJobThatNeverEnds(t *testing.T) {
	for formats, folder := range map[string]string{"TFile": "/bucket-logs-tfile/0001/", "IFile,TFile": "/bucket-logs-ifile/0001/"} {
		t.Run(formats, func(t *testing.T) {
			c := aggregating(t, formats)
			c.Manager()
			agent := c.Agent()
			id, next := startService(t, c)
			contains(t, parts(t, c, id, 1)[0], folder)
			agent.Restart()
			must(t, os.WriteFile(next, nil, 0o644))
			parts(t, c, id, 2)
			harness.Eventually(t, "the uploaded files to leave the node", func() error {
				if left, _ := filepath.Glob(agent.Cluster.Dir + "/userlogs/*/*/app.log.?"); len(left) > 0 {
					return fmt.Errorf("%q are left", left)
				}
				return nil
			})
			contains(t, c.Yarn("logs", "-applicationId", id).OK(), "LogContents:\npart 1\n", "LogContents:\npart 2\n", "LogContents:\nstill here\n")
			contains(t, c.Heddle("logs", id, "--file", "app.log.1").OK(), "part 1\n")
			reports(t, c, id, "RUNNING")

			c.Heddle("kill", id).OK()
			reports(t, c, id, "SUCCEEDED")
			parts(t, c, id, 3)
			printed := c.Yarn("logs", "-applicationId", id).OK()
			if contains(t, printed, "part 1\n", "part 2\n", "still here\n"); strings.Contains(printed, "private") {
				t.Errorf("an excluded file was uploaded:\n%s", printed)
			}
			contains(t, c.Heddle("logs", id).OK(), "still here\n")
		})
	}
}

func TestLogsCanGoWhereOlderClientsLook(t *testing.T) {
	c := aggregating(t, "TFile")
	c.Set("heddle.agent.bucketed-logs", "false", "yarn.log-aggregation.TFile.remote-app-log-dir-suffix", "logs")
	c.Env = append(c.Env, "HADOOP_USER_NAME=alice")
	c.Up()
	id := strings.TrimSpace(c.Heddle("run", "--detach", "--", "echo", "hello").OK())
	reports(t, c, id, "SUCCEEDED")
	must(t, harness.Exists(c.Dir+"/aggregated/alice/logs/"+id)())
	contains(t, c.Yarn("logs", "-applicationId", id).OK(), "LogContents:\nhello\n")
}

func TestHadoopsIndexedLogsAreRead(t *testing.T) {
	c := aggregating(t, "IFile,TFile")
	c.Manager()
	c.NodeManager()
	id, next := startService(t, c)
	s, err := site.Load(site.Options{ConfDir: c.Conf})
	must(t, err)
	settings, _ := s.Logs()
	formats, err := logs.Formats(settings)
	must(t, err)
	archive, app := logs.Archive{Formats: formats}, logs.App{Owner: "root", Permit: func(owner, _ string) error { return expect(owner, "root") }}
	app.ID, _ = yarnid.ParseApp(id)
	holds := func(name, want string) {
		harness.Eventually(t, name, func() error {
			log, err := archive.Read(t.Context(), app, app.ID.Attempt(1).Container(0, 1), name)
			if err != nil {
				return err
			}
			defer log.Close()
			text, _ := io.ReadAll(log)
			return expect(string(text), want)
		})
	}
	holds("app.log.1", "part 1\n")
	// Hadoop adds to the same file, with a new index.
	must(t, os.WriteFile(next, nil, 0o644))
	holds("app.log.2", "part 2\n")
	holds("app.log.1", "part 1\n")
}

func expect(got, want string) error {
	if got != want {
		return fmt.Errorf("got %q, want %q", got, want)
	}
	return nil
}

func TestOldLogsExpire(t *testing.T) {
	c := aggregating(t, "TFile")
	c.Set("yarn.log-aggregation.retain-seconds", "3600", "yarn.log-aggregation.retain-check-interval-seconds", "100ms")
	c.Up()
	age := func(paths ...string) {
		for _, path := range paths {
			must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour)))
		}
	}
	run := func() string { return strings.TrimSpace(c.Heddle("run", "--detach", "--", "echo", "hello").OK()) }
	old, recent := run(), run()
	oldFile := parts(t, c, old, 1)[0]
	age(filepath.Dir(parts(t, c, recent, 1)[0]))
	service, next := startService(t, c)
	first := parts(t, c, service, 1)[0]
	must(t, os.WriteFile(next, nil, 0o644))
	second := parts(t, c, service, 2)[1]

	age(oldFile, filepath.Dir(oldFile), first)
	parts(t, c, old, 0)
	must(t, expect(parts(t, c, service, 1)[0], second))
	parts(t, c, recent, 1)
}
