package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"heddle/internal/agent/account"
	"heddle/internal/agent/launch/shim"
	"heddle/internal/agent/localize"
	"heddle/internal/hadoop/yarnid"
)

func (n *Node) appsDir() string       { return filepath.Join(n.Settings.StateDir, "apps") }
func (n *Node) containersDir() string { return filepath.Join(n.Settings.StateDir, "containers") }

// recover takes up what the state folder describes, and removes what it does not.
func (n *Node) recover() error {
	if err := errors.Join(os.MkdirAll(n.appsDir(), 0o700), os.MkdirAll(n.containersDir(), 0o700)); err != nil {
		return err
	}
	if err := n.recoverApps(); err != nil {
		return err
	}
	processes, err := n.recoverContainers()
	if err != nil {
		return err
	}
	n.cache.Trim()
	n.sweep()

	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.containers {
		if c.End != nil {
			n.removeWorkDir(c)
			continue
		}
		if !n.Settings.Recover {
			n.stop(c, End{Aborted, "Container killed because the agent restarted, and yarn.nodemanager.recovery.enabled is off"})
			c.cancel() // before it can be launched
		}
		n.work.Go(func() { n.run(c, processes[c]) })
	}
	for _, a := range n.apps {
		if a.Finished != 0 {
			n.finishApp(a)
		}
	}
	if len(processes) > 0 {
		n.Log.Info("took up the containers of an earlier agent", "count", len(processes))
	}
	return nil
}

func (n *Node) recoverApps() error {
	entries, err := os.ReadDir(n.appsDir())
	for _, entry := range entries {
		a, path := &app{admitted: true}, filepath.Join(n.appsDir(), entry.Name())
		if err := replay(path, &a.App); err != nil {
			return err
		}
		if a.ID.String() != entry.Name() { // torn, or never renamed
			_ = os.Remove(path)
			continue
		}
		n.apps[a.ID] = a
		n.warn(n.startServices(a.App, a.ServiceData), "restore the service data", a.ID)
	}
	return err
}

// recoverContainers returns the shims of the containers that had been launched.
func (n *Node) recoverContainers() (map[*container]*shim.Process, error) {
	processes := map[*container]*shim.Process{}
	entries, err := os.ReadDir(n.containersDir())
	for _, entry := range entries {
		var r record
		folder := filepath.Join(n.containersDir(), entry.Name())
		if err := replay(filepath.Join(folder, "journal"), &r); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if r.Grant == nil || r.Program == nil || n.apps[r.Grant.ID.Attempt.App] == nil {
			_ = os.RemoveAll(folder) // it was never accepted, or half forgotten
			continue
		}
		c := n.newContainer(n.apps[r.Grant.ID.Attempt.App], r)
		n.containers[c.id] = c
		process, err := n.restore(c)
		if err != nil {
			return nil, fmt.Errorf("taking up %s: %w", c.id, err)
		}
		if process != nil {
			processes[c] = process
		}
	}
	return processes, err
}

// restore gives a container back what it held, and finds its shim if it has one.
func (n *Node) restore(c *container) (*shim.Process, error) {
	if c.End != nil || c.Stop != nil {
		c.cancel()
	}
	if c.End != nil {
		n.release(c, c.Placed)
		close(c.done)
	}
	if c.End != nil || c.Placed == nil {
		return nil, nil
	}
	n.Pool.Restore(c.id.String(), c.Placed.GPUs)
	process, err := shim.Attach(c.shimDir(c.record))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	c.leases = map[string]localize.Lease{}
	for name, r := range c.Program.Resources {
		if lease, found := n.cache.Restore(r, n.owner(c, c.app.Account)); found {
			c.leases[name] = lease
		}
	}
	return process, err
}

// sweep removes the cgroups and folders of containers and applications of which
// there is no record. Logs get their time of retention first.
func (n *Node) sweep() {
	for _, name := range n.cgroups.Children() {
		// An operator's hierarchy may be shared with another agent, whose containers must live.
		if id, err := yarnid.ParseContainer(name); err == nil && n.containers[id] == nil {
			n.cgroups.Child(name).RemoveIfEmpty()
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, dir := range n.Settings.LocalDirs {
		users, _ := os.ReadDir(filepath.Join(dir, "usercache"))
		for _, user := range users {
			n.sweepApps(filepath.Join(dir, "usercache", user.Name(), "appcache"), 0)
		}
	}
	for _, dir := range n.Settings.LogDirs {
		n.sweepApps(dir, n.Settings.Logs.Retain)
	}
}

func (n *Node) sweepApps(parent string, keep time.Duration) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		id, err := yarnid.ParseApp(entry.Name())
		info, statErr := entry.Info()
		if err != nil || statErr != nil || n.apps[id] != nil {
			continue
		}
		n.after(time.Until(info.ModTime().Add(keep)), func() {
			if _, returned := n.App(id); !returned {
				n.warn(account.RemoveAll(filepath.Join(parent, entry.Name())), "remove a stray folder", id)
			}
		})
	}
}
