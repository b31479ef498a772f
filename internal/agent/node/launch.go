package node

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/agent/account"
	"heddle/internal/agent/cgroup"
	"heddle/internal/agent/gpu"
	"heddle/internal/agent/launch"
	"heddle/internal/agent/launch/shim"
	"heddle/internal/agent/localize"
	"heddle/internal/agent/logs"
	"heddle/internal/hadoop/token"
	"heddle/internal/resource"
)

// gpuPatience is how long a container waits for devices that another has yet to give back.
const gpuPatience = 2 * time.Minute

// launch takes a container from accepted to running.
func (n *Node) launch(c *container) (*shim.Process, error) {
	owner, err := n.account(c.app)
	if err != nil {
		return nil, err
	}
	r := n.snapshot(c)
	spec := &launch.Container{
		ID: c.id.String(), User: r.Grant.User, Account: owner, Commands: r.Program.Commands, Env: r.Program.Env,
		Tokens: r.Program.Tokens, Inherited: n.inherited, KeepScript: n.Settings.KeepScript,
	}
	if err := n.makeFolders(c, spec); err != nil {
		return nil, err
	}
	if spec.Links, err = n.localize(c, owner); err != nil {
		return nil, err
	}
	if r.Placed == nil {
		if err := n.place(c, spec); err != nil {
			return nil, err
		}
	}
	if err := stopped(c); err != nil {
		return nil, err
	}
	r = n.snapshot(c)
	spec.WorkDir, spec.GPUs, spec.Resources = r.Placed.WorkDir, r.Placed.GPUs, r.Grant.Size
	n.setEnvironment(spec, r.Placed)
	if err := os.MkdirAll(c.shimDir(r), 0o700); err != nil {
		return nil, err
	}
	return launch.Start(spec, n.launcher(r.Placed), c.shimDir(r), shimCgroups(r.Placed.Cgroup))
}

func shimCgroups(group cgroup.Group) shim.Cgroups {
	folders := group.Folders()
	if group.V2 && len(folders) > 0 {
		return shim.Cgroups{V2: folders[0]}
	}
	return shim.Cgroups{V1: folders}
}

// makeFolders makes the container's log folder, and its application's folder on each good disk.
func (n *Node) makeFolders(c *container, spec *launch.Container) (err error) {
	var exists bool
	if spec.LogDir, exists = n.Logs.Folder(c.id); !exists {
		dir, err := n.Health.Logs.Pick()
		if err != nil {
			return err
		}
		if spec.LogDir, err = logs.Create(dir, c.id, spec.Account); err != nil {
			return err
		}
	}
	dir, err := n.Health.Local.Pick()
	if err != nil {
		return err
	}
	spec.WorkDir = filepath.Join(appDir(dir, spec.User, c.id.Attempt.App), spec.ID)
	for _, dir := range n.Health.Local.Good() {
		folder := appDir(dir, spec.User, c.id.Attempt.App)
		if err := account.MakeShared(filepath.Dir(folder)); err != nil {
			return err
		}
		if err := n.makeAppDir(folder, spec.Account); err != nil {
			return err
		}
		spec.AppDirs = append(spec.AppDirs, folder)
	}
	return nil
}

// localize returns the place of each of the container's resources, by the name of its link.
func (n *Node) localize(c *container, runAs *account.Account) (map[string]string, error) {
	if c.leases == nil {
		owner, resources := n.owner(c, runAs), n.snapshot(c).Program.Resources
		leases := make(map[string]localize.Lease, len(resources))
		for name, r := range resources {
			leases[name] = n.cache.Acquire(r, owner)
		}
		n.mu.Lock()
		c.leases = leases
		n.mu.Unlock()
	}
	links := make(map[string]string, len(c.leases))
	for _, name := range slices.Sorted(maps.Keys(c.leases)) {
		path, err := c.leases[name].Wait(c.ctx)
		if err != nil {
			return nil, err
		}
		links[name] = path
	}
	return links, nil
}

func (n *Node) owner(c *container, runAs *account.Account) localize.Owner {
	n.mu.Lock()
	defer n.mu.Unlock()
	return localize.Owner{App: c.app.ID.String(), User: c.Grant.User, Account: runAs, Tokens: merge(c.Program.Tokens, c.app.Renewed)}
}

// merge returns credentials in which the tokens of newer replace those of older.
func merge(older, newer []byte) []byte {
	merged, olderErr := token.ParseCredentials(older)
	fresh, newerErr := token.ParseCredentials(newer)
	if olderErr != nil || newerErr != nil {
		return older
	}
	for alias, t := range fresh.Tokens {
		maps.DeleteFunc(merged.Tokens, func(_ string, old token.Token) bool { return old.Kind == t.Kind && old.Service == t.Service })
		merged.Add(alias, t)
	}
	return merged.Marshal()
}

// place gives a container its devices and its cgroup.
func (n *Node) place(c *container, spec *launch.Container) (err error) {
	placed := &placement{WorkDir: spec.WorkDir, Cgroup: n.cgroups.Child(spec.ID)}
	if placed.Engine, err = n.engineFor(spec.Env); err != nil {
		return err
	}
	grant := n.snapshot(c).Grant
	if len(n.GPUs) > 0 {
		ctx, cancel := context.WithTimeout(c.ctx, gpuPatience)
		defer cancel()
		if placed.GPUs, err = n.Pool.Acquire(ctx, spec.ID, int(grant.Size[resource.GPUName])); err != nil {
			return err
		}
	}
	if err = placed.Cgroup.Create(n.limitsFor(*grant), n.deniedDevices(placed.GPUs)); err == nil {
		err = c.journal(record{Placed: placed})
	}
	c.resizing.Lock()
	defer c.resizing.Unlock()
	n.mu.Lock()
	c.Placed = placed // even after a failure, so that it is taken back
	n.mu.Unlock()
	if now := n.snapshot(c).Grant; err == nil && now != grant { // resized meanwhile
		err = placed.Cgroup.Set(n.limitsFor(*now))
	}
	return err
}

// engineFor returns the path of the engine that a container asks for, if it does.
func (n *Node) engineFor(env map[string]string) (string, error) {
	runtime := strings.ToLower(strings.TrimSpace(env[launch.RuntimeVariable]))
	switch {
	case runtime == "default", runtime == "" && !n.Settings.Docker.ByDefault:
		return "", nil
	case runtime != "" && runtime != "docker":
		return "", fmt.Errorf("%s is %q, but heddle's agent has only the runtimes default and docker", launch.RuntimeVariable, runtime)
	case !n.Settings.Docker.Allowed:
		return "", fmt.Errorf("the container asks for the docker runtime, which yarn.nodemanager.runtime.linux.allowed-runtimes does not allow on %s", n.ID())
	case n.engine.Path == "":
		return "", fmt.Errorf("the container asks for the docker runtime, but %s has neither Docker nor Podman", n.ID())
	}
	return n.engine.Path, nil
}

// deniedDevices are all the machine's GPUs but a container's own, whether or not
// the node offers them.
func (n *Node) deniedDevices(own []gpu.Device) (denied []cgroup.Device) {
	if !n.cgroups.Has(cgroup.Devices) {
		return nil
	}
	for _, minor := range gpu.Minors(n.GPUs) {
		if !slices.ContainsFunc(own, func(d gpu.Device) bool { return d.Minor == minor }) {
			denied = append(denied, cgroup.Device{Major: gpu.Major, Minor: int64(minor)})
		}
	}
	return denied
}

func (n *Node) setEnvironment(spec *launch.Container, placed *placement) {
	set := func(name, value string) {
		spec.NodeEnv = append(spec.NodeEnv, launch.Variable{Name: name, Value: value})
	}
	var userDirs []string
	for _, dir := range spec.AppDirs {
		userDirs = append(userDirs, filepath.Dir(filepath.Dir(dir))+"/")
	}
	set(token.FileVariable, filepath.Join(spec.WorkDir, launch.TokensFile))
	set("CONTAINER_ID", spec.ID)
	set("NM_HOST", n.Host)
	set("NM_PORT", strconv.Itoa(n.Port))
	set("NM_HTTP_PORT", strconv.Itoa(n.HTTPPort))
	set("LOCAL_DIRS", strings.Join(spec.AppDirs, ","))
	set("LOCAL_USER_DIRS", strings.Join(userDirs, ","))
	set("LOG_DIRS", spec.LogDir)
	set("USER", spec.User)
	set("LOGNAME", spec.User)
	set("HOME", n.Settings.Home)
	set("PWD", spec.WorkDir)
	set("HEDDLE_EXECUTABLE", n.binary)
	for _, name := range slices.Sorted(maps.Keys(n.Services)) {
		set("NM_AUX_SERVICE_"+name, base64.StdEncoding.EncodeToString(n.Services[name].Metadata()))
	}
	if len(n.GPUs) > 0 {
		set("CUDA_VISIBLE_DEVICES", gpu.Visible(placed.GPUs, placed.Engine != "" || placed.Cgroup.Has(cgroup.Devices)))
	}
	for _, pair := range n.Settings.AdminEnv {
		spec.AdminEnv = append(spec.AdminEnv, launch.Variable{Name: pair[0], Value: fillFromAgent(pair[1], spec)})
	}
}

var variableReference = regexp.MustCompile(`\$[A-Za-z_][A-Za-z0-9_]*`)

// fillFromAgent replaces each $NAME that the container does not set with the
// agent's own value, as Hadoop does in the operator's variables.
func fillFromAgent(text string, spec *launch.Container) string {
	return variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[1:]
		value, set := os.LookupEnv(name)
		if name == "MALLOC_ARENA_MAX" { // Hadoop's start-up scripts set it, to keep a JVM's native memory small
			value, set = cmp.Or(value, "4"), true
		}
		_, own := spec.Env[name]
		if own || !set || slices.ContainsFunc(spec.NodeEnv, func(v launch.Variable) bool { return v.Name == name }) {
			return reference
		}
		return value
	})
}
