//go:build linux

package agent_test

import (
	"os"
	"testing"

	. "heddle/internal/agent/agenttest"
	"heddle/internal/agent/node"
)

func TestProcessLauncherKeepsTheContract(t *testing.T) {
	t.Parallel()
	Contract(t, New(t), nil)
}

func TestOperatorsLauncherKeepsTheContract(t *testing.T) {
	t.Parallel()
	r := Prepare(t, "heddle.agent.launcher", "DIR/launcher")
	r.Write("launcher", `#!/bin/bash
{ cat "$1"; echo "$GREETING from ${PWD##*/}"; } >> `+r.Dir+`/calls
[ -z "$DIE" ] || kill -SEGV $$
exec $(sed -n '/"command"/,/]/s/^ *"\(\/.*\)",\?$/\1/p' "$1")
`)
	r.Start()
	Contract(t, r, nil)

	c := r.App("bob").Start(Job{Env: map[string]string{"DIE": "yes"}})
	r.Contains(c.Ends(139), "the launcher "+r.Dir+"/launcher")
	calls, err := os.ReadFile(r.Dir + "/calls")
	r.Must(err)
	r.Contains(string(calls), `"containerId": "`+c.ID.String(), `"user": "bob"`, `"workDir": "`+r.Dir, `"memory-mb": 256`, `"gpus": []`, "hello alice from container_")
}

// fakeDocker records its arguments, and runs the script where it is.
const fakeDocker = `#!/bin/bash
echo "$*" >> "${0%/*}/calls"
case $1 in
run) for arg; do [[ $arg != --workdir=* ]] || cd "${arg#*=}"; done; exec bash "$arg" ;;
container) [ -e "${0%/*}/oom" ] && echo true || echo false ;;
esac
`

var docker = map[string]string{"YARN_CONTAINER_RUNTIME_TYPE": "docker", "YARN_CONTAINER_RUNTIME_DOCKER_IMAGE": "team/tools:1"}

func dockerRig(t *testing.T, pairs ...string) *Rig {
	r := Prepare(t, "yarn.nodemanager.runtime.linux.allowed-runtimes", "default,docker", "heddle.agent.docker.engine", "DIR/docker",
		"heddle.agent.docker.allowed-images", "team/*", "heddle.agent.docker.allowed-ro-mounts", "DIR/shared")
	r.Set(pairs...)
	r.Write("docker", fakeDocker)
	r.Write("podman", fakeDocker)
	r.Start()
	return r
}

func dockerWith(name, value string) map[string]string {
	env := map[string]string{"YARN_CONTAINER_RUNTIME_DOCKER_" + name: value}
	for name, value := range docker {
		if _, set := env[name]; !set {
			env[name] = value
		}
	}
	return env
}

func TestDockerLauncherKeepsTheContract(t *testing.T) {
	t.Parallel()
	Contract(t, dockerRig(t), docker)
}

func TestDockerIsToldTheLimitsAndTheGPUs(t *testing.T) {
	t.Parallel()
	r := dockerRig(t, twoGPUs...)
	r.Write("shared/data/file", "")
	r.Write("oom", "")
	c := r.App("alice").Start(Job{GPUs: 2, Env: dockerWith("MOUNTS", r.Dir+"/shared/data:/data:ro")})
	c.Ends(node.OverPhysical)
	calls, err := os.ReadFile(r.Dir + "/calls")
	r.Must(err)
	r.Contains(string(calls), "--memory=256m", `--gpus="device=0,1"`, "--cap-drop=ALL", "--volume="+r.Dir+"/shared/data:/data:ro team/tools:1 ", "rm --force --volumes "+c.ID.String())
}

func TestPodmanStaysInTheContainersCgroupAndGetsTheGPUs(t *testing.T) {
	t.Parallel()
	r := dockerRig(t, append(twoGPUs, "heddle.agent.docker.engine", "DIR/podman")...)
	r.App("alice").Start(Job{GPUs: 2, Env: docker}).Ends(0)
	calls, err := os.ReadFile(r.Dir + "/calls")
	r.Must(err)
	r.Contains(string(calls), "--cgroups=disabled --device=nvidia.com/gpu=0 --device=nvidia.com/gpu=1 ")
}

func TestDockerRefusesWhatIsNotAllowed(t *testing.T) {
	t.Parallel()
	r := dockerRig(t)
	r.Write("shared/file", "")
	r.Write("shared-not/file", "")
	r.Must(os.Symlink(r.Dir+"/conf", r.Dir+"/shared/link"))
	app := r.App("alice")
	for _, refused := range [][3]string{
		{"IMAGE", "stranger/team/tools", "allowed-images"},
		{"IMAGE", "--privileged", "must name an image"},
		{"MOUNTS", r.Dir + "/shared:/data", "allowed-rw-mounts"},
		{"MOUNTS", r.Dir + "/shared-not:/data:ro", "allowed-ro-mounts"},
		{"MOUNTS", r.Dir + "/shared/link:/data:ro", "allowed-ro-mounts"},
		{"MOUNTS", "shared", "is not /SOURCE:/DESTINATION"},
		{"CONTAINER_NETWORK", "container:other", "allowed-container-networks"},
		{"RUN_PRIVILEGED_CONTAINER", "true", "RUN_PRIVILEGED_CONTAINER is not supported"},
	} {
		r.Contains(app.Start(Job{Env: dockerWith(refused[0], refused[1])}).Ends(node.NotLaunched), refused[2])
	}
	if Exists(r.Dir + "/calls") {
		t.Error("the engine was run")
	}
	r.FinishAll()
}
