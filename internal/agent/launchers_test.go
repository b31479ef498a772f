//go:build linux

package agent_test

import (
	"bytes"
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
case $1 in version|info) exec cat "${0%/*}/$1" ;; esac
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
	r.Write("version", `{"Client": {"Version": "20.10.24"}, "Server": {"Components": [{"Name": "Engine"}]}}`)
	return r
}

func started(r *Rig) *Rig {
	r.Start()
	return r
}

// podmanRig has Podman installed as docker.
func podmanRig(t *testing.T, version, host string) *Rig {
	r := dockerRig(t, twoGPUs...)
	r.Write("version", `{"Client": {"Version": "`+version+`"}}`)
	r.Write("info", `{"host": {`+host+`}}`)
	return r
}

const crun = `"ociRuntime": {"name": "crun"}`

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
	Contract(t, started(dockerRig(t)), docker)
}

func TestDockerIsToldTheLimitsAndTheGPUs(t *testing.T) {
	t.Parallel()
	r := started(dockerRig(t, twoGPUs...))
	r.Write("shared/data/file", "")
	r.Write("oom", "")
	c := r.App("alice").Start(Job{GPUs: 2, Env: dockerWith("MOUNTS", r.Dir+"/shared/data:/data:ro")})
	c.Ends(node.OverPhysical)
	calls, err := os.ReadFile(r.Dir + "/calls")
	r.Must(err)
	r.Contains(string(calls), "--memory=256m", `--gpus="device=0,1" --device=/dev/nvidia200 --device=/dev/nvidia201 `, "--cap-drop=ALL", "--volume="+r.Dir+"/shared/data:/data:ro team/tools:1 ", "rm --force --volumes "+c.ID.String())
	r.Contains(r.Logged(), "there is no /dev/char/195:200", "create-dev-char-symlinks")
}

func TestPodmanStaysInTheContainersCgroupAndGetsTheGPUs(t *testing.T) {
	t.Parallel()
	r := started(podmanRig(t, "4.3.1", crun))
	r.App("alice").Start(Job{GPUs: 2, Env: docker}).Ends(0)
	calls, err := os.ReadFile(r.Dir + "/calls")
	r.Must(err)
	r.Contains(string(calls), "--cgroups=disabled --device=nvidia.com/gpu=0 --device=nvidia.com/gpu=1 ")
}

func TestDockerRefusesWhatIsNotAllowed(t *testing.T) {
	t.Parallel()
	r := started(dockerRig(t))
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

func TestAnEngineThatCannotKeepTheLimitsOrGiveGPUsIsRefusedByName(t *testing.T) {
	t.Parallel()
	socket := dockerRig(t, twoGPUs...)
	socket.Write("version", `{"Server": {"Components": [{"Name": "Podman Engine"}, {"Name": "Conmon"}]}}`)
	for why, r := range map[string]*Rig{
		"reaches Podman through a socket":                  socket,
		"Podman 3.4.4, which cannot give a container GPUs": podmanRig(t, "3.4.4", crun),
		"Podman with the runtime runc":                     podmanRig(t, "4.3.1", `"ociRuntime": {"name": "runc"}`),
		"has no subordinate ids":                           podmanRig(t, "4.3.1", crun+`, "security": {"rootless": true}, "idMappings": {"uidmap": [{}]}`),
	} {
		r.Start()
		r.Contains(r.App("alice").Start(Job{GPUs: 1, Env: docker}).Ends(node.NotLaunched), why)
		r.Contains(r.Logged(), "the container engine needs attention")
	}
}

func TestAnEngineThatComesUpLateIsUsed(t *testing.T) {
	t.Parallel()
	r := dockerRig(t, "yarn.nodemanager.pmem-check-enabled", "false")
	r.Must(os.Rename(r.Dir+"/version", r.Dir+"/later"))
	r.Start()
	app := r.App("alice")
	r.Contains(app.Start(Job{Env: docker}).Ends(node.NotLaunched), "cannot use "+r.Dir+"/docker")
	r.Must(os.Rename(r.Dir+"/later", r.Dir+"/version"))
	app.Start(Job{Env: docker}).Ends(0)
	if calls, _ := os.ReadFile(r.Dir + "/calls"); bytes.Contains(calls, []byte("--memory")) {
		t.Errorf("memory is not to be enforced, but Docker was told: %s", calls)
	}
}
