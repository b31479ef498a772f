// Package scripts runs the scripts in testdata against the heddle command.
//
// Each script starts in a folder of its own, with $HADOOP_CONF_DIR set to its
// conf folder, whose addresses are free loopback ports. Besides testscript's
// own commands it may use:
//
//	set FILE KEY=VALUE...        set keys in an XML file; "root..." is short for the scheduler's keys
//	until PATTERN ARG...         run heddle until its output matches
//	exits STATUS ARG...          run heddle, and expect this exit status
//	capture NAME [PATTERN]       keep the last stdout, or the pattern's group in it, in a variable
//	appears FILE                 wait for a file
//	hangup                       send SIGHUP to the first command in the background
package scripts

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"heddle/e2e/harness"
	"heddle/internal/cli"
	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"heddle": func() { os.Exit(cli.Main()) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup:               func(env *testscript.Env) error { return setUp(t, env) },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"set": set, "until": until, "exits": exits, "capture": capture, "appears": appears, "hangup": hangUp,
		},
	})
}

func setUp(t *testing.T, env *testscript.Env) error {
	dir := filepath.Join(env.WorkDir, "conf")
	env.Setenv("HADOOP_CONF_DIR", dir)
	env.Setenv("XDG_STATE_HOME", filepath.Join(env.WorkDir, "state"))
	env.Setenv("HADOOP_USER_NAME", "ann")
	keys := []string{
		"yarn.nodemanager.resource.memory-mb=8192", "yarn.nodemanager.resource.cpu-vcores=8",
		"yarn.scheduler.minimum-allocation-mb=128",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=50",
		"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms=100",
		"yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage=100",
		"yarn.nodemanager.webapp.address=" + harness.FreeAddr(t),
	}
	for _, api := range []string{"", "scheduler.", "resource-tracker.", "admin.", "webapp."} {
		keys = append(keys, "yarn.resourcemanager."+api+"address="+harness.FreeAddr(t))
	}
	return setKeys(filepath.Join(dir, "yarn-site.xml"), keys)
}

func setKeys(path string, pairs []string) error {
	c, _ := conf.Load(path) // a missing file is an empty one
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(key, "root.") {
			key = policy.Prefix + key
		}
		c.Set(key, value)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, c.XML(), 0o644))
}

func set(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(setKeys(ts.MkAbs(args[0]), args[1:]))
}

func await(ts *testscript.TestScript, what string, done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting for %s", what)
		}
	}
}

func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	await(ts, args[0], func() bool {
		return ts.Exec("heddle", args[1:]...) == nil && pattern.MatchString(ts.ReadFile("stdout"))
	})
}

func appears(ts *testscript.TestScript, _ bool, args []string) {
	await(ts, args[0], func() bool {
		_, err := os.Stat(ts.MkAbs(args[0]))
		return err == nil
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("heddle", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

func hangUp(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.BackgroundCmds()[0].Process.Signal(syscall.SIGHUP))
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	pattern := `(\S+)`
	if len(args) > 1 {
		pattern = args[1]
	}
	match := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", pattern)
	}
	ts.Setenv(args[0], match[1])
}
