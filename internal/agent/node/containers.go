package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"heddle/internal/agent/cgroup"
	"heddle/internal/agent/gpu"
	"heddle/internal/agent/launch/shim"
	"heddle/internal/agent/localize"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

// container's fields below ctx are guarded by the node's mutex. What the record
// points to is replaced and never changed, so a copy of it is safe to read.
type container struct {
	id       yarnid.Container
	app      *app
	folder   string        // of its journal and its shims
	resizing sync.Mutex    // held while its cgroup is given a size; taken before the node's mutex
	done     chan struct{} // closed once it has an End
	cancel   context.CancelFunc
	ctx      context.Context // ends when it is told to stop, or the node lets go

	record
	process  *shim.Process
	owed     syscall.Signal // came before process was set
	leases   map[string]localize.Lease
	reported bool // the manager has acknowledged its End
	grown    bool // the manager has yet to hear of an increase
	use      Use
	cpuTime  time.Duration
	consumed Consumed     // so far
	inDocker cgroup.Group // the one to measure, once Docker has made it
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

func (n *Node) newContainer(a *app, r record) *container {
	c := &container{id: r.Grant.ID, app: a, record: r, done: make(chan struct{})}
	c.folder = filepath.Join(n.containersDir(), c.id.String())
	c.ctx, c.cancel = context.WithCancel(n.ctx)
	return c
}

// find tells a container that has been forgotten from one that was never here by
// its logs, which stay until its application has finished.
func (n *Node) find(id yarnid.Container) (*container, error) {
	n.mu.Lock()
	c := n.containers[id]
	n.mu.Unlock()
	if c != nil {
		return c, nil
	}
	if _, ran := n.Logs.Folder(id); ran {
		return nil, fmt.Errorf("Container %s %w", id, ErrForgotten)
	}
	return nil, fmt.Errorf("Container %s %w", id, ErrUnknown)
}

// Stop ends a container, which then reports the given status and diagnostics.
// It returns once the next agent would know of it too.
func (n *Node) Stop(id yarnid.Container, why End) error {
	c, err := n.find(id)
	if errors.Is(err, ErrForgotten) {
		return nil
	} else if err != nil {
		return err
	}
	n.mu.Lock()
	n.stop(c, why)
	n.mu.Unlock()
	<-c.ctx.Done()
	return nil
}

// stop only records the first reason; the container's goroutine does the rest.
// The caller holds the mutex.
func (n *Node) stop(c *container, why End) {
	if c.Stop != nil || c.End != nil {
		return
	}
	c.Stop = &why
	n.background(func() {
		n.warn(c.journal(record{Stop: &why}), "record the stop", c.id)
		c.cancel()
	})
}

// Signal signals the processes of a container. They can be running a moment before
// they are known here, so a signal to shut down waits for them; a thread dump does not.
func (n *Node) Signal(id yarnid.Container, signal syscall.Signal) error {
	c, err := n.find(id)
	if err != nil {
		return err
	}
	n.mu.Lock()
	process := c.process
	if process == nil && signal != syscall.SIGQUIT {
		c.owed = signal
	}
	n.mu.Unlock()
	if process != nil {
		process.Signal(signal)
	}
	return nil
}

// Resize gives a container the size of a later grant. Repeating it does nothing.
func (n *Node) Resize(ctx context.Context, g Grant) error {
	c, err := n.find(g.ID)
	if err != nil {
		return err
	}
	c.resizing.Lock()
	defer c.resizing.Unlock()
	before := n.snapshot(c)
	switch {
	case before.End != nil:
		return fmt.Errorf("Container %s has ended, and cannot be resized", g.ID)
	case g.Version < before.Grant.Version:
		return fmt.Errorf("Container %s is at version %d, so the update to version %d is stale", g.ID, before.Grant.Version, g.Version)
	case g.Version == before.Grant.Version:
		return nil
	case len(n.GPUs) > 0 && g.Size[resource.GPUName] != before.Grant.Size[resource.GPUName]:
		return fmt.Errorf("Container %s cannot change its number of GPUs while it runs", g.ID)
	}
	if before.Placed != nil {
		if err := before.Placed.Cgroup.Set(n.limitsFor(g)); err != nil {
			// The manager has given the memory away already, so the container cannot keep it.
			if g.memoryBytes() < before.Grant.memoryBytes() {
				_ = n.Stop(g.ID, End{OverPhysical, overLimit(g, "physical", before.Placed.Cgroup.Usage().Memory, g.memoryBytes())})
			}
			return err
		}
	}
	n.warn(c.journal(record{Grant: &g}), "record the new size", c.id)
	n.mu.Lock()
	for name, amount := range g.Size {
		c.grown = c.grown || amount > c.Grant.Size[name]
	}
	c.Grant = &g
	n.mu.Unlock()
	n.announce()
	if before.Placed == nil || before.Placed.Engine == "" {
		return nil
	}
	engine := n.engine
	engine.Path = before.Placed.Engine
	return engine.Resize(ctx, g.ID.String(), g.Size)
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
	Used     *Consumed       // nil until it has ended
	Done     <-chan struct{} // closed when it ends
}

func (c *container) status() Status {
	s := Status{
		Grant: *c.Grant, Launched: c.Placed != nil, Stopping: c.Stop != nil, End: c.End,
		Reported: c.reported, Grown: c.grown, Use: c.use, Used: c.Used, Done: c.done,
	}
	if c.Placed != nil && c.End == nil {
		s.GPUs = c.Placed.GPUs
	}
	return s
}

// Status describes one container.
func (n *Node) Status(id yarnid.Container) (Status, error) {
	c, err := n.find(id)
	if err != nil {
		return Status{}, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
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
	c, err := n.find(id)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	resources, leases := c.Program.Resources, c.leases
	n.mu.Unlock()
	var downloads []Download
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		download := Download{Name: name}
		if lease, held := leases[name]; held {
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
