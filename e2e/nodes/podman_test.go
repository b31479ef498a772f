//go:build interop

package nodes

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"heddle/internal/agent/agenttest"
)

// makeImage builds an image of this machine's bash and busybox, since no registry may be at hand.
const makeImage = `set -e
mkdir -p image/bin image/tmp image/etc && cd image
cp --parents -L /bin/bash $(ldd /bin/bash | grep -o '/[^ ]*') .
cp "$(command -v busybox)" bin/
for tool in sleep head tail touch setsid cat; do ln -s busybox bin/$tool; done
echo from-the-image > etc/origin
tar -c . | ../podman import - localhost/tools:1
`

// Podman's runtime, crun, refuses a machine that has controllers in both cgroup
// v1 and v2, so this test runs only on request. It needs a static busybox.
func TestPodmanKeepsTheContract(t *testing.T) {
	if os.Getenv("HEDDLE_PODMAN") == "" {
		t.Skip("set HEDDLE_PODMAN=1, as root, on a machine where Podman can run containers")
	}
	r := agenttest.Prepare(t, "yarn.nodemanager.runtime.linux.allowed-runtimes", "default,docker", "heddle.agent.docker.engine", "DIR/podman",
		"heddle.agent.docker.allowed-images", "localhost/*", "heddle.agent.docker.allowed-ro-mounts", "DIR/shared",
		"yarn.nodemanager.container-executor.class", "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor")
	// Podman keeps everything in the test's own folder.
	podman := r.Write("podman", strings.ReplaceAll(
		"#!/bin/sh\nexec podman --root DIR/store --runroot DIR/run --tmpdir DIR/tmp --storage-driver vfs --events-backend none --cgroup-manager cgroupfs \"$@\"\n", "DIR", r.Dir))
	run := func(args ...string) string {
		command := exec.Command(args[0], args[1:]...)
		command.Dir = r.Dir
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%q: %v\n%s", args, err, out)
		}
		return string(out)
	}
	run("bash", "-c", makeImage)
	r.Write("shared/note", "from-the-node")
	r.Start()

	env := map[string]string{
		"YARN_CONTAINER_RUNTIME_TYPE": "docker", "YARN_CONTAINER_RUNTIME_DOCKER_IMAGE": "localhost/tools:1",
		"YARN_CONTAINER_RUNTIME_DOCKER_MOUNTS": r.Dir + "/shared:/data:ro",
	}
	c := r.App("alice").Start(agenttest.Job{Script: "echo $UID; cat /etc/origin /data/note; ! touch /data/new", Env: env})
	c.Ends(0)
	r.Contains(c.Stdout(), "65534\nfrom-the-image\nfrom-the-node")
	agenttest.Contract(t, r, env)
	if left := run(podman, "ps", "--all", "--format", "{{.Names}}"); strings.Contains(left, "container_") {
		t.Errorf("Podman still has %s", left)
	}
}
