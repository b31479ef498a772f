package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/cgroups"
)

// standIn is a plain folder laid out as a v2 hierarchy. It shows what is written
// and read, on machines whose controllers are bound to v1.
func standIn(t *testing.T, files map[string]string) string {
	cgroups.TestMode = true
	t.Cleanup(func() { cgroups.TestMode = false })
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestV2LimitsAndUsage(t *testing.T) {
	root := standIn(t, map[string]string{
		"cgroup.controllers": "cpu memory", "yarn/cgroup.controllers": "cpu memory", "yarn/c1/cgroup.controllers": "cpu memory",
		"yarn/c1/memory.stat": "anon 1000\nfile 50000\nshmem 24\n", "yarn/c1/memory.current": "51024\n", "yarn/c1/memory.peak": "67108864\n",
		"yarn/c1/memory.events": "oom 1\noom_kill 1\n", "yarn/c1/cpu.stat": "usage_usec 2500000\n",
	})
	parent, problems := Open(Config{MountPath: root, Hierarchy: "/yarn", CPUs: 6})
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	group := parent.Child("c1")
	if err := group.Create(Limits{MemoryBytes: 64 << 20, VCores: 3, CPUs: 1.5}, nil); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"yarn/cpu.max": "600000 100000", "yarn/c1/cpu.max": "150000 100000", "yarn/c1/cpu.weight": "300",
		"yarn/c1/memory.max": "67108864", "yarn/c1/memory.swap.max": "0",
	} {
		if got, _ := os.ReadFile(filepath.Join(root, name)); string(got) != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	if got, want := group.Usage(), (Usage{Memory: 1024, PeakMemory: 64 << 20, CPU: 2500 * time.Millisecond, OOMKill: OwnLimit}); got != want {
		t.Errorf("the usage is %+v, want %+v", got, want)
	}
}

func TestV2NamesTheHierarchyThatLacksAController(t *testing.T) {
	root := standIn(t, map[string]string{"cgroup.controllers": "cpu memory", "yarn/cgroup.controllers": "memory"})
	parent, problems := Open(Config{MountPath: root, Hierarchy: "yarn"})
	if got := fmt.Sprint(problems[CPU]); !strings.Contains(got, "not offered to "+root+"/yarn;") || !strings.Contains(got, "echo +cpu > "+root+"/cgroup.subtree_control") {
		t.Errorf("the problem is %q", got)
	}
	if !parent.Has(Memory) || parent.Has(CPU) {
		t.Errorf("the controllers are %v", parent.Paths)
	}
}

func TestV2MovesTheAgentAsideOnlyIfItIsAlone(t *testing.T) {
	self := fmt.Sprintln(os.Getpid())
	root := standIn(t, map[string]string{"alone/cgroup.type": "", "alone/cgroup.procs": self, "shared/cgroup.type": "", "shared/cgroup.procs": self + "1\n"})
	if err := vacate(root + "/alone"); err != nil {
		t.Error(err)
	}
	if moved, _ := os.ReadFile(root + "/alone/agent/cgroup.procs"); string(moved)+"\n" != self {
		t.Errorf("the leaf holds %q", moved)
	}
	if err := vacate(root + "/shared"); err == nil || !strings.Contains(err.Error(), "with other processes") {
		t.Errorf("a shared cgroup gave %v", err)
	}
}

// Hadoop names the controller's mount point, where an operator finds nothing wrong (YARN-9529).
func TestAnUnwritableParentIsNamedInFull(t *testing.T) {
	path := standIn(t, map[string]string{"cpu": "not a folder"}) + "/cpu/hadoop-yarn"
	if got := fmt.Sprint(makeParent(CPU, path)); !strings.Contains(got, "cannot be used at "+path+": not a directory") || !strings.Contains(got, "mkdir -p "+path) {
		t.Errorf("the error is %q", got)
	}
}

func TestAKillIsBlamedOnWhoeverRanOutOfMemory(t *testing.T) {
	const v1Kill, limit = "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n", "268435456\n"
	for name, c := range map[string]struct {
		files map[string]string
		want  OOMKill
	}{
		"v2, no kill":      {map[string]string{"memory.events": "max 9\noom 0\noom_kill 0\n"}, NotKilled},
		"v2, at its limit": {map[string]string{"memory.events": "max 9\noom 1\noom_kill 1\n"}, OwnLimit},
		"v2, under it":     {map[string]string{"memory.events": "max 9\noom 0\noom_kill 1\n"}, NodeShortage},
		"v1, at its limit": {map[string]string{"memory.oom_control": v1Kill, "memory.limit_in_bytes": limit, "memory.max_usage_in_bytes": limit}, OwnLimit},
		"v1, under it":     {map[string]string{"memory.oom_control": v1Kill, "memory.limit_in_bytes": limit, "memory.max_usage_in_bytes": "100000000\n"}, NodeShortage},
	} {
		group := Group{V2: strings.HasPrefix(name, "v2"), Paths: map[string]string{Memory: standIn(t, c.files)}}
		if got := group.OOMKill(); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
