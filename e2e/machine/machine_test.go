//go:build machine

// Package machine tests the Debian package on a whole machine. The tests install
// packages and change services, so they run only inside the one that .ci/machine boots.
package machine

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/agent/agenttest"
	"heddle/internal/hadoop/conf"
)

const (
	apps = "http://127.0.0.1:8088/ws/v1/cluster/apps"
	logs = "/var/lib/heddle-agent/agent/logs"
)

func TestMain(m *testing.M) {
	if line, _ := os.ReadFile("/proc/cmdline"); !bytes.Contains(line, []byte("systemd.unit=test.service")) {
		fmt.Println("these tests change the machine that they run on; use .ci/machine")
		os.Exit(1)
	}
	// Each look at a condition takes time from the one emulated CPU.
	agenttest.Poll, agenttest.Patience = 300*time.Millisecond, harness.Patience
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sh runs a script as root, and returns what it printed.
func sh(t *testing.T, script string) string {
	t.Helper()
	out, err := exec.Command("bash", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

// configure replaces yarn-site.xml.
func configure(t *testing.T, pairs ...string) {
	keys := map[string]string{
		"yarn.resourcemanager.hostname":                                    "127.0.0.1",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms":          "500",
		"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": "0",
		"yarn.scheduler.minimum-allocation-mb":                             "32",
		"yarn.nodemanager.resource.memory-mb":                              "8192",
		"yarn.nodemanager.resource.cpu-vcores":                             "10",
		"heddle.agent.cgroups":                                             "required",
	}
	for i := 0; i < len(pairs); i += 2 {
		keys[pairs[i]] = pairs[i+1]
	}
	write(t, "/etc/heddle/yarn-site.xml", string(conf.FromMap(keys).XML()))
}

// cluster has the package's units running, with the lines of override added to the
// agent's and the given keys in yarn-site.xml.
func cluster(t *testing.T, override string, pairs ...string) {
	t.Helper()
	showJournalOnFailure(t)
	if _, err := os.Stat("/usr/share/heddle"); err != nil {
		sh(t, "dpkg --force-confold -i heddle.deb")
	}
	configure(t, pairs...)
	// The user may differ from that of the last test, whose folders it could not use.
	sh(t, "systemctl stop system-heddle.slice heddle-manager; rm -rf /var/lib/heddle-agent /var/lib/heddle")
	write(t, "/etc/systemd/system/heddle-agent.service.d/override.conf", "[Service]\n"+override+"\n")
	sh(t, "systemctl daemon-reload; systemctl reset-failed; systemctl start heddle-manager heddle-agent")
	awaitAgent(t)
}

func showJournalOnFailure(t *testing.T) {
	since := time.Now().Unix()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(sh(t, fmt.Sprintf("journalctl -u 'heddle-*' -u docker -o cat --since @%d | grep -vE 'left-over|unclean|remains running' | tail -n 40", since)))
		}
	})
}

func awaitAgent(t *testing.T) {
	t.Helper()
	eventually(t, "the agent to be ready", func() bool {
		response, err := http.Get("http://127.0.0.1:8042/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(harness.Patience); !holds(); time.Sleep(agenttest.Poll) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A job is an application whose one container runs a script in the place of an ApplicationMaster.
type job struct {
	user, script string
	memoryMB     int
	env          map[string]string

	t  *testing.T
	id string
}

// untilTold runs until the file "go" is in its log folder.
const untilTold = "echo ready; until [ -e $LOG_DIRS/go ]; do sleep 1; done; "

func post(t *testing.T, url string, body, answer any) {
	t.Helper()
	text, err := json.Marshal(body)
	must(t, err)
	response, err := http.Post(url, "application/json", bytes.NewReader(text))
	must(t, err)
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(answer); response.StatusCode > http.StatusAccepted {
		t.Fatalf("%s answered %s: %v %v", url, response.Status, answer, err)
	}
}

func (j job) start(t *testing.T) job {
	t.Helper()
	type object = map[string]any
	var answer object
	user := "?user.name=" + cmp.Or(j.user, "alice")
	post(t, apps+"/new-application"+user, nil, &answer)
	j.t, j.id = t, answer["application-id"].(string)
	env := map[string]string{"SCRIPT": base64.StdEncoding.EncodeToString([]byte(j.script))}
	maps.Copy(env, j.env)
	var entries []object
	for name, value := range env {
		entries = append(entries, object{"key": name, "value": value})
	}
	post(t, apps+user, object{
		"application-id": j.id, "max-app-attempts": 1, "resource": object{"memory": cmp.Or(j.memoryMB, 256), "vCores": 1},
		"am-container-spec": object{
			"environment": object{"entry": entries},
			"commands":    object{"command": "echo $SCRIPT | base64 -d >job.sh; exec bash job.sh ><LOG_DIR>/stdout 2>&1"},
		},
	}, &answer)
	return j
}

func (j job) logFolder() string {
	found, _ := filepath.Glob(filepath.Join(logs, j.id, "*"))
	return strings.Join(found, "")
}

func (j job) stdout() string {
	text, _ := os.ReadFile(j.logFolder() + "/stdout")
	return string(text)
}

func (j job) diagnostics() (text string, ended bool) {
	var answer struct {
		App struct{ State, Diagnostics string }
	}
	err := harness.GetJSON(apps+"/"+j.id, &answer)
	return answer.App.Diagnostics, err == nil && answer.App.State == "FAILED"
}

func (j job) ready() job {
	j.t.Helper()
	eventually(j.t, j.id+" to be ready", func() bool {
		if text, ended := j.diagnostics(); ended {
			j.t.Fatalf("%s ended early: %s\n%s", j.id, text, j.stdout())
		}
		return strings.Contains(j.stdout(), "ready")
	})
	return j
}

func (j job) tell() job {
	write(j.t, j.logFolder()+"/go", "")
	return j
}

// ends waits until the manager knows of the container's end, checks its status, and returns the diagnostics.
func (j job) ends(status int) (text string) {
	j.t.Helper()
	eventually(j.t, j.id+" to end", func() (ended bool) {
		text, ended = j.diagnostics()
		return ended
	})
	if !strings.Contains(text, fmt.Sprintf("exitCode: %d,", status)) {
		j.t.Errorf("want status %d: %s\n%s", status, text, j.stdout())
	}
	return text
}

// hog takes so many MB at once, and would then exit with 0.
func hog(mb int) string {
	return fmt.Sprintf("dd if=/dev/zero of=/dev/null count=1 bs=%dM; exit 0", mb)
}
