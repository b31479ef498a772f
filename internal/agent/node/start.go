package node

import (
	"fmt"
	"os"

	"heddle/internal/agent/account"
	"heddle/internal/agent/launch"
	"heddle/internal/hadoop/yarnid"
)

// Start accepts a container. It returns before its resources have been localized.
func (n *Node) Start(r Request) error {
	if err := n.check(r); err != nil {
		return err
	}
	c, err := n.beginStart(r)
	if err != nil {
		return err
	}
	defer n.work.Done()
	if _, ran := n.Logs.Folder(r.ID); ran {
		return n.endStart(c, errRelaunch(r.ID))
	}
	if err = n.endStart(c, n.record(c, r)); err != nil {
		n.warn(os.RemoveAll(c.folder), "remove the state", c.id)
	}
	return err
}

func errRelaunch(id yarnid.Container) error {
	return fmt.Errorf("Attempt to relaunch the same container with id %s", id)
}

// beginStart claims a container's id, and keeps the node open until its start has ended.
func (n *Node) beginStart(r Request) (*container, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.closing:
		return nil, ErrClosing
	case n.containers[r.ID] != nil || n.starting[r.ID]:
		return nil, errRelaunch(r.ID)
	}
	id := r.ID.Attempt.App
	if n.apps[id] == nil {
		n.apps[id] = &app{App: App{
			ID: id, User: r.User, ViewACL: r.ViewACL, ModifyACL: r.ModifyACL, Tokens: r.Tokens, Renewed: n.renewed[id],
			LogInclude: r.Logs.Include, LogExclude: r.Logs.Exclude, RolledInclude: r.RolledLogs.Include, RolledExclude: r.RolledLogs.Exclude,
		}}
	}
	n.apps[id].starting++
	n.starting[r.ID] = true
	n.work.Add(1)
	return n.newContainer(n.apps[id], record{Grant: &r.Grant, Program: &r.Program}), nil
}

// record writes a new container and its application to disk.
func (n *Node) record(c *container, r Request) error {
	if err := n.admitApp(c.app, r); err != nil {
		return err
	}
	err := os.Mkdir(c.folder, 0o700)
	if err == nil {
		err = c.journal(c.record)
	}
	if err != nil {
		n.Health.SuspectDisks()
		return fmt.Errorf("cannot record the container: %w", err)
	}
	return nil
}

// endStart runs a container that has been recorded, unless it has become too late for that.
func (n *Node) endStart(c *container, err error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.starting, c.id)
	a := c.app
	a.starting--
	switch {
	case n.closing:
		err = ErrClosing
	case a.Finished != 0:
		err = errFinished(c.id)
	}
	if err != nil {
		c.cancel()
		if !a.admitted && a.starting == 0 && a.Finished == 0 { // no manager would ever finish it
			delete(n.apps, a.ID)
		}
		return err
	}
	a.admitted, n.containers[c.id] = true, c
	n.counts.Launched++
	n.work.Go(func() { n.run(c, nil) })
	return nil
}

func (n *Node) check(r Request) error {
	for name := range r.ServiceData {
		if n.Services[name] == nil {
			return fmt.Errorf("The auxService:%s %w", name, ErrUnknownService)
		}
	}
	for name := range r.Resources {
		if err := launch.CheckLink(name); err != nil {
			return err
		}
	}
	return account.CheckName(r.User)
}
