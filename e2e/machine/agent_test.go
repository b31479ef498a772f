//go:build machine

package machine

import (
	"fmt"
	"strings"
	"testing"

	"heddle/internal/agent/node"
)

const (
	executor  = "yarn.nodemanager.linux-container-executor."
	ownCgroup = "cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); "
	slice     = "/sys/fs/cgroup/system.slice/system-heddle.slice"
)

// asOwners are the keys that nodes.md gives for running containers as their own users.
var asOwners = []string{
	"yarn.nodemanager.container-executor.class", "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor",
	executor + "nonsecure-mode.limit-users", "false",
}

// This test is the first, since it needs a machine without the package.
func TestContainersSurviveAnUpgradeFromTheLastRelease(t *testing.T) {
	showJournalOnFailure(t)
	contains(t, sh(t, "stat -f -c %T /sys/fs/cgroup"), "cgroup2fs")
	sh(t, "dpkg -i release.deb")
	configure(t)
	sh(t, "systemctl start heddle-manager heddle-agent")
	awaitAgent(t)
	calm, greedy := job{script: untilTold + "exit 7"}.start(t), job{script: untilTold + hog(200), memoryMB: 64}.start(t)
	calm.ready()
	greedy.ready()

	sh(t, "dpkg --force-confold -i heddle.deb")
	awaitAgent(t)
	later := job{script: untilTold + "exit 8"}.start(t).ready()
	sh(t, "systemctl restart heddle-agent")
	awaitAgent(t)
	calm.tell().ends(7)
	greedy.tell().ends(node.OverPhysical)
	later.tell().ends(8)
}

func TestThePackagedAgent(t *testing.T) {
	cluster(t, "", executor+"cgroups.strict-resource-usage", "true", "yarn.nodemanager.resource.cpu-vcores", "3")
	t.Run("limits CPU", func(t *testing.T) {
		j := job{script: ownCgroup + `TIMEFORMAT=%P; time timeout 5 bash -c 'while :; do :; done'; cat cpu.max cpu.weight; exit 0`}.start(t)
		j.ends(0)
		var percent float64
		if _, err := fmt.Sscan(j.stdout(), &percent); err != nil || percent > 40 {
			t.Errorf("a container with a third of the CPU printed %q", j.stdout())
		}
		contains(t, j.stdout(), "\n33333 100000\n100\n")
	})

	cluster(t, "")
	t.Run("runs a command", func(t *testing.T) {
		contains(t, sh(t, "heddle run --conf /etc/heddle -- sh -c 'id -un; cat /proc/self/cgroup'"), "heddle\n", "/heddle-containers.service/heddle-")
	})
	t.Run("limits memory", func(t *testing.T) {
		job{script: hog(100), memoryMB: 128}.start(t).ends(0)
		contains(t, job{script: hog(200), memoryMB: 128}.start(t).ends(node.OverPhysical), "128 MB of 128 MB physical memory used")
	})
	t.Run("blames the node when the machine runs out of memory", func(t *testing.T) {
		// Calling the kernel's killer saves the minute of thrashing that a real shortage takes.
		j := job{script: "(echo 1000 >/proc/self/oom_score_adj; echo ready; exec sleep 1000); exit 0"}.start(t).ready()
		sh(t, "echo f >/proc/sysrq-trigger")
		contains(t, j.ends(137), "ran out of memory", "within its limit of 256 MB")
	})
	t.Run("keeps containers and their limits", func(t *testing.T) {
		calm, greedy := job{script: untilTold + "exit 7"}.start(t), job{script: untilTold + hog(200), memoryMB: 64}.start(t)
		calm.ready()
		greedy.ready()
		for _, event := range []string{"systemctl restart heddle-agent", "systemctl kill --kill-who=main -s KILL heddle-agent", "dpkg --force-confold -i heddle.deb"} {
			const pid = "systemctl show -P MainPID heddle-agent"
			before := sh(t, pid)
			sh(t, event)
			eventually(t, "a new agent after "+event, func() bool { now := sh(t, pid); return now != before && now != "0" })
			awaitAgent(t)
		}
		sh(t, "! systemctl restart heddle-containers") // as a tool might, after an upgrade of libc
		calm.tell().ends(7)
		greedy.tell().ends(node.OverPhysical)
		eventually(t, "the cgroups to go", func() bool { return sh(t, "find "+slice+" -name 'container_*'") == "" })
	})
}

func TestAHierarchyThatTheAgentCannotMoveIntoIsRefused(t *testing.T) {
	cluster(t, "")
	configure(t, executor+"cgroups.hierarchy", "/hadoop-yarn", "heddle.agent.cgroups", "auto")
	out := sh(t, `systemctl stop heddle-agent; mkdir /sys/fs/cgroup/hadoop-yarn; chown -R heddle /sys/fs/cgroup/hadoop-yarn; install -d -o heddle /tmp/agent
		timeout 120 runuser -u heddle -- heddle agent --conf /etc/heddle --data /tmp/agent || echo status $?`)
	contains(t, out, "cannot start a process in a cgroup below /sys/fs/cgroup/hadoop-yarn", "run the agent as root", "status 1")
}

func addUsers(t *testing.T) {
	sh(t, "id alice || { useradd alice; useradd bob; }")
}

func TestContainersRunAsTheirOwnUsers(t *testing.T) {
	addUsers(t)
	cluster(t, "User=root", asOwners...)
	alice := job{user: "alice", script: `id -un; echo $PWD/container_tokens; ` + untilTold + ownCgroup + "echo max >memory.max; " + hog(200), memoryMB: 64}.start(t).ready()
	lines := strings.Fields(alice.stdout())
	if lines[0] != "alice" {
		t.Errorf("alice's container ran as %s", lines[0])
	}
	bob := job{user: "bob", script: "id -un; cat " + lines[1]}.start(t)
	bob.ends(1)
	contains(t, bob.stdout(), "bob\n", "Permission denied")

	sh(t, "systemctl restart heddle-agent")
	awaitAgent(t)
	alice.tell().ends(node.OverPhysical)
	contains(t, alice.stdout(), "memory.max: Permission denied")
}

func TestRemovingThePackageLeavesNothingRunning(t *testing.T) {
	cluster(t, "")
	job{script: untilTold}.start(t).ready()
	sh(t, "dpkg -r heddle")
	eventually(t, "every process to end", func() bool { return sh(t, "grep -l heddle /proc/[0-9]*/cgroup 2>/dev/null || true") == "" })
}
