//go:build interop

// Package install tests heddle as a newcomer gets it: outside the checkout, and
// as an ordinary user.
package install

import (
	"debug/elf"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"heddle/e2e/harness"
)

var clone = flag.Bool("clone", false, "also build from a clone of HEAD, which compiles everything again")

func run(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

// runsHello starts a cluster from binary and runs a command on it. Root becomes nobody.
func runsHello(t *testing.T, c *harness.Cluster, binary string) {
	heddle := func(args ...string) *harness.Cmd { return c.Command(binary, args...) }
	if os.Getuid() == 0 {
		run(t, c.Dir, "chown", "-R", "65534:65534", c.Dir)
		heddle = func(args ...string) *harness.Cmd {
			drop := []string{"--reuid=65534", "--regid=65534", "--clear-groups", "env", "-C", c.Dir, "HOME=" + c.Dir, binary}
			return c.Command("setpriv", append(drop, args...)...)
		}
	}
	heddle("up").Start().AwaitOutput("is up")
	if got := heddle("run", "--", "echo", "hello").OK(); got != "hello\n" {
		t.Errorf("got %q", got)
	}
}

func TestFromTheDebianPackage(t *testing.T) {
	c := harness.New(t)
	run(t, harness.Root(), "deploy/package", c.Dir, runtime.GOARCH)
	packages, _ := filepath.Glob(filepath.Join(c.Dir, "heddle_*.deb"))
	if len(packages) != 1 {
		t.Fatalf("got packages %v", packages)
	}
	tree := filepath.Join(c.Dir, "a tree") // the space must reach no shell
	run(t, c.Dir, "dpkg-deb", "--extract", packages[0], tree)
	run(t, tree, "ls", "usr/lib/systemd/system/heddle-manager.service", "usr/lib/systemd/system/heddle-agent.service",
		"usr/share/bash-completion/completions/heddle")

	binary := filepath.Join(tree, "usr/bin/heddle")
	file, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if file.Section(".interp") != nil {
		t.Error("the binary is not static")
	}
	run(t, tree, binary, "check", "--conf", "etc/heddle", "etc/heddle/capacity-scheduler.xml")
	runsHello(t, c, binary)
}

func TestFromAClone(t *testing.T) {
	if !*clone {
		t.Skip("give -clone")
	}
	c := harness.New(t)
	run(t, c.Dir, "git", "clone", "--quiet", "file://"+harness.Root(), "clone")
	binary := filepath.Join(c.Dir, "heddle")
	run(t, filepath.Join(c.Dir, "clone"), "go", "build", "-o", binary, "./cmd/heddle")
	runsHello(t, c, binary)
}
