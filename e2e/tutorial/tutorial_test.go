// Package tutorial runs the commands of docs/tutorial.md as they stand on the
// page, and looks for the output that it shows.
package tutorial

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/conf"
)

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	prompt       = regexp.MustCompile(`(?m)^\$ `)
	// A reader takes a moment between commands; the test repeats these until they show what the page does.
	repeatable = regexp.MustCompile(`^heddle (nodes|apps|explain|logs)\b`)
	varying    = regexp.MustCompile(`application_\d+|127\.0\.0\.1:\d+|\s+`)
)

func TestTutorial(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	must(t, err)
	c := harness.New(t)
	copyExample(t, c)
	bin := filepath.Join(c.Dir, "bin")
	c.Env = []string{"GOBIN=" + bin, "PATH=" + bin + ":" + os.Getenv("PATH"), "TMPDIR=" + c.Dir, "HADOOP_CONF_DIR="}
	// Each command has a shell of its own, which hands its variables on to the next.
	shell := func(command string) *harness.Cmd {
		return c.Command("bash", "-aec", "[ ! -e variables ] || . ./variables; "+command+"; export -p | grep -v '^declare -[a-z]*r' >variables")
	}

	var cluster *harness.Process
	for _, block := range consoleBlock.FindAllStringSubmatch(string(page), -1) {
		for _, step := range prompt.Split(block[1], -1)[1:] {
			command, shown, _ := strings.Cut(step, "\n")
			t.Log(command)
			switch {
			case strings.HasPrefix(command, "go "):
				c.Command("bash", "-ec", `cd "$0"; `+command, harness.Root()).OK()
			case strings.HasPrefix(command, "heddle up"):
				cluster = shell("exec " + command).Start()
				cluster.Await("the cluster", func() error { return shows(cluster.Stdout(), shown) })
			case repeatable.MatchString(command):
				harness.Eventually(t, command, func() error { return shows(shell(command).Run().Stdout, shown) })
			default:
				must(t, shows(shell("exec 2>&1; "+command).OK(), shown))
			}
		}
	}
	if cluster == nil {
		t.Fatal("the page starts no cluster")
	}
	cluster.Signal(syscall.SIGINT)
	cluster.OK()
}

// copyExample gives the test the tutorial's folder, changed only to use free ports.
func copyExample(t *testing.T, c *harness.Cluster) {
	dir := filepath.Join(c.Dir, "examples/tutorial")
	must(t, os.CopyFS(dir, os.DirFS("../../examples/tutorial")))
	path := filepath.Join(dir, harness.YarnSite)
	site, problems := conf.Load(path)
	must(t, problems.Err())
	for _, key := range []string{harness.ClientAddress, harness.SchedulerAddress, harness.TrackerAddress, harness.AdminAddress, harness.WebAddress} {
		site.Set(key, c.Get(key))
	}
	must(t, os.WriteFile(path, site.XML(), 0o600))
}

// shows checks that output has the pieces between the page's "...", in order.
func shows(output, shown string) error {
	rest := varying.ReplaceAllString(output, "")
	for piece := range strings.SplitSeq(shown, "...") {
		var found bool
		if _, rest, found = strings.Cut(rest, varying.ReplaceAllString(piece, "")); !found {
			return fmt.Errorf("the page shows %q, which is not in:\n%s", piece, output)
		}
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
