// Package harness runs the heddle binary beside real Hadoop, Spark and etcd, for
// the interop tests and the benchmarks.
//
// A Cluster is a conf folder whose addresses are free loopback ports. Set keys in
// it, start daemons from it, and run commands against it:
//
//	c := harness.New(t)
//	c.SetScheduler("root.queues", "a", "root.a.capacity", "100")
//	c.Manager()     // or c.ResourceManager(), for Hadoop's
//	c.NodeManager() // or c.Agent(), for heddle's
//	out := c.Yarn("node", "-list").OK()
//
// Every process is gone when the test ends, and a failed test prints the tail of
// each log. With HEDDLE_KEEP=1 the cluster's folder is left for inspection.
// Hadoop and Spark come from .ci/install-peers; a missing one fails the test.
package harness

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// T is the part of testing.TB that the harness needs, so that a benchmark
// program can use it too.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

// Patience bounds every wait. It is long because JVMs share a small machine, and
// HEDDLE_PATIENCE, such as 10m, sets another.
var Patience = func() time.Duration {
	d, _ := time.ParseDuration(os.Getenv("HEDDLE_PATIENCE"))
	return cmp.Or(d, 3*time.Minute)
}()

// Eventually waits until check returns nil, and fails the test with its last
// error if it never does.
func Eventually(t T, what string, check func() error) {
	t.Helper()
	start := time.Now()
	for {
		err := check()
		if err == nil {
			return
		}
		waited := time.Since(start)
		if waited > Patience {
			t.Fatalf("gave up waiting for %s: %v", what, err)
		}
		time.Sleep(min(time.Millisecond+waited/50, 200*time.Millisecond))
	}
}

// FreeAddr returns a loopback host:port that is the test's own until it ends.
// The port is below the kernel's ephemeral range, so no outgoing connection takes
// it while a daemon restarts.
func FreeAddr(t T) string {
	t.Helper()
	for range 1000 {
		addr := fmt.Sprintf("127.0.0.1:%d", 20000+rand.IntN(12000))
		// An abstract socket claims the port against tests in other processes.
		claim, err := net.Listen("unix", "@heddle-harness-"+addr)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if l, err := net.Listen("tcp", addr); err == nil {
			_ = l.Close()
			return addr
		}
	}
	t.Fatalf("no free port on loopback")
	return ""
}

// Port returns the port of a host:port.
func Port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// Listening returns a condition that holds once addr accepts connections.
func Listening(addr string) func() error {
	return func() error {
		conn, err := net.DialTimeout("tcp", addr, time.Second)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// Exists returns a condition that holds once there is a file at path.
func Exists(path string) func() error {
	return func() error {
		_, err := os.Stat(path)
		return err
	}
}

// Root returns the top of the checkout.
func Root() string { return root() }

var root = sync.OnceValue(func() string {
	goMod, _ := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod)))
})

// Corpus returns the path of a real scheduler file, or of their folder if name is
// empty. They are other people's files, so they are kept beside the checkout.
func Corpus(t T, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", "corpus", name)
	must(t, Exists(path)())
	return path
}

// Peer returns the path of something that .ci/install-peers installs, such as
// "spark" or "python/bin/python".
func Peer(t T, name string) string {
	t.Helper()
	path := filepath.Join(cacheDir(t), name)
	if err := Exists(path)(); err != nil {
		t.Fatalf("%v: run .ci/install-peers", err)
	}
	return path
}

func cacheDir(t T) string {
	if dir := os.Getenv("HEDDLE_PEERS"); dir != "" {
		return dir
	}
	dir, err := os.UserCacheDir()
	must(t, err)
	return filepath.Join(dir, "heddle-peers")
}

func must(t T, err error) {
	if err != nil {
		t.Helper()
		t.Fatalf("%v", err)
	}
}
