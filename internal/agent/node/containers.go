package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"heddle/internal/agent/account"
	"heddle/internal/agent/gpu"
	"heddle/internal/agent/launch"
	"heddle/internal/agent/launch/shim"
	"heddle/internal/agent/localize"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

// container's fields below ctx are guarded by the node's mutex. What the record
// points to is replaced and never changed, so a copy of it is safe to read.
type container struct {
	id     yarnid.Container
	app    *app
	folder string        // of its journal and its shims
	done   chan struct{} // closed once it has an End
	cancel context.CancelFunc
	ctx    context.Context // ends when it is told to stop, or the node lets go

	record
	process  *shim.Process
	owed     syscall.Signal // came before process was set
	leases   map[string]localize.Lease
	reported bool // the manager has acknowledged its End
	grown    bool // the manager has yet to hear of an increase
	use      Use
	cpuTime  time.Duration
}

func (c *container) journal(change record) error {
	return appendLine(filepath.Join(c.folder, "journal"), change)
}

// Errors that the APIs tell apart.
var (
	ErrUnknown        = errors.New("is not handled by this NodeManager")
	ErrForgotten      = errors.New("was recently stopped on node manager")
	ErrUnknownService = errors.New("does not exist on this node; list it in yarn.nodemanager.aux-services")
	ErrClosing        = errors.New("the agent is stopping")
)

// Start accepts a container. It returns before its resources have been localized.
func (n *Node) Start(r Request) error {
	if err := n.check(r); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closing {
		return ErrClosing
	}
	if _, err := n.find(r.ID); !errors.Is(err, ErrUnknown) {
		return fmt.Errorf("Attempt to relaunch the same container with id %s", r.ID)
	}
	a, err := n.admitApp(r)
	if err != nil {
		return err
	}
	c := n.newContainer(a, record{Grant: &r.Grant, Program: &r.Program})
	if err = os.Mkdir(c.folder, 0o700); err == nil {
		err = c.journal(c.record)
	}
	if err != nil {
		c.cancel()
		n.Health.SuspectDisks()
		return fmt.Errorf("cannot record the container: %w", errors.Join(err, os.RemoveAll(c.folder)))
	}
	n.containers[c.id] = c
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

func (n *Node) newContainer(a *app, r record) *container {
	c := &container{id: r.Grant.ID, app: a, record: r, done: make(chan struct{})}
	c.folder = filepath.Join(n.containersDir(), c.id.String())
	c.ctx, c.cancel = context.WithCancel(n.ctx)
	return c
}

// find tells a container that has been forgotten from one that was never here by
// its logs, which stay until its application has finished.
func (n *Node) find(id yarnid.Container) (*container, error) {
	if c := n.containers[id]; c != nil {
		return c, nil
	}
	if _, ran := n.Logs.Folder(id); ran {
		return nil, fmt.Errorf("Container %s %w", id, ErrForgotten)
	}
	return nil, fmt.Errorf("Container %s %w", id, ErrUnknown)
}

// Stop ends a container, which then reports the given status and diagnostics.
func (n *Node) Stop(id yarnid.Container, why End) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	c, err := n.find(id)
	if err == nil {
		n.stop(c, why)
	}
	if errors.Is(err, ErrForgotten) {
		return nil
	}
	return err
}

// stop only records the first reason; the container's goroutine does the rest.
func (n *Node) stop(c *container, why End) {
	if c.Stop != nil || c.End != nil {
		return
	}
	c.Stop = &why
	n.warn(c.journal(record{Stop: c.Stop}), "record the stop", c.id)
	c.cancel()
}

// Signal signals the processes of a container. They can be running a moment before
// they are known here, so a signal to shut down waits for them; a thread dump does not.
func (n *Node) Signal(id yarnid.Container, signal syscall.Signal) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	c, err := n.find(id)
	switch {
	case err != nil:
	case c.process != nil:
		c.process.Signal(signal)
	case signal != syscall.SIGQUIT:
		c.owed = signal
	}
	return err
}

// Resize gives a container the size of a later grant. Repeating it does nothing.
func (n *Node) Resize(ctx context.Context, g Grant) error {
	engine, err := n.resize(g)
	if err != nil || engine.Path == "" {
		return err
	}
	return engine.Resize(ctx, g.ID.String(), g.Size)
}

// resize returns the engine that has yet to be told, if there is one.
func (n *Node) resize(g Grant) (engine launch.Engine, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	c, err := n.find(g.ID)
	switch {
	case err != nil:
		return engine, err
	case c.End != nil:
		return engine, fmt.Errorf("Container %s has ended, and cannot be resized", g.ID)
	case g.Version < c.Grant.Version:
		return engine, fmt.Errorf("Container %s is at version %d, so the update to version %d is stale", g.ID, c.Grant.Version, g.Version)
	case g.Version == c.Grant.Version:
		return engine, nil
	case len(n.GPUs) > 0 && g.Size[resource.GPUName] != c.Grant.Size[resource.GPUName]:
		return engine, fmt.Errorf("Container %s cannot change its number of GPUs while it runs", g.ID)
	}
	if c.Placed != nil {
		if err := c.Placed.Cgroup.Set(n.limitsFor(g)); err != nil {
			// The manager has given the memory away already, so the container cannot keep it.
			if g.memoryBytes() < c.Grant.memoryBytes() {
				n.stop(c, End{OverPhysical, overLimit(g, "physical", c.Placed.Cgroup.Usage().Memory, g.memoryBytes())})
			}
			return engine, err
		}
		engine = n.engine
		engine.Path = c.Placed.Engine
	}
	for name, amount := range g.Size {
		c.grown = c.grown || amount > c.Grant.Size[name]
	}
	c.Grant = &g
	n.warn(c.journal(record{Grant: c.Grant}), "record the new size", c.id)
	n.announce()
	return engine, nil
}

// Status is a container at one moment.
type Status struct {
	Grant
	Launched bool // its resources are localized, and its command has been started
	Stopping bool
	End      *End // nil until it has ended
	Reported bool // the manager has acknowledged End
	Grown    bool // the manager has not heard that Size was increased
	GPUs     []gpu.Device
	Use      Use
	Done     <-chan struct{} // closed when it ends
}

func (c *container) status() Status {
	s := Status{
		Grant: *c.Grant, Launched: c.Placed != nil, Stopping: c.Stop != nil, End: c.End,
		Reported: c.reported, Grown: c.grown, Use: c.use, Done: c.done,
	}
	if c.Placed != nil && c.End == nil {
		s.GPUs = c.Placed.GPUs
	}
	return s
}

// Status describes one container.
func (n *Node) Status(id yarnid.Container) (Status, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	c, err := n.find(id)
	if err != nil {
		return Status{}, err
	}
	return c.status(), nil
}

// Statuses describes every container that has not been forgotten, oldest first.
func (n *Node) Statuses() []Status {
	n.mu.Lock()
	statuses := make([]Status, 0, len(n.containers))
	for _, c := range n.containers {
		statuses = append(statuses, c.status())
	}
	n.mu.Unlock()
	slices.SortFunc(statuses, func(a, b Status) int { return a.ID.Compare(b.ID) })
	return statuses
}

// Download is the progress of one of a container's resources.
type Download struct {
	Name string
	Done bool
	Err  error
}

// Downloads describes the localization of a container's resources.
func (n *Node) Downloads(id yarnid.Container) ([]Download, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	c, err := n.find(id)
	if err != nil {
		return nil, err
	}
	var downloads []Download
	for _, name := range slices.Sorted(maps.Keys(c.Program.Resources)) {
		download := Download{Name: name}
		if lease, held := c.leases[name]; held {
			download.Done, download.Err = lease.Done()
		}
		downloads = append(downloads, download)
	}
	return downloads, nil
}

// Acknowledge records that the manager has heard these statuses.
func (n *Node) Acknowledge(statuses []Status) {
	var needless []yarnid.Container
	n.mu.Lock()
	for _, s := range statuses {
		c := n.containers[s.ID]
		if c == nil {
			continue
		}
		c.grown = c.grown && c.Grant.Version != s.Version
		if c.reported = s.End != nil; c.reported && c.app.Finished != 0 {
			needless = append(needless, c.id)
		}
	}
	n.mu.Unlock()
	n.Forget(needless)
}

// Forget drops containers that have ended, once their master has heard so.
func (n *Node) Forget(ids []yarnid.Container) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, id := range ids {
		if c := n.containers[id]; c != nil && c.End != nil {
			n.forget(c)
		}
	}
}

func (n *Node) forget(c *container) {
	delete(n.containers, c.id)
	n.background(func() { n.warn(os.RemoveAll(c.folder), "remove the state", c.id) })
}

// background does work unless the node has closed; the next agent then finds it
// undone. The caller holds the mutex.
func (n *Node) background(work func()) {
	if n.ctx.Err() == nil {
		n.work.Go(work)
	}
}

// after is background, a while later.
func (n *Node) after(delay time.Duration, work func()) {
	if delay <= 0 {
		n.background(work)
		return
	}
	time.AfterFunc(delay, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.background(work)
	})
}
