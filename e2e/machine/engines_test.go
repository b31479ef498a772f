//go:build machine

package machine

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"heddle/internal/agent/agenttest"
	"heddle/internal/agent/node"
	"heddle/internal/site"
)

var inImage = map[string]string{"YARN_CONTAINER_RUNTIME_TYPE": "docker", "YARN_CONTAINER_RUNTIME_DOCKER_IMAGE": "localhost/tools:1"}

// importImage gives an engine an image of bash and busybox.
func importImage(t *testing.T, engine string) {
	sh(t, `[ -e /tmp/image.tar ] || (
			mkdir -p /tmp/image/{bin,etc,tmp} && cd /tmp/image
			cp /bin/bash-static bin/bash && cp /bin/busybox bin
			for tool in base64 cat dd head id setsid sleep tail touch; do ln -s busybox bin/$tool; done
			echo from-the-image >etc/origin
			tar -cf /tmp/image.tar .)
		cd /; `+engine+" import - localhost/tools:1 </tmp/image.tar")
}

func engineKeys(engine string, more ...string) []string {
	return append([]string{
		"yarn.nodemanager.runtime.linux.allowed-runtimes", "default,docker", "heddle.agent.docker.engine", engine,
		"heddle.agent.docker.allowed-images", "localhost/*",
	}, more...)
}

// runsInImage checks an engine under the package's unit.
func runsInImage(t *testing.T, user string) {
	j := job{script: "id -u; cat /etc/origin; " + untilTold + hog(300), memoryMB: 192, env: inImage}.start(t).ready()
	contains(t, j.stdout(), sh(t, "id -u "+user)+"\nfrom-the-image")
	sh(t, "systemctl restart heddle-agent")
	awaitAgent(t)
	contains(t, j.tell().ends(node.OverPhysical), "of 192 MB physical memory used")
}

// rootAgent runs an agent inside the test, which can then act as its manager and as ApplicationMasters.
func rootAgent(t *testing.T, engine string, more ...string) *agenttest.Rig {
	addUsers(t)
	return agenttest.New(t, engineKeys(engine, slices.Concat(asOwners, more, []string{
		executor + "cgroups.hierarchy", "/tests", "heddle.agent.cgroups", "required",
		"yarn.nodemanager.container-monitor.interval-ms", "1000", "heddle.agent.docker.allowed-ro-mounts", "DIR/shared",
	})...)...)
}

func keepsTheContract(t *testing.T, engine string) {
	r := rootAgent(t, engine)
	r.Write("shared/note", "from-the-node")
	env := maps.Clone(inImage)
	env["YARN_CONTAINER_RUNTIME_DOCKER_MOUNTS"] = r.Dir + "/shared:/data:ro"
	c := r.App("bob").Start(agenttest.Job{Script: "id -u; cat /etc/origin /data/note; ! touch /data/note", Env: env})
	c.Ends(0)
	contains(t, c.Stdout(), sh(t, "id -u bob")+"\nfrom-the-image\nfrom-the-node")
	agenttest.Contract(t, r, inImage)
	if left := sh(t, engine+" ps --all --format '{{.Names}}'"); strings.Contains(left, "container_") {
		t.Errorf("the engine still has %s", left)
	}
}

func TestPodman(t *testing.T) {
	t.Run("installed as docker, keeps the contract", func(t *testing.T) {
		importImage(t, "podman")
		write(t, "/opt/shim/docker", "#!/bin/sh\necho 'this is Podman' >&2\nexec podman \"$@\"\n")
		keepsTheContract(t, "/opt/shim/docker")
	})
	t.Run("as the package's user", func(t *testing.T) {
		const override = `StateDirectory=heddle-podman
RuntimeDirectory=heddle-podman
RuntimeDirectoryPreserve=yes
Environment=HOME=/var/lib/heddle-podman XDG_RUNTIME_DIR=/run/heddle-podman`
		cluster(t, "", engineKeys("podman")...)
		contains(t, job{env: inImage}.start(t).ends(node.NotLaunched), "nodes.md")

		sh(t, "usermod --add-subuids 2000000000-2000065535 --add-subgids 2000000000-2000065535 heddle")
		cluster(t, override, engineKeys("podman")...)
		importImage(t, "runuser -u heddle -- env HOME=/var/lib/heddle-podman XDG_RUNTIME_DIR=/run/heddle-podman podman")
		runsInImage(t, "heddle")
	})
}

func TestDocker(t *testing.T) {
	// Docker takes --gpus only if it finds NVIDIA's hook as it starts. This one allows no device.
	write(t, "/usr/bin/nvidia-container-runtime-hook", "#!/bin/sh\ncat >/dev/null\n")
	sh(t, "systemctl start docker")
	t.Cleanup(func() { sh(t, "systemctl stop docker.socket docker containerd") })
	importImage(t, "docker")

	t.Run("keeps the contract", func(t *testing.T) { keepsTheContract(t, "docker") })
	t.Run("as the package's user", func(t *testing.T) {
		cluster(t, "", engineKeys("docker")...)
		contains(t, job{env: inImage}.start(t).ends(node.NotLaunched), "permission denied", "nodes.md")
		cluster(t, "SupplementaryGroups=docker", engineKeys("docker")...)
		runsInImage(t, "heddle")
	})
	t.Run("keeps a container's GPU through an update and a reload", func(t *testing.T) {
		// No driver is behind these files, so opening one that is allowed says "No such device".
		sh(t, `mkdir -p /dev/char
			for pair in 0:0 1:1 ctl:255; do mknod -m 666 /dev/nvidia${pair%:*} c 195 ${pair#*:}; ln -s ../nvidia${pair%:*} /dev/char/195:${pair#*:}; done`)
		r := rootAgent(t, "docker", "yarn.resource-types", "yarn.io/gpu", site.GPUDevicesKey, "0:0,1:1", "yarn.nodemanager.pmem-check-enabled", "false")
		c := r.App("alice").Start(agenttest.Job{Script: untilTold + "cat /dev/nvidia{0,1,ctl} 2>&1; " + hog(100), MemoryMB: 32, GPUs: 1, Env: inImage})
		c.Prints("ready")
		sh(t, "docker update --cpu-shares=2048 "+c.ID.String()+"; systemctl daemon-reload; cd "+r.Settings.LogDirs[0]+"/*/*; touch go")
		c.Ends(0) // over its memory, which nothing was to enforce
		contains(t, c.Stdout(), "nvidia0': No such device", "nvidia1': No such file", "nvidiactl': No such device")
	})
}
