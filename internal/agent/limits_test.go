//go:build linux

package agent_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	. "heddle/internal/agent/agenttest"
	"heddle/internal/agent/node"
	"heddle/internal/agent/procs"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/site"
)

// The minor numbers are ones that no real GPU has.
var twoGPUs = slices.Clip([]string{"yarn.resource-types", "yarn.io/gpu", site.GPUDevicesKey, "0:200, 1:201",
	"yarn.nodemanager.resource-plugins.gpu.path-to-discovery-executables", "DIR/nvidia-smi"})

// sparkPattern is how Spark finds the figures in a container's diagnostics.
var sparkPattern = regexp.MustCompile(`[0-9.]+ [KMG]B of [0-9.]+ [KMG]B (physical|virtual) memory used`)

// needCgroups skips a test on a machine where the agent can make none.
func needCgroups(t *testing.T) {
	r := Prepare(t, "heddle.agent.cgroups", "required")
	a, err := r.Open()
	if err != nil {
		t.Skip(err)
	}
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	r.Must(a.Run(stopped))
}

func TestTheKernelKillsAMemoryHog(t *testing.T) {
	t.Parallel()
	needCgroups(t)
	r := New(t, "yarn.nodemanager.container-monitor.interval-ms", "1h")
	c := r.App("alice").Start(Job{Script: "head -c 200000000 /dev/zero | tail -n 1 >/dev/null; exit 0", MemoryMB: 64})
	if got := sparkPattern.FindString(c.Ends(node.OverPhysical)); !strings.HasPrefix(got, "64") || !strings.Contains(got, "of 64 MB") {
		t.Errorf("Spark would show %q", got)
	}
	r.FinishAll()
}

func TestWithoutCgroupsTheAgentKillsHogsAndDaemonsItself(t *testing.T) {
	t.Parallel()
	r := New(t, "heddle.agent.cgroups", "off")
	app := r.App("alice")
	daemon := app.Start(Job{Script: "echo last words >&2; (setsid bash -c '" + Hog + "' &); " + Idle, MemoryMB: 64})
	if diagnostics := daemon.Ends(node.OverPhysical); !sparkPattern.MatchString(diagnostics) || !strings.Contains(diagnostics, "last words") {
		t.Errorf("Spark's figures or the end of stderr are missing from %q", diagnostics)
	}
	r.Contains(r.Logged(), `msg="container failed"`, "container="+daemon.ID.String()+" user=alice status=-104")
	app.Start(Job{Script: "(setsid env -u HEDDLE_SHIM sleep 100 &)"}).Ends(0)
	r.FinishAll()
}

func TestVirtualMemoryIsCheckedOnRequest(t *testing.T) {
	t.Parallel()
	r := New(t, "yarn.nodemanager.vmem-check-enabled", "true", "yarn.nodemanager.pmem-check-enabled", "false", "yarn.nodemanager.vmem-pmem-ratio", "1.5")
	r.Contains(r.App("alice").Start(Job{Script: Hog, MemoryMB: 64}).Ends(node.OverVirtual), "of 96 MB virtual memory used")
}

// Load on the machine can only lower the share that is measured, so only its top is checked.
func TestAStrictCPULimitHolds(t *testing.T) {
	t.Parallel()
	needCgroups(t)
	r := New(t, "yarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage", "true",
		"yarn.nodemanager.resource.count-logical-processors-as-cores", "true", "yarn.nodemanager.resource.cpu-vcores", fmt.Sprint(20*runtime.NumCPU()))
	c := r.App("alice").Start(Job{Script: `TIMEFORMAT=%P; { time timeout 2 bash -c 'while :; do :; done'; } 2>&1; exit 0`})
	c.Ends(0)
	var percent float64
	if _, err := fmt.Sscan(c.Stdout(), &percent); err != nil || percent > 7 {
		t.Errorf("a container with 5%% of a CPU used %q percent", c.Stdout())
	}
}

func TestADeviceRuleBlocksOtherContainersGPUs(t *testing.T) {
	t.Parallel()
	needCgroups(t)
	mounts := map[string]string{"default": ""}
	if Exists("/sys/fs/cgroup/unified/cgroup.controllers") {
		mounts["v2 beside v1"] = "/sys/fs/cgroup/unified"
	}
	for name, mount := range mounts {
		t.Run(name, func(t *testing.T) {
			r := New(t, append(twoGPUs, "yarn.nodemanager.linux-container-executor.cgroups.mount-path", mount)...)
			for minor := range uint32(2) {
				if err := unix.Mknod(fmt.Sprint(r.Dir, "/gpu", minor), unix.S_IFCHR|0o666, int(unix.Mkdev(195, 200+minor))); err != nil {
					t.Skip(err)
				}
			}
			if _, err := os.Open(r.Dir + "/gpu0"); os.IsPermission(err) {
				t.Skip(err)
			}
			// No driver is behind these numbers, so a device that is allowed says so.
			probe := "cd " + r.Dir + "; LC_ALL=C cat gpu0 gpu1 2>&1; " + Idle
			const allowed, denied = ": No such device", ": Operation not permitted"
			app := r.App("alice")
			for _, step := range []struct {
				gpus       int64
				gpu0, gpu1 string
			}{{1, allowed, denied}, {1, denied, allowed}, {0, denied, denied}} {
				c := app.Start(Job{Script: probe, GPUs: step.gpus})
				c.Prints("ready")
				r.Contains(c.Stdout(), "gpu0"+step.gpu0, "gpu1"+step.gpu1)
			}
			r.FinishAll()
		})
	}
}

func TestAnUnusableControllerIsNamedByOurOwnPath(t *testing.T) {
	t.Parallel()
	r := Prepare(t, "yarn.nodemanager.resource.cpu.enabled", "true",
		"yarn.nodemanager.linux-container-executor.cgroups.mount-path", "DIR/cgroup", "yarn.nodemanager.linux-container-executor.cgroups.hierarchy", "/hadoop-yarn")
	_, err := r.Open()
	r.Contains(fmt.Sprint(err), r.Dir+"/cgroup/cpu/hadoop-yarn", "mount it with")
}

const smiReport = `#!/bin/sh
cat <<END
<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log><attached_gpus>2</attached_gpus>
<gpu id="00000000:18:00.0"><product_name>Test 1</product_name><uuid>GPU-aaaa</uuid><minor_number>201</minor_number></gpu>
<gpu id="00000000:2A:00.0"><product_name>Test 1</product_name><uuid>GPU-bbbb</uuid><minor_number>200</minor_number></gpu>
</nvidia_smi_log>
END
`

var discovery = slices.Clip([]string{"yarn.resource-types", "yarn.io/gpu", "yarn.nodemanager.resource-plugins", "yarn.io/gpu",
	"yarn.nodemanager.resource-plugins.gpu.path-to-discovery-executables", "DIR/bin"})

func TestEachContainerGetsItsOwnGPUsAndGivesThemBack(t *testing.T) {
	t.Parallel()
	r := Prepare(t, discovery...)
	r.Write("bin/nvidia-smi", smiReport)
	r.Start()
	if size, _ := r.Manager.State().Registration.GetResource().Vector(r.Settings.Site.Types); size[2] != 2 {
		t.Errorf("the node offers %v", size)
	}
	app := r.App("alice")
	start := func(gpus int64, want string) *Container {
		c := app.Start(Job{Script: `echo "[$CUDA_VISIBLE_DEVICES]"; ` + Idle, GPUs: gpus, Env: map[string]string{"CUDA_VISIBLE_DEVICES": "0,1"}})
		c.Prints("ready")
		r.Contains(c.Stdout(), want)
		return c
	}
	first, second := start(1, "[GPU-aaaa]"), start(1, "[GPU-bbbb]")
	start(0, "[]")
	_, holders := r.Get("/ws/v1/node/resources/yarn.io%2Fgpu")
	r.Contains(holders, `{"containerId":"`+second.ID.String()+`","index":1,"minorNumber":200,"productName":"Test 1","uuid":"GPU-bbbb"}`)
	first.Stop()
	start(1, "[GPU-aaaa]")
	r.Contains(app.Start(Job{GPUs: 3}).Ends(node.NotLaunched), "needs 3 GPUs, and this node has 2")
}

func TestAGPUInMIGModeIsLeftOut(t *testing.T) {
	t.Parallel()
	for _, listed := range []string{"", "0:201,1:200"} {
		r := Prepare(t, append(discovery, site.GPUDevicesKey, listed)...)
		r.Write("bin/nvidia-smi", strings.NewReplacer(
			"<uuid>GPU-aaaa", "<mig_mode><current_mig>Enabled</current_mig></mig_mode><uuid>GPU-aaaa",
			"<uuid>GPU-bbbb", "<mig_mode><current_mig>Disabled</current_mig><pending_mig>Enabled</pending_mig></mig_mode><uuid>GPU-bbbb").Replace(smiReport))
		r.Start()
		if size, _ := r.Manager.State().Registration.GetResource().Vector(r.Settings.Site.Types); size[2] != 1 {
			t.Errorf("the node offers %v", size)
		}
		r.App("alice").Start(Job{Script: `[ $CUDA_VISIBLE_DEVICES = GPU-bbbb ]`, GPUs: 1}).Ends(0)
		r.Contains(r.Logged(), "GPU 0 is not offered, because it is in MIG mode")
	}
}

func TestTheDiscoveryScriptForSparkListsOnlyAContainersOwnGPUs(t *testing.T) {
	t.Parallel()
	r := Prepare(t, append(discovery, "heddle.agent.cgroups", "off")...)
	r.Write("bin/nvidia-smi", smiReport)
	r.Start()
	script, err := os.ReadFile("../../deploy/spark-gpus")
	r.Must(err)
	for gpus, want := range []string{``, `"0"`, `"0", "1"`} {
		c := r.App("alice").Start(Job{Script: string(script), GPUs: int64(gpus)})
		c.Ends(0)
		r.Contains(c.Stdout(), `{"name": "gpu", "addresses": [`+want+"]}\n")
	}
}

func TestAHangingNvidiaSMIMakesTheNodeUnhealthy(t *testing.T) {
	t.Parallel()
	r := Prepare(t, append(discovery, "heddle.agent.gpu-discovery-timeout", "100ms")...)
	r.Write("bin/nvidia-smi", "#!/bin/sh\nSTUCK="+r.Dir+" sleep 100; exit\n")
	r.Start()
	r.Contains(r.Health(false), "nvidia-smi -x -q did not answer within 100ms")
	r.Eventually("its child to be killed", func() bool { return len(procs.WithVariable("STUCK="+r.Dir)) == 0 })
}

func TestTheHealthScriptDecidesByItsOutputAndItsTime(t *testing.T) {
	t.Parallel()
	r := Prepare(t, "yarn.nodemanager.health-checker.script.path", "/bin/sh", "yarn.nodemanager.health-checker.script.opts", "DIR/check",
		"yarn.nodemanager.health-checker.interval-ms", "20", "yarn.nodemanager.health-checker.timeout-ms", "1500")
	r.Write("check", "echo fine; echo ERROR the fan has stopped")
	r.Start()
	r.Eventually("the script's report", func() bool { return r.Health(false) == "ERROR the fan has stopped" })
	r.Write("check", "echo no ERROR; exit 1")
	r.Health(true)
	r.Write("check", "sleep 100")
	r.Contains(r.Health(false), "timed out")
}

func TestBadDisksAreAvoidedAndThenMakeTheNodeUnhealthy(t *testing.T) {
	t.Parallel()
	r := Prepare(t, "yarn.nodemanager.local-dirs", "DIR/a/local, file://DIR/b/local", "yarn.nodemanager.disk-health-checker.interval-ms", "20")
	r.Write("a", "a file where a disk should be")
	r.Start()
	r.Contains(r.Health(true), "1/2 local-dirs are bad", r.Dir+"/a")
	app := r.App("alice")
	for range 2 {
		c := app.Start(Job{Script: "echo $LOCAL_DIRS"})
		c.Ends(0)
		r.Contains(c.Stdout(), r.Dir+"/b/local/usercache/alice/appcache/"+app.ID.String()+"\n")
	}
	r.Must(os.Remove(r.Dir + "/a"))
	r.Eventually("the disk to be good again", func() bool { return r.Health(true) == "" })

	full := New(t, "yarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb", "1000000000000")
	full.Contains(full.Health(false), "min-free-space-per-disk-mb")
	full.Contains(full.App("alice").Start(Job{}).Ends(node.DisksFailed), "no disk can be used", "MiB free")
}

func TestAFullDiskFailsTheContainerAndIsFreedAgain(t *testing.T) {
	t.Parallel()
	r := Prepare(t, "yarn.nodemanager.local-dirs", "DIR/disk", "yarn.nodemanager.disk-health-checker.interval-ms", "20")
	r.Must(os.Mkdir(r.Dir+"/disk", 0o755))
	if err := unix.Mount("tmpfs", r.Dir+"/disk", "tmpfs", 0, "size=1m"); err != nil {
		t.Skip(err)
	}
	defer func() { r.Must(unix.Unmount(r.Dir+"/disk", unix.MNT_DETACH)) }()
	r.Start()
	big := map[string]*yarnpb.LocalResourceProto{"big": r.File(r.Write("big", strings.Repeat("x", 2<<20)), file, private)}
	r.Contains(r.App("alice").Start(Job{Files: big}).Ends(node.NotLaunched), "no space left on device")
	r.Eventually("the partial download to go", func() bool {
		var disk unix.Statfs_t
		return unix.Statfs(r.Dir+"/disk", &disk) == nil && disk.Bavail > disk.Blocks/2
	})
	r.Health(true)
}

func TestTheNodeTellsItsOwnPartition(t *testing.T) {
	t.Parallel()
	const provider = "yarn.nodemanager.node-labels.provider"
	scripted := Prepare(t, provider, "script", provider+".script.path", "/bin/echo", provider+".script.opts", "NODE_PARTITION:gpu")
	for _, r := range []*Rig{Prepare(t, provider, "config", provider+".configured-node-partition", "gpu"), scripted} {
		r.Start()
		if got := r.Manager.State().Registration.GetNodeLabels().GetNodeLabels(); len(got) != 1 || got[0].GetName() != "gpu" {
			t.Errorf("the node claims %v", got)
		}
	}
}

func TestAnAgentSaysIfContainersWillRunAsRoot(t *testing.T) {
	t.Parallel()
	if warned := strings.Contains(New(t).Logged(), "every container will run as root"); warned != (os.Geteuid() == 0) {
		t.Errorf("as user %d, warned is %t", os.Geteuid(), warned)
	}
}

func TestACachedFileIsFetchedAgainOnceContainersRunAsOtherUsers(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can run containers as other users")
	}
	r := New(t)
	job := Job{Script: "cat data", Files: map[string]*yarnpb.LocalResourceProto{"data": r.File(r.Write("data.txt", "data"), file, private)}}
	r.App("alice").Start(job).Ends(0)
	r.Stop()
	r.Set("yarn.nodemanager.container-executor.class", "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor")
	r.Start()
	r.App("alice").Start(job).Ends(0)
}

func TestUsersAreKeptApart(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can run containers as other users")
	}
	r := Prepare(t, "yarn.nodemanager.container-executor.class", "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor",
		"yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users", "false",
		"yarn.log-aggregation-enable", "true", "yarn.nodemanager.remote-app-log-dir", "DIR/remote")
	r.Write("conf/container-executor.cfg", "\uFEFFbanned.users = sys # not this one\r\nallowed.system.users=daemon,sys,root\r\n")
	r.Start()
	owner := r.App("nobody")
	own := r.File(r.Write("own.txt", "own"), file, private)
	victim := owner.Start(Job{Script: `id -un; cat own; ln -s /etc/shadow $LOG_DIRS/link; echo "|$PWD/container_tokens $LOG_DIRS/stdout $(readlink own)|"; ` + Idle,
		Files: map[string]*yarnpb.LocalResourceProto{"own": own}})
	victim.Prints("ready")
	r.Contains(victim.Stdout(), "nobody\nown|")
	if status, _ := r.Get(victim.LogPath("link")); status != 404 {
		t.Errorf("a link among the logs gave %d", status)
	}

	other := r.App("daemon")
	paths := strings.Fields(strings.Split(victim.Stdout(), "|")[1])
	for _, path := range append(paths, stateFile(r, victim, "journal"), r.Settings.StateDir+"/keys") {
		r.Contains(other.Start(Job{Script: "LC_ALL=C cat " + path}).Ends(1), "Permission denied")
		borrowed := map[string]*yarnpb.LocalResourceProto{"x": r.File(path, file, private)}
		r.Contains(other.Start(Job{Files: borrowed}).Ends(node.NotLaunched), "permission denied")
	}
	for user, why := range map[string]string{"root": "as root is not allowed", "sys": "is banned", "bin": "below the minimum allowed 1000", "no-such-user": "not found"} {
		r.Contains(r.App(user).Start(Job{}).Ends(node.NotLaunched), why)
	}
	r.FinishAll()
	r.Eventually("the owner's logs to be aggregated", func() bool { return !Exists(paths[1]) })
	r.Contains(victim.Stdout(), "nobody\nown|")
}
