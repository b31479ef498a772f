package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"heddle/internal/agent/account"
	"heddle/internal/agent/health"
	"heddle/internal/agent/launch"
	"heddle/internal/agent/launch/shim"
)

// engineTimeout bounds the wait for Docker or Podman to remove a container.
const engineTimeout = time.Minute

// errLetGo means that the agent is leaving the container to its successor.
var errLetGo = errors.New("the agent has let go of the container")

// run is a container's goroutine. The process is one that an earlier agent
// started, or nil.
func (n *Node) run(c *container, process *shim.Process) {
	n.tellServices(Service.StartContainer, c)
	for {
		end, err := n.runOnce(c, process)
		if errors.Is(err, errLetGo) {
			return
		}
		if err != nil {
			end = n.notLaunched(err)
		}
		if err != nil || !n.retry(c, end.Status) {
			n.finish(c, end)
			n.tellServices(Service.StopContainer, c)
			return
		}
		process = nil
	}
}

func (n *Node) runOnce(c *container, process *shim.Process) (_ End, err error) {
	if process == nil {
		if process, err = n.launch(c); err != nil && n.ctx.Err() != nil {
			return End{}, errLetGo
		} else if err != nil {
			return End{}, err
		}
	}
	status, err := n.await(c, process)
	if err != nil {
		return End{}, errLetGo
	}
	return n.explain(c, status, n.finishLauncher(c)), nil
}

func (n *Node) notLaunched(err error) End {
	if errors.Is(err, health.ErrNoDisk) {
		return End{DisksFailed, err.Error()}
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EROFS) {
		n.Health.SuspectDisks()
	}
	return End{NotLaunched, err.Error()}
}

// await waits for a container's processes, and stops them when told to.
func (n *Node) await(c *container, process *shim.Process) (int, error) {
	n.setProcess(c, process)
	defer n.setProcess(c, nil)
	defer n.followDocker(c)()
	ended := make(chan struct{})
	defer close(ended)
	defer context.AfterFunc(n.ctx, process.Detach)()
	defer context.AfterFunc(c.ctx, func() {
		if n.snapshot(c).Stop == nil {
			return
		}
		process.Signal(syscall.SIGTERM)
		select {
		case <-time.After(n.Settings.KillDelay):
			process.Signal(syscall.SIGKILL)
		case <-ended:
		}
	})()
	return process.Wait()
}

func (n *Node) setProcess(c *container, process *shim.Process) {
	n.mu.Lock()
	owed := c.owed
	c.process, c.use, c.owed = process, Use{}, 0
	n.mu.Unlock()
	if process != nil && owed != 0 {
		process.Signal(owed)
	}
}

func (n *Node) snapshot(c *container) record {
	n.mu.Lock()
	defer n.mu.Unlock()
	return c.record
}

// finishLauncher reports whether the launcher killed the container for its memory.
func (n *Node) finishLauncher(c *container) bool {
	ctx, cancel := context.WithTimeout(context.Background(), engineTimeout)
	defer cancel()
	outOfMemory, err := n.launcher(n.snapshot(c).Placed).Finish(ctx, c.id.String())
	n.warn(err, "remove the engine's container", c.id)
	return outOfMemory
}

func (n *Node) launcher(placed *placement) launch.Launcher {
	switch {
	case placed.Engine != "":
		engine := n.engine
		engine.Path = placed.Engine
		return engine
	case n.Settings.Launcher != "":
		return launch.External{Path: n.Settings.Launcher}
	}
	return launch.Process{}
}

// shimDir is the folder of the shim of the container's present run.
func (c *container) shimDir(r record) string {
	if r.Run == nil {
		return c.folder
	}
	return filepath.Join(c.folder, strconv.Itoa(r.Run.Number))
}

// retry reports whether a command is to be run again, after the pause that its
// master asked for.
func (n *Node) retry(c *container, status int) bool {
	r := n.snapshot(c)
	policy := r.Program.Retry
	killed := status == 128+int(syscall.SIGKILL) || status == 128+int(syscall.SIGTERM)
	if policy == nil || r.Stop != nil || status <= 0 || killed || policy.Statuses != nil && !slices.Contains(policy.Statuses, status) {
		return false
	}
	next, now := &run{Number: 1}, time.Now()
	if r.Run != nil {
		next.Number += r.Run.Number
		next.Failures = slices.DeleteFunc(slices.Clone(r.Run.Failures), func(at int64) bool {
			return policy.Max < 0 || policy.Window > 0 && now.Sub(time.UnixMilli(at)) > policy.Window
		})
	}
	next.Failures = append(next.Failures, now.UnixMilli())
	if policy.Max >= 0 && len(next.Failures) > policy.Max || c.journal(record{Run: next}) != nil {
		return false
	}
	if r.Run != nil {
		n.warn(os.RemoveAll(c.shimDir(r)), "remove an earlier run", c.id)
	}
	n.mu.Lock()
	c.Run = next
	n.mu.Unlock()
	select {
	case <-time.After(max(policy.Pause, time.Second)): // Hadoop's least pause
	case <-c.ctx.Done():
	}
	return true
}

// finish takes back all that a container had, and only then says that it has ended.
func (n *Node) finish(c *container, end End) {
	placed := n.snapshot(c).Placed
	n.mu.Lock()
	if c.Stop != nil {
		end = *c.Stop
	}
	n.mu.Unlock()
	if end.Status == OverPhysical || end.Status == OverVirtual {
		end.Diagnostics += n.errorTails(c)
	}
	// Recorded first, because the cgroup holds the evidence of an out-of-memory kill.
	used := n.consumedAtEnd(c, placed, end)
	n.warn(c.journal(record{End: &end, Used: used}), "record the end", c.id)
	n.release(c, placed)
	n.logEnd(c, end)

	n.mu.Lock()
	defer n.mu.Unlock()
	c.End, c.Used = &end, used
	c.cancel()
	close(c.done)
	switch {
	case end.Status == 0:
		n.counts.Completed++
	case end.Status <= Aborted:
		n.counts.Killed++
	default:
		n.counts.Failed++
	}
	n.announce()
	n.removeWorkDir(c)
}

// logEnd shows the ends that may be the node's doing, and not the command's or its master's.
func (n *Node) logEnd(c *container, end End) {
	switch end.Status {
	case NotLaunched, DisksFailed, OverVirtual, OverPhysical, shim.Lost, sigkilled:
		reason, _, _ := strings.Cut(end.Diagnostics, "\n") // the rest quotes its logs
		n.Log.Info("container failed", "container", c.id, "user", c.app.User, "status", end.Status, "reason", reason)
	default:
		n.Log.Debug("container ended", "container", c.id, "status", end.Status)
	}
}

func (n *Node) release(c *container, placed *placement) {
	if placed != nil {
		n.warn(placed.Cgroup.Destroy(), "remove the cgroup", c.id)
	}
	n.Pool.Release(c.id.String())
	for _, lease := range c.leases {
		lease.Release()
	}
}

// removeWorkDir works as the container's user, who could have replaced part of
// the path with a link. The caller holds the mutex.
func (n *Node) removeWorkDir(c *container) {
	if c.Placed == nil {
		return
	}
	owner, dir := c.app.Account, c.Placed.WorkDir
	n.after(n.Settings.DeleteDelay, func() {
		n.warn(owner.Do(func() error { return account.RemoveAll(dir) }), "remove the folder", c.id)
	})
}

// stopped is the error of a launch that was interrupted.
func stopped(c *container) error {
	if err := c.ctx.Err(); err != nil {
		return fmt.Errorf("the container was stopped before its launch: %w", err)
	}
	return nil
}
