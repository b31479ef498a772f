//go:build interop

// Package services tests Java auxiliary services in the agent's helper JVM.
package services

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/agent/agenttest"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/site"
)

const services = "yarn.nodemanager.aux-services"

func helperKeys(t *testing.T) []string {
	return []string{site.HelperClassPathKey, harness.HadoopJars(t), site.HelperOptionsKey, strings.Join(harness.QuickJVM, " ") + " -Xmx256m"}
}

// killHelper is kill -9 of the JVM that an agent's log last names.
func killHelper(t *testing.T, log string) {
	t.Helper()
	started := regexp.MustCompile(`auxiliary services are running.* pid=(\d+)`).FindAllStringSubmatch(log, -1)
	if len(started) == 0 {
		t.Fatalf("no helper in:\n%s", log)
	}
	pid, _ := strconv.Atoi(started[len(started)-1][1])
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
}

type recorder struct{ *agenttest.Rig }

func newRecorder(t *testing.T) recorder {
	r := recorder{agenttest.Prepare(t, helperKeys(t)...)}
	jar, err := os.ReadFile(harness.Jar(t, "testdata/Recorder.java", harness.HadoopJars(t)))
	r.Must(err)
	r.Write("jars/recorder.jar", string(jar))
	r.Set(services, "recorder", services+".recorder.class", "Recorder", services+".recorder.classpath", "DIR/jars/*", "recorder.setting", "blue")
	return r
}

func (r recorder) file(name string) string {
	return filepath.Join(r.Dir, "data/agent/nm-aux-services/recorder", name)
}

// gets waits for exactly these calls since the last time.
func (r recorder) gets(calls ...string) {
	r.T.Helper()
	want := regexp.MustCompile(`\A` + strings.Join(calls, "\n") + "\n\\z")
	harness.Eventually(r.T, "the service's calls", func() error {
		if got, _ := os.ReadFile(r.file("calls")); !want.Match(got) {
			return fmt.Errorf("got:\n%swant:\n%s", got, want)
		}
		return nil
	})
	r.Must(os.Remove(r.file("calls")))
}

func (r recorder) start(app *agenttest.App, script string) *agenttest.Container {
	c := app.Grant(agenttest.Job{Script: script})
	c.Grant.ContainerType = yarnpb.ContainerTypeProto_APPLICATION_MASTER.Enum()
	c.Context.ServiceData = []*yarnpb.StringBytesMapProto{{Key: new("recorder"), Value: []byte("a secret")}}
	r.Must(c.Start())
	return c
}

func TestAServiceGetsHadoopsCallsThroughEveryRestart(t *testing.T) {
	r := newRecorder(t)
	r.Start()
	const start = `start blue as \w+`
	r.gets(start)
	app := r.App("alice")
	c := r.start(app, "echo map output >../output; echo $NM_AUX_SERVICE_recorder; sleep 600")
	c.Prints(base64.StdEncoding.EncodeToString([]byte("find me here")))
	appStart, containerStart := fmt.Sprint("app ", app.ID, " alice a secret"), fmt.Sprint("container ", c.ID, " 256 APPLICATION_MASTER")
	r.gets(appStart, containerStart)

	killHelper(t, r.Logged())
	r.gets(start, appStart, containerStart)
	r.Stop()
	r.Start()
	r.gets("stop", start, appStart, containerStart)
	c.Stop()
	r.gets(fmt.Sprint("end ", c.ID, " map output"))

	// An application that ends while the helper is down is not left in the service's database.
	r.Must(os.WriteFile(r.file("broken"), nil, 0o600))
	killHelper(t, r.Logged())
	r.Contains(r.Health(false), "the auxiliary service recorder is down", "the database is broken")
	r.FinishAll()
	r.Must(os.Remove(r.file("broken")))
	r.Health(true)
	r.gets("(stop\n)+"+start, fmt.Sprint("end ", app.ID))
}

func TestAServiceReadsOtherUsersFilesWithoutBeingRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run containers as other users")
	}
	r := newRecorder(t)
	// The peers may lie in a home folder that nobody else can enter.
	jars := filepath.Join(r.Dir, "hadoop")
	r.Must(exec.Command("cp", "-r", harness.Peer(t, "hadoop/lib"), jars).Run())
	r.Set(site.HelperClassPathKey, jars+"/*", site.HelperUserKey, "daemon",
		"yarn.nodemanager.container-executor.class", "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor")
	r.Start()
	c := r.start(r.App("alice"), "umask 027; id -un >../output")
	c.Ends(0)
	r.gets("start blue as daemon", "app .*", "container .*", fmt.Sprint("end ", c.ID, " nobody"))
}

func TestAServiceComesFromARemoteClassPath(t *testing.T) {
	r := newRecorder(t)
	r.Set(services+".recorder.classpath", "", services+".recorder.remote-classpath", "file://DIR/jars/recorder.jar")
	r.Start()
	r.gets("start blue as .*")
}

func TestAServiceThatCannotStartStopsTheAgent(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{services + ".recorder.classpath", "DIR/missing.jar", `yarn-site.xml:\d+: error: \S+recorder.class: the class Recorder is not in \S+/missing.jar.* name it in \S+recorder.classpath`},
		{services + ".recorder.class", "org.apache.hadoop.fs.Path", `yarn-site.xml:\d+: \S+recorder.class: .* cannot start: java.lang.ClassCastException`},
		{site.HelperClassPathKey, "DIR/missing/*", `needs Hadoop's jars.*` + site.HelperClassPathKey},
		{site.HelperOptionsKey, "-Xmxlots", `its JVM ended .*` + site.HelperOptionsKey},
	} {
		r := newRecorder(t)
		r.Set(c.key, c.value)
		if _, err := r.Open(); !regexp.MustCompile(c.want).MatchString(fmt.Sprint(err)) {
			t.Errorf("with %s=%s: %v", c.key, c.value, err)
		}
	}
}

func TestTheEmbeddedHelperIsCompiledFromItsSource(t *testing.T) {
	dir, out := filepath.Join(harness.Root(), "internal/agent/javaaux"), t.TempDir()
	harness.New(t).Command("javac", "--release", "8", "-g:source,lines", "-proc:none", "-nowarn", "-cp", harness.HadoopJars(t), "-d", out, dir+"/HeddleHelper.java").OK()
	fresh, _ := os.ReadFile(out + "/HeddleHelper.class")
	classes, _ := os.ReadDir(out)
	if embedded, err := os.ReadFile(dir + "/HeddleHelper.class"); err != nil || len(classes) != 1 || !bytes.Equal(fresh, embedded) {
		t.Errorf("the source gives %d classes, and not the embedded one (%v); run go generate in %s", len(classes), err, dir)
	}
}
